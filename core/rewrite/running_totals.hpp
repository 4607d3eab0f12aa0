#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/capture/batch.hpp"
#include "core/perfdata/records/sample.hpp"
#include "core/plan/record_plan.hpp"
#include "core/rewrite/count_audit.hpp"

namespace pmuprof {

/// Turns the values in samples, which run for each thread and CPU apart, into one running total for
/// each event of the file. perf before 6.13 subtracts the previous value of the same id whatever
/// the thread, so only this form gives every reader the right deltas.
///
/// It must see samples in time order, and after any stage that drops some.
class RunningTotals {
 public:
  RunningTotals(const RecordPlan& plan, CountAudit& audit);

  /// Points `sample.read` at storage of ours, which lasts until the next call.
  void rewrite(const Route& route, Sample& sample);
  /// Sampling was paused on that CPU.
  void note_throttle(Cpu cpu, Nanos time) { throttled_at_[cpu] = latest_throttle_ = time; }
  void end_thread(Pid pid, Tid tid);

 private:
  /// The last reading of one copy of a group.
  struct Stream {
    EventId leader{};
    std::vector<std::uint64_t> values;
    Nanos time = 0;
    Cpu cpu = kAnyCpu;
  };
  struct Owner {
    Pid pid = kNoPid;
    std::vector<Stream> streams;
  };

  using Threads = std::unordered_map<Tid, Owner>;

  Stream& stream_of(const Route& route, const Sample& sample);
  Threads::iterator any_thread_of(Pid pid);
  void pass_on_main_id(Pid pid);

  const RecordPlan* plan_;
  CountAudit* audit_;
  bool by_thread_;
  std::unordered_map<Cpu, Nanos> throttled_at_;
  Nanos latest_throttle_ = 0;
  /// By group and member: the place of its value in the kernel's samples.
  std::vector<std::vector<std::size_t>> places_;
  Threads threads_;
  std::unordered_set<Pid> leaderless_;  ///< Their main thread has exited, and others run on.
  std::unordered_map<EventId, Stream> cpu_streams_;
  std::vector<std::uint64_t> totals_;  ///< By file event.
  std::vector<ReadValue> values_;
  std::vector<std::uint64_t> storage_;
};

}  // namespace pmuprof
