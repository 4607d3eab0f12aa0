#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "core/perfdata/read/decompressor.hpp"
#include "core/perfdata/read/input.hpp"
#include "core/perfdata/records/byte_order.hpp"
#include "core/perfdata/records/cursor.hpp"
#include "core/perfdata/records/record.hpp"

namespace pmuprof {

struct StoredRecord {
  Record record;
  Bytes payload;  ///< What follows an AUXTRACE or TRACING_DATA record, outside its size.
  /// Whether it stays in place as long as the input does, and not just until the next record.
  bool is_stable = false;
};

/// Whether the data of a TRACING_DATA record is inside it, as simpleperf has it, and not after it.
bool holds_tracing_data(Record record);

/// Cuts an input into records, in file order, unpacking the compressed ones. Of a big-endian file,
/// the bodies of the kernel's records are still to be swapped, which takes their attrs.
class RecordStream {
 public:
  RecordStream(Input& input, ByteOrder order) : input_(&input), order_(order) {}

  /// False at the end, or at the first thing that is no whole record. Throws Error past a limit.
  bool next(StoredRecord& stored);

  /// A quicker way through the usual records: while the next is a sample that lies ready and
  /// aligned in a mapped file, offers it to `take(Record)`, which says whether it took it.
  template <typename Take>
  void offer_samples(Take take) {
    constexpr std::size_t kPrefetchDistance = 2048;
    const Bytes ahead = input_->peek(0);
    if (!input_->is_stable() || decompressor_ || order_ != ByteOrder::kLittle) return;
    std::size_t taken = 0;
    while (const std::optional<Record> record = Record::first_of(ahead.subspan(taken))) {
      const std::byte* const start = record->bytes().data();
      if (!record->is_sample() || !Cursor::is_aligned(start, alignof(std::uint64_t)) ||
          !take(*record))
        break;
      __builtin_prefetch(&ahead[std::min(taken + kPrefetchDistance, ahead.size() - 1)]);
      taken += record->size();
      ++count_;
    }
    input_->advance(taken);
  }

  /// How many records it has given.
  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] bool is_compressed() const { return decompressor_.has_value(); }
  /// Empty unless it ended early.
  [[nodiscard]] const std::string& why_partial() const { return why_partial_; }

 private:
  bool next_in_input(StoredRecord& stored);
  Record in_host_order(Bytes record);
  bool stop(const char* fault);

  Input* input_;
  ByteOrder order_;
  std::optional<Decompressor> decompressor_;
  ByteBuffer swapped_;
  ByteBuffer swapped_packed_;
  std::uint64_t count_ = 0;
  std::string why_partial_;
};

}  // namespace pmuprof
