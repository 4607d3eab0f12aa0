#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "core/stream/record_source.hpp"

namespace pmuprof {

struct ReadProgress;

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
class Reader final : public RecordSource {
 public:
  /// "-" is standard input. Throws Error if it is no recording or has no events.
  explicit Reader(const std::string& path, ReadProgress* progress = nullptr);
  /// The bytes must outlive it.
  explicit Reader(Bytes recording);
  ~Reader() override;

  [[nodiscard]] const RecordingInfo& info() const override;
  const DecodedRecord* next() override;
  [[nodiscard]] ReadSummary summary() const override;
  /// pmuprof-data(5) lists the codes.
  [[nodiscard]] Warnings warnings() const override;
  /// Final once `next()` has returned null.
  [[nodiscard]] StorageFacts storage() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace pmuprof
