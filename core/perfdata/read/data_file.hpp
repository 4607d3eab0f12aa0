// The files that hold a recording's records: one, or several in perf's directory format.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/perfdata/read/record_placer.hpp"
#include "core/perfdata/read/record_stream.hpp"

namespace pmuprof {

/// The file with the header: `path` itself, or the one inside if it is a directory.
std::string head_file_of(const std::string& path);
/// The files data.0, data.1 and so on beside that one, by number.
std::vector<std::string> data_files_beside(const std::string& head_file);

/// One file's records, and how old those still to come can be.
class DataFile {
 public:
  /// `input` stands at the first record.
  DataFile(std::unique_ptr<Input> input, ByteOrder order);

  bool next(StoredRecord& stored) {
    ended_ = ended_ || !stream_.next(stored);
    if (ended_) input_->finish();
    return !ended_;
  }

  template <typename Take>
  void offer_samples(Take take) {
    if (!ended_) stream_.offer_samples(take);
  }

  /// Reads the whole file once more, for the times alone. False if it cannot be read twice.
  bool look_ahead(RecordPlacer& placer);
  /// No record still to come is older. It is 0 without `look_ahead`, and kEndOfTime at the end
  /// only.
  [[nodiscard]] Nanos oldest_to_come() const;

  [[nodiscard]] const std::string& name() const { return input_->name(); }
  [[nodiscard]] const RecordStream& stream() const { return stream_; }

 private:
  std::unique_ptr<Input> input_;
  ByteOrder order_;
  RecordStream stream_;
  std::vector<Nanos> oldest_from_;  ///< For each stretch of records, the oldest in it or after it.
  bool ended_ = false;
};

}  // namespace pmuprof
