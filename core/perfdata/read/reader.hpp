#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "core/base/error.hpp"
#include "core/base/non_movable.hpp"
#include "core/base/warnings.hpp"
#include "core/perfdata/info/recording_info.hpp"
#include "core/perfdata/records/record.hpp"
#include "core/perfdata/records/sample.hpp"

namespace pmuprof {

struct ReadProgress;

/// A record as a Reader delivers it, aligned to 8 bytes.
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

/// How a recording is stored.
struct StorageFacts {
  bool is_pipe_mode = false;
  bool is_big_endian = false;
  bool is_compressed = false;
  std::size_t files = 1;
  std::string trace;  ///< The kind of its hardware trace, such as "Intel PT"; empty if it has none.
  std::uint64_t trace_bytes = 0;
};

/// Reads a perf.data of any age, byte order and layout, in time order. Past one of the limits in
/// limits.hpp it throws Error.
///
///     Reader reader(path);
///     while (const DecodedRecord* item = reader.next()) ...
class Reader : NonMovable {
 public:
  /// "-" is standard input. Throws Error if it is no recording or has no events.
  explicit Reader(const std::string& path, ReadProgress* progress = nullptr);
  /// The bytes must outlive it.
  explicit Reader(Bytes recording);
  ~Reader();

  /// The events, the host and the plan are there from the start, and the events never move. The
  /// totals, and more build ids, come with the last records.
  [[nodiscard]] const RecordingInfo& info() const;

  /// The next record, valid until the next call; null at the end. Records that only describe the
  /// file go into `info()` and are not delivered.
  const DecodedRecord* next();

  /// These three are final once `next()` has returned null.
  [[nodiscard]] ReadSummary summary() const;
  [[nodiscard]] StorageFacts storage() const;
  /// pmuprof-data(5) lists the codes.
  [[nodiscard]] Warnings warnings() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace pmuprof
