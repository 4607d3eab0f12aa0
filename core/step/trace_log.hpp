#pragma once

#include "core/hwtrace/branch_record.hpp"
#include "core/plan/record_plan.hpp"
#include "core/step/process_image.hpp"
#include "core/stream/live_source.hpp"

namespace pmuprof {

struct ThreadIds {
  Pid pid = kNoPid;
  Tid tid = kNoTid;
};

/// Sends what the tracer sees downstream as records, with times that only go forward.
class TraceLog {
 public:
  TraceLog(const Kernel& kernel, const RecordPlan& plan, const Downstream& downstream)
      : kernel_(&kernel), plan_(&plan), downstream_(&downstream) {}

  void branch(ThreadIds thread, Address from, Address to, BranchType type);
  void mark(ThreadIds thread, MarkType type, Address from, Address to, int signal = 0);
  void gap(ThreadIds thread);
  void map(ThreadIds thread, const TraceeMapping& mapping);
  /// Writes the name that the thread has now.
  void name(ThreadIds thread, bool is_exec);
  void fork(ThreadIds child, ThreadIds parent);
  void exit(ThreadIds thread);

  /// Whether it has all the branches that were asked for.
  [[nodiscard]] bool is_full() const { return tally_.branches >= plan_->max_branches; }
  [[nodiscard]] RecordProgress progress() const {
    return {.tally = tally_, .bytes = downstream_->sink->bytes_written()};
  }

  /// Makes all so far readable, even if pmuprof is then killed.
  void flush();

 private:
  Nanos next_time();
  template <typename SideRecord>
  void write_side_record(ThreadIds thread, const SideRecord& record);
  void write_encoded();

  const Kernel* kernel_;
  const RecordPlan* plan_;
  const Downstream* downstream_;
  ByteBuffer encoded_;
  ByteBuffer processed_;  ///< By the stages.
  Tally tally_;
  Nanos time_ = 0;
};

}  // namespace pmuprof
