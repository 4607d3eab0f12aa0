#pragma once

#include "core/perfdata/write/writer.hpp"
#include "core/stream/progress.hpp"
#include "core/stretch/history.hpp"

namespace pmuprof {

/// A file that holds part of a recording, and reads as if that were all.
class StretchFile {
 public:
  /// Starts with the threads and maps that `before` leaves. `info` must outlive it.
  StretchFile(const OutputOptions& output, const RecordingInfo& info, const History& before);

  /// Makes the running totals start from 0.
  void write(Bytes records);
  /// `totals` count from the recording's start.
  WrittenFile finish(const RecordingTotals& totals);

  [[nodiscard]] Writer& writer() { return writer_; }
  [[nodiscard]] std::uint64_t bytes() const { return writer_.bytes_written(); }
  [[nodiscard]] std::uint64_t samples() const { return samples_; }

 private:
  void rebase(const perf_event_attr& attr, Sample& sample);

  std::string path_;
  const RecordingInfo* info_;
  Writer writer_;
  std::vector<std::uint64_t> bases_;
  RecordingTotals totals_before_;
  std::uint64_t samples_ = 0;
  ByteBuffer rebased_;
  std::vector<ReadValue> values_;
  std::vector<std::uint64_t> storage_;
};

}  // namespace pmuprof
