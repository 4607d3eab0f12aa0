#pragma once

#include "core/base/bytes.hpp"
#include "core/base/non_movable.hpp"
#include "core/stream/progress.hpp"

namespace pmuprof {

struct Cut;
struct RecordingInfo;
struct RecordingTotals;

/// Where a recording's records end up. Calls never overlap, but the source chooses their thread.
/// Throwing Error stops the recording.
class RecordSink : NonMovable {
 public:
  virtual ~RecordSink() = default;

  virtual void begin(const RecordingInfo& info) = 0;
  /// The target has started, so this recording may now replace an earlier one.
  virtual void publish() {}
  /// Takes whole records, each AUXTRACE with its trace.
  virtual void write(Bytes records) = 0;
  /// Promises that nothing written after the next round is older than what was written so far.
  virtual void end_round() {}
  /// Makes all that was written visible to readers.
  virtual void flush() {}
  /// What is written from now on belongs to the next stretch, but for late names.
  virtual void cut(const Cut& /*cut*/) {}
  virtual void finish(const RecordingTotals& totals) = 0;

  [[nodiscard]] virtual std::uint64_t bytes_written() const { return 0; }
  [[nodiscard]] virtual StretchProgress stretches() const { return {}; }
};

}  // namespace pmuprof
