#pragma once

#include <unordered_map>

#include "core/perfdata/records/sample.hpp"
#include "core/wall/wait_sites.hpp"
#include "core/wall/wait_stacks.hpp"

namespace pmuprof {

/// Turns switches, polls and the timer's samples into samples of wall-clock time. It takes them in
/// time order, and appends each thread's time several times a second.
class WallClock : NonMovable {
 public:
  /// All arguments must outlive it.
  WallClock(const SystemFiles& files, const RecordPlan& plan, const StageChain& stages);

  /// Takes each record that is no sample, before the stages do. True if the file does not get it.
  bool take(Record record, Nanos now, ByteBuffer& out);
  /// These two take samples that are unwound.
  void take_tick(const Sample& sample);
  void take_switch(const Sample& sample);
  /// No record before `now` is still to come.
  void advance(Nanos now, ByteBuffer& out);

  /// Appends all the time up to `now`, where a file ends.
  void cut(Nanos now, ByteBuffer& out);

  /// How many samples it has appended since the last call.
  std::uint64_t take_sample_count() { return std::exchange(samples_, 0); }
  /// Says what the stacks of waits rest on.
  [[nodiscard]] Warnings warnings() const;

 private:
  struct Thread {
    Pid pid = kNoPid;
    ThreadTime time;
    Cpu cpu{};
    Nanos visited_at = 0;
    std::vector<std::uint64_t> chain_of_switch;  ///< Its sample comes just before its record.
    Address stack_base{};                        ///< See WaitSites.
  };
  struct Process {
    ProcessStacks stacks;
    WaitSites sites;
    std::size_t threads = 0;
  };

  /// Null for the idle task, for a thread that has exited, and while nothing is watched.
  Thread* thread_of(Pid pid, Tid tid, Nanos now,
                    ThreadTime::Phase phase = ThreadTime::Phase::kUnknown);
  void take_switch_record(Record record, const SampleId& id);
  void take_poll(const PollRecord& poll, const SampleId& id, ByteBuffer& out);
  void take_wait(PollRecord poll, const SampleId& id, Thread& thread, ByteBuffer& out);
  void set_weight(double weight, Nanos now);
  void take_exec(const SampleId& id, ByteBuffer& out);
  void end_thread(Tid tid, Nanos now, ByteBuffer& out);
  /// How often each thread's time is written.
  [[nodiscard]] Nanos interval() const;
  void write(Tid tid, Thread& thread, Nanos now, bool is_last, ByteBuffer& out);

  const RecordPlan* plan_;
  const StageChain* stages_;
  WaitStacks stacks_;
  bool is_on_ = false;
  std::unordered_map<Tid, Thread> threads_;
  std::unordered_map<Pid, Process> processes_;
  std::unordered_map<Tid, Nanos> exited_;  ///< A CPU's events report one more switch of each.
  Nanos next_round_ = 0;
  double weight_ = 1;  ///< See SwitchWindows.
  Nanos weighed_at_ = 0;
  Nanos lead_in_at_ = 0;
  double windowed_ = 0;  ///< The time that windows have stood for.
  std::uint64_t samples_ = 0;
  enum Basis : std::uint8_t { kSwitch, kPoll, kLikeWaits, kNothing };
  static Basis basis_of(const Charge& wait);
  std::array<double, 4> waited_{};  ///< By Basis.
};

}  // namespace pmuprof
