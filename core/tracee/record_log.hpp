#pragma once

#include "core/hwtrace/branch_record.hpp"
#include "core/plan/record_plan.hpp"
#include "core/stream/live_source.hpp"
#include "core/tracee/mapping.hpp"

namespace pmuprof {

struct ThreadIds {
  Pid pid = kNoPid;
  Tid tid = kNoTid;
};

RecordPlan plan_software_trace(const Kernel& kernel, const Target& target, const TraceSetup& trace);

/// Sends what a tracer or a simulator sees downstream as records, with times that never go back.
class RecordLog {
 public:
  static constexpr Nanos kFlushInterval = 100 * kMillisecond;

  RecordLog(const Kernel& kernel, const RecordPlan& plan, const Downstream& downstream)
      : kernel_(&kernel), plan_(&plan), downstream_(&downstream) {}

  /// From now on, branches share the time of the latest other record or write. They then cost no
  /// reading of the clock, and compress far better.
  void share_times() { shares_times_ = true; }

  void branch(ThreadIds thread, Address from, Address to, BranchType type);
  void mark(ThreadIds thread, MarkType type, Address from, Address to, int signal = 0);
  /// Sets its thread and its time.
  void sample(ThreadIds thread, std::size_t event, Sample& sample);
  void gap(ThreadIds thread);
  void map(ThreadIds thread, const TraceeMapping& mapping);
  /// Writes the name that the thread has now.
  void name(ThreadIds thread, bool is_exec);
  void name(ThreadIds thread, std::string_view text, bool is_exec);
  void fork(ThreadIds child, ThreadIds parent);
  void exit(ThreadIds thread);

  /// Whether it has reached the plan's limit on branches or on bytes.
  [[nodiscard]] bool is_full() const {
    return tally_.branches >= plan_->max_branches || is_too_large_;
  }
  [[nodiscard]] Warnings explain_limit() const;
  [[nodiscard]] RecordProgress progress() const {
    return {.tally = tally_, .bytes = downstream_->sink->bytes_written()};
  }

  /// Makes all so far readable, even if pmuprof is then killed.
  void flush();

 private:
  Nanos next_time();
  template <typename SideRecord>
  void write_side_record(ThreadIds thread, const SideRecord& record);
  void process_encoded();
  void write_round();

  const Kernel* kernel_;
  const RecordPlan* plan_;
  const Downstream* downstream_;
  ByteBuffer encoded_;
  ByteBuffer processed_;  ///< By the stages, and not yet written.
  Sample branch_;         ///< Kept, as it is slow to clear.
  Tally tally_;
  Nanos time_ = 0;
  bool shares_times_ = false;
  bool is_too_large_ = false;
};

}  // namespace pmuprof
