#pragma once

#include <optional>
#include <string>

#include "core/perfdata/info/recording_info.hpp"
#include "core/stream/progress.hpp"
#include "core/stream/record_sink.hpp"
#include "core/stream/stage_chain.hpp"

namespace pmuprof {

struct TargetEnd;

/// What comes after a source.
struct Downstream {
  StageChain stages;
  RecordSink* sink = nullptr;
  RecordListener listener;
};

struct SourceEnd {
  Tally tally;
  RecordingTotals totals;
  Warnings unstored;           ///< Those that a report can derive, and so the totals leave out.
  std::optional<Error> error;  ///< To throw once the recording is complete.
  bool has_elapsed = false;    ///< The totals have their own time, which is not the target's.
};

/// Makes records while a Target runs, and sends them through the stages to the sink. The recorder
/// begins and finishes those two, and calls these in order on one thread. Destroying a source at
/// any point lets go of the target.
class LiveSource : NonMovable {
 public:
  virtual ~LiveSource() = default;

  [[nodiscard]] virtual const RecordPlan& plan() const = 0;
  /// Starts the target. Until the first `poll`, no other thread may use the sink.
  virtual void start() = 0;
  /// Records for a fraction of a second, and returns the tally and the bytes so far. Returns
  /// nothing once the target has ended or the plan's limit is reached.
  virtual std::optional<RecordProgress> poll() = 0;
  /// Why the user wanted the recording to end before the target; empty if it did not.
  [[nodiscard]] virtual std::string limit() const { return {}; }
  /// Lets go of the target, which may run on.
  virtual void stop() = 0;
  /// Writes the last records, once the target has ended or there is a limit().
  virtual SourceEnd finish(const TargetEnd& end) = 0;
};

}  // namespace pmuprof
