#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/perfdata/info/recording_info.hpp"
#include "core/perfdata/records/file_format.hpp"
#include "core/perfdata/records/record.hpp"
#include "core/perfdata/write/container.hpp"
#include "core/stream/record_sink.hpp"

namespace pmuprof {

struct OutputOptions {
  std::string path = "perf.data";                  ///< "-" is standard output.
  std::optional<std::uint64_t> compression_level;  ///< zstd's.
  std::vector<std::string> command_line;           ///< pmuprof's own, for the file's header.
  JobPlace job;
};

/// The sink that writes perf.data, which can be read at every moment.
///
/// A failed write throws Error, once: the file stays readable as it is and later calls do nothing.
class Writer : public RecordSink {
 public:
  explicit Writer(const OutputOptions& options);
  explicit Writer(std::unique_ptr<Container> container) : container_(std::move(container)) {}

  /// Writes the head of the file under a temporary name. Every event needs ids, and with several
  /// events every attr needs PERF_SAMPLE_IDENTIFIER.
  void begin(const RecordingInfo& info) override;
  /// Gives the file its name; one that had it becomes NAME.old. Until then neither is touched.
  void publish() override { container_->publish(); }
  /// The build ids in MMAP2 records are noted on the way.
  void write(Bytes records) override;
  void end_round() override;
  /// It also happens whenever the buffer fills.
  void flush() override;
  /// Adds the totals and the feature sections, and publishes the file if that is still to do.
  void finish(const RecordingTotals& totals) override;

  /// With what is still buffered.
  [[nodiscard]] std::uint64_t bytes_written() const override {
    return container_->size() + buffer_.size();
  }

 private:
  void note_map(Record record);
  void note_build_id(const FileBuildId& file);

  std::unique_ptr<Container> container_;
  std::vector<std::string> command_line_;
  JobPlace job_;
  RecordingInfo info_;
  ByteBuffer buffer_;
  std::map<std::string, FileBuildId> build_ids_;
  std::vector<FileSection> aux_index_;
  bool round_has_records_ = false;
  bool closed_ = false;
};

}  // namespace pmuprof
