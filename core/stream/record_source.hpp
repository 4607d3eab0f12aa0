#pragma once

#include <cstdint>

#include "core/base/non_movable.hpp"
#include "core/perfdata/info/recording_info.hpp"
#include "core/perfdata/records/sample.hpp"

namespace pmuprof {

/// A record as a source delivers it, aligned to 8 bytes.
struct DecodedRecord {
  Record record;
  /// An index into the events; 0 for a record that does not say whose it is.
  std::size_t event = 0;
  Nanos time = 0;  ///< 0 for a record without one.
  Sample sample;   ///< Only if `record.is_sample()`.
  Bytes payload;   ///< The trace that follows an AUXTRACE record.
};

struct ReadSummary {
  std::uint64_t samples = 0;
  std::uint64_t lost = 0;       ///< Records that the kernel or the recorder dropped.
  std::uint64_t throttles = 0;  ///< Times that the kernel paused sampling.
  bool complete = true;         ///< False if the file is cut, damaged or unfinished.
};

/// Records in time order, for a report to be made from.
class RecordSource : NonMovable {
 public:
  virtual ~RecordSource() = default;

  /// The events, the host and the plan are there from the start, and the events never move. The
  /// totals, and more build ids, come with the last records.
  [[nodiscard]] virtual const RecordingInfo& info() const = 0;

  /// The next record, valid until the next call; null at the end. Records that only describe the
  /// recording go into `info()` and are not delivered.
  virtual const DecodedRecord* next() = 0;

  /// These two are final once `next()` has returned null.
  [[nodiscard]] virtual ReadSummary summary() const = 0;
  [[nodiscard]] virtual Warnings warnings() const = 0;
};

}  // namespace pmuprof
