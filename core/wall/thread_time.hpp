#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "core/perfdata/info/wall_time.hpp"

namespace pmuprof {

/// A call chain as a sample holds it.
struct SeenStack {
  std::vector<std::uint64_t> chain;
  bool in_kernel = false;
  bool was_polled = false;
};
using StackRef = std::shared_ptr<const SeenStack>;

/// Time that is ready to be written.
struct Charge {
  ThreadState state = ThreadState::kRunning;
  StackRef stack;  ///< Null if nothing is known of it.
  double time = 0;
  std::uint64_t samples = 0;  ///< As in WallSpan.
  bool is_wait = false;       ///< The thread blocked there, and may have been woken since.
};

/// The stacks that were lately seen in waits, by the power of two of their length.
class RecentWaits {
 public:
  static std::size_t class_of(Nanos length);
  void add(std::size_t length_class, const StackRef& stack);
  /// Those of the nearest class that has any, within `reach`; null if none has.
  [[nodiscard]] const std::deque<StackRef>* near(std::size_t length_class, std::size_t reach) const;

 private:
  std::map<std::size_t, std::deque<StackRef>> stacks_;
};

/// Where the threads of one process were seen, for a thread that was not.
struct ProcessStacks {
  RecentWaits waits;
  StackRef of_brief_thread;  ///< Where one ran.
};

/// One thread's time. Switches give its states exactly, and this shares each out over stacks.
///
/// A wait whose stack was not seen goes to those of the thread's waits of like length that were.
/// The chance to be seen follows a wait's length, so within such a class it is nearly even.
class ThreadTime {
 public:
  enum class Phase : std::uint8_t { kUnknown, kRunning, kPreempted, kWaiting };

  /// `is_new` says that it has spent no time on a run queue yet.
  ThreadTime(Nanos now, Phase phase, bool is_new, double weight);

  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] Nanos since() const { return since_; }
  [[nodiscard]] const StackRef& stack() const { return stack_; }
  /// Whether its phase is only what it was before a gap in the switches.
  [[nodiscard]] bool is_stale() const { return is_stale_; }
  /// The end of the time that has been charged.
  [[nodiscard]] Nanos charged_until() const { return charged_until_; }

  /// `stack` is that of the new phase, if it is known.
  void enter(Phase phase, Nanos now, StackRef stack = {});
  /// See SwitchWindows.
  void set_weight(Nanos now, double weight);
  /// Switches have been missed. Only a wait that began by `long_ago` is likely to go on.
  void note_gap(Nanos now, Nanos long_ago);
  /// What has just been seen shows the phase that it has been in, if that was not known.
  void reveal(Phase phase);
  void note_running_stack(StackRef stack);
  void note_wait_stack(StackRef stack);
  /// Takes its total time on run queues.
  void note_run_delay(Nanos total);

  /// Takes out the time until `now`. Unless this is the last call, some may be kept for a stack.
  std::vector<Charge> charge(Nanos now, ProcessStacks& process, bool is_last);

 private:
  struct Wait {
    Nanos length = 0;     ///< In all.
    Nanos uncharged = 0;  ///< Its last part.
    StackRef stack;
  };
  struct Unseen {
    double blocked = 0;
    double runnable = 0;
  };

  void advance(Nanos now);
  void end_wait(Nanos now);
  void end_phase(Nanos now);
  void charge_waits(ProcessStacks& process, std::vector<Charge>& charges);
  void charge_unseen(const ProcessStacks& process, bool must, std::vector<Charge>& charges);
  void charge_running(const ProcessStacks& process, bool must, std::vector<Charge>& charges);

  Phase phase_;
  Nanos since_;
  Nanos advanced_until_;
  Nanos charged_until_;
  Nanos all_charged_at_;
  StackRef stack_;
  double weight_;
  bool is_stale_ = false;
  bool is_censored_ = false;  ///< The phase began or ends in a gap.
  Nanos in_this_wait_ = 0;    ///< Not yet charged.

  Nanos running_ = 0;
  Nanos all_running_ = 0;
  Nanos preempted_ = 0;  ///< With no stack of its own.
  std::vector<StackRef> running_stacks_;
  StackRef last_running_;
  std::vector<Charge> preemptions_;
  std::vector<Wait> waits_;  ///< Those that have ended.
  std::map<std::size_t, Unseen> unseen_;
  RecentWaits recent_;

  std::optional<Nanos> run_delay_;
  Nanos preempted_since_delay_ = 0;
  double wake_delay_ = 0;  ///< How much of the end of a wait is spent runnable.
};

}  // namespace pmuprof
