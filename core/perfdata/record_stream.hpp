#pragma once

#include <optional>
#include <string>

#include "core/perfdata/decompressor.hpp"
#include "core/perfdata/input.hpp"
#include "core/perfdata/record.hpp"

namespace pmuprof {

struct StoredRecord {
  Record record;
  Bytes payload;  ///< What follows an AUXTRACE or TRACING_DATA record, outside its size.
  /// Whether it stays in place as long as the input does, and not just until the next record.
  bool is_stable = false;
};

/// Cuts an input into records, in file order, unpacking the compressed ones.
class RecordStream {
 public:
  explicit RecordStream(Input& input) : input_(&input) {}

  /// False at the end, or at the first thing that is no whole record.
  bool next(StoredRecord& stored);

  /// Empty unless it ended early.
  [[nodiscard]] const std::string& why_partial() const { return why_partial_; }

 private:
  bool next_in_input(StoredRecord& stored);
  bool stop(const char* fault);

  Input* input_;
  std::optional<Decompressor> decompressor_;
  std::string why_partial_;
};

}  // namespace pmuprof
