#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/base/non_movable.hpp"
#include "core/perfdata/info/recording_info.hpp"
#include "core/perfdata/records/file_format.hpp"
#include "core/perfdata/records/record.hpp"
#include "core/perfdata/write/sink.hpp"

namespace pmuprof {

/// Writes a recording that can be read at every moment. For one thread at a time.
///
/// A failed write throws Error, once: the file stays readable as it is and later calls do nothing.
class Writer : NonMovable {
 public:
  /// Writes the head of the file under a temporary name, or throws Error. `path` and its .old are
  /// untouched until `publish`, and stay so if that never comes.
  ///
  /// Every event needs ids, and with several events every attr needs PERF_SAMPLE_IDENTIFIER.
  Writer(const std::string& path, RecordingInfo info);
  Writer(std::unique_ptr<Sink> sink, RecordingInfo info);

  /// Gives the file its name; one that had it becomes NAME.old.
  void publish();

  /// Takes one or more whole records, each AUXTRACE with its trace. The build ids in MMAP2 records
  /// are noted on the way.
  void write(Bytes records);
  /// Notes a build id that no MMAP2 record carries.
  void add_build_id(const FileBuildId& file);
  /// Promises that nothing written after the next round is older than what was written so far.
  void end_round();
  /// Makes all that was written visible to readers. It also happens whenever the buffer fills.
  void flush();
  /// Adds the totals and the feature sections, and publishes the file if that is still to do.
  void finish(const RecordingTotals& totals);

  /// With what is still buffered.
  [[nodiscard]] std::uint64_t bytes_written() const { return sink_->size() + buffer_.size(); }
  [[nodiscard]] const RecordingInfo& info() const { return info_; }

 private:
  void note_map(Record record);
  void note_build_id(const FileBuildId& file);

  std::unique_ptr<Sink> sink_;
  RecordingInfo info_;
  ByteBuffer buffer_;
  std::map<std::string, FileBuildId> build_ids_;
  std::vector<FileSection> aux_index_;
  bool round_has_records_ = false;
  bool closed_ = false;
};

}  // namespace pmuprof
