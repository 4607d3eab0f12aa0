#pragma once

#include <string>

#include "core/hwtrace/branch_record.hpp"
#include "core/perfdata/write/writer.hpp"
#include "core/step/process_image.hpp"
#include "core/step/step_trace.hpp"

namespace pmuprof {

struct ThreadIds {
  Pid pid = kNoPid;
  Tid tid = kNoTid;
};

/// Writes what the tracer sees as records, with times that only go forward.
class TraceLog {
 public:
  /// The old file is untouched until `publish`.
  TraceLog(const Kernel& kernel, const StepOptions& options);

  void publish() { writer_.publish(); }

  void branch(ThreadIds thread, Address from, Address to, BranchType type);
  void mark(ThreadIds thread, MarkType type, Address from, Address to, int signal = 0);
  void gap(ThreadIds thread);
  void map(ThreadIds thread, const TraceeMapping& mapping);
  /// Writes the name that the thread has now.
  void name(ThreadIds thread, bool is_exec);
  void fork(ThreadIds child, ThreadIds parent);
  void exit(ThreadIds thread);

  /// Whether it has all the branches that were asked for.
  [[nodiscard]] bool is_full() const { return limit_ != 0 && branches_ >= limit_; }
  [[nodiscard]] StepProgress progress() const {
    return {.branches = branches_, .gaps = gaps_, .bytes = writer_.bytes_written()};
  }

  /// Makes all so far readable, even if pmuprof is then killed.
  void flush();
  void finish(RecordingTotals totals);

 private:
  Nanos next_time();
  template <typename SideRecord>
  void write_side_record(ThreadIds thread, const SideRecord& record);
  void write_encoded();
  void show_to_stages(Record record);

  const Kernel* kernel_;
  RecordedEvent event_;
  Writer writer_;
  Stages stages_;
  ByteBuffer encoded_;
  ByteBuffer added_;  ///< By the stages.
  std::uint64_t limit_;
  std::uint64_t branches_ = 0;
  std::uint64_t gaps_ = 0;
  Nanos time_ = 0;
};

}  // namespace pmuprof
