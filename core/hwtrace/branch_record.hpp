// The one model of a branch trace, whatever its source, and how step traces store it.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "arch/base/instruction.hpp"
#include "core/base/bytes.hpp"
#include "core/base/ids.hpp"
#include "core/base/non_movable.hpp"
#include "core/perfdata/info/recording_info.hpp"
#include "core/perfdata/records/record.hpp"
#include "core/perfdata/records/sample_id.hpp"

namespace pmuprof {

/// The values of TraceNotes::source.
namespace trace_source {
inline constexpr const char* kBts = "bts";
inline constexpr const char* kEmulate = "emulate";
inline constexpr const char* kStep = "step";
inline constexpr const char* kLbr = "lbr";
inline constexpr const char* kBranches = "branches";
}  // namespace trace_source

/// Whether the trace has the layout of `step_trace_event()`, with kinds and marks.
inline bool is_software_trace(const TraceNotes& notes) {
  return notes.source == trace_source::kStep || notes.source == trace_source::kEmulate;
}

/// The numbers are the file format.
enum class BranchType : std::uint8_t {
  kUnknown = 0,
  kConditional = 1,
  kJump = 2,
  kIndirectJump = 3,
  kCall = 4,
  kIndirectCall = 5,
  kReturn = 6,
  kSystemCall = 7,
  kSystemReturn = 8,
  kInterrupt = 9,
  kInterruptReturn = 10,
};

/// "call", "indirect-jump" and so on; empty for kUnknown.
std::string_view branch_type_name(BranchType type);

/// What an instruction is when it branches; kUnknown for one that never does.
BranchType branch_type_of_flow(Flow flow);

constexpr bool is_call(BranchType type) {
  return type == BranchType::kCall || type == BranchType::kIndirectCall;
}

enum class Prediction : std::uint8_t { kUnknown, kPredicted, kMispredicted };

/// One taken branch.
struct Branch {
  Address from{};
  Address to{};  ///< 0 if the source does not tell.
  BranchType type = BranchType::kUnknown;
  Prediction prediction = Prediction::kUnknown;
  Pid pid = kNoPid;
  Tid tid = kNoTid;
  Nanos time = 0;  ///< 0 if the source does not tell.
};

/// The numbers are the file format.
enum class MarkType : std::uint8_t {
  kStart = 1,         ///< A traced stretch begins at `to`.
  kEnd = 2,           ///< It ends, after the branch that left the function if there was one.
  kSignal = 3,        ///< The thread was about to run `from`, and enters the handler at `to`.
  kSignalReturn = 4,  ///< The system call at `from` resumes the thread at `to`.
};

/// A change of control flow that no branch instruction made. It does not count as a branch.
struct TraceMark {
  MarkType type = MarkType::kStart;
  Address from{};
  Address to{};
  std::uint32_t signal = 0;  ///< For kSignal; 0 if unknown.
  Pid pid = kNoPid;
  Tid tid = kNoTid;
  Nanos time = 0;
};

enum class GapCause : std::uint8_t {
  kLost,       ///< A LOST or LOST_SAMPLES record.
  kTruncated,  ///< An AUX record with PERF_AUX_FLAG_TRUNCATED or PERF_AUX_FLAG_PARTIAL.
  kThrottled,  ///< A THROTTLE record.
};

/// "lost", "truncated" or "throttled".
std::string_view gap_cause_name(GapCause cause);

/// A stretch in which an unknown number of branches went unrecorded.
struct TraceGap {
  GapCause cause = GapCause::kLost;
  Pid pid = kNoPid;
  Tid tid = kNoTid;  ///< kNoTid if it may be any thread's.
  Nanos time = 0;
};

/// The only event of a step trace. Encode its MMAP2, COMM, FORK and EXIT records under this attr
/// too. All records need times that never go back, and the writer a round now and then.
RecordedEvent step_trace_event();

/// Appends a SAMPLE under `step_trace_event()`, with ip = source and addr = target.
void encode_step(const Branch& branch, ByteBuffer& out);
/// Appends a record that perf passes over.
void encode_step(const TraceMark& mark, ByteBuffer& out);

/// From the `misc` of a step trace's sample.
BranchType step_branch_type(std::uint16_t misc);
/// Nothing if the record, from a step trace, is no mark.
std::optional<TraceMark> parse_step_mark(const perf_event_attr& attr, Record record);

/// Takes a decoded trace. Each thread's part arrives in the order in which it ran.
class BranchSink : NonMovable {
 public:
  virtual ~BranchSink() = default;

  virtual void on_branch(const Branch& branch) = 0;
  virtual void on_mark(const TraceMark& mark) = 0;
  virtual void on_gap(const TraceGap& gap) = 0;
};

}  // namespace pmuprof
