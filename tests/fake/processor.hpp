// One simulated CPU: its run queue, and the counters that run on it.
#pragma once

#include <deque>
#include <vector>

#include "tests/fake/record_emitter.hpp"
#include "tests/fake/task.hpp"

namespace pmuprof::test {

/// It lags behind the world's clock until `catch_up`, which must come before any other change.
class Processor : NonMovable {
 public:
  Processor(World& world, Cpu cpu);

  /// The groups that watch this CPU, whatever runs on it.
  [[nodiscard]] GroupList& groups() { return groups_; }
  [[nodiscard]] RecordEmitter& emitter() { return emitter_; }
  [[nodiscard]] Task& current() const { return *current_; }
  /// How many threads run or wait to run here.
  [[nodiscard]] std::size_t load() const { return waiting_.size() + (current_->is_idle() ? 0 : 1); }
  [[nodiscard]] Nanos idle_time() const { return idle_.system_time; }

  /// The next time at which anything but steady counting happens.
  [[nodiscard]] Nanos next_event() const;
  void catch_up();
  /// Deals with what is due now: overflows, the tick, rotation and the end of an activity.
  void handle_due_events();

  void add(Task& task);
  void remove(Task& task);
  /// Decides anew which groups run. It must follow every change to a group.
  void reschedule();
  /// Empties the BTS buffer, and hands over what SPE has written.
  void deliver_traces();

 private:
  void switch_to_next(bool preempted);
  void refresh_rates();
  void take_branches(Nanos elapsed);
  /// Counts one occurrence, inside the kernel, of a software event.
  void count_in_kernel(const std::string& name);
  void overflow(CounterCopy& counter, bool in_kernel);
  void pay_for_sample();
  void set_throttled(CounterCopy& counter, bool throttled);
  void release_throttles();
  void tick();

  World* world_;
  Cpu cpu_;
  std::size_t branch_quantity_;
  GroupList groups_;
  RecordEmitter emitter_;
  Task idle_;
  Task* current_ = &idle_;
  std::deque<Task*> waiting_;

  std::vector<GroupCopy*> enabled_groups_;
  std::vector<CounterCopy*> running_counters_;
  std::vector<GroupCopy*> contenders_;

  Nanos caught_up_;
  Nanos interrupt_ends_ = 0;
  Nanos next_tick_ = kForever;
  Nanos next_rotation_ = kForever;
  unsigned samples_without_progress_ = 0;
};

}  // namespace pmuprof::test
