#include "core/perfdata/read/record_stream.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/perfdata/records/cursor.hpp"
#include "core/perfdata/records/limits.hpp"

namespace pmuprof {
namespace {

std::uint64_t trailing_payload_size(Record record) {
  if (record.type() == user_record::kAuxtrace) return Cursor(record.body()).u64();
  if (record.type() == user_record::kTracingData && !holds_tracing_data(record))
    return Cursor(record.body()).u32();
  return 0;
}

bool holds_packed_records(Record record) {
  return record.type() == user_record::kCompressed || record.type() == user_record::kCompressed2;
}

}  // namespace

bool holds_tracing_data(Record record) {
  Cursor in(record.body());
  const std::uint32_t size = in.u32();
  // perf's record has at most a word of padding after the size.
  return in.remaining() > sizeof(std::uint32_t) && in.remaining() >= size && size != 0;
}

bool RecordStream::next(StoredRecord& stored) {
  while (true) {
    if (decompressor_) {
      if (const Bytes unpacked = decompressor_->next(); !unpacked.empty()) {
        stored = {.record = in_host_order(unpacked)};
        if (holds_packed_records(stored.record)) kCompressionDepthLimit.check(2);
        break;
      }
      if (decompressor_->is_damaged()) return stop("its compressed data is damaged before");
    }
    if (!next_in_input(stored)) return false;
    if (!holds_packed_records(stored.record)) break;
    if (!decompressor_) decompressor_.emplace(order_);
    decompressor_->feed(stored.record);
    swapped_.swap(swapped_packed_);  // It must outlast the records inside it.
  }
  ++count_;
  return true;
}

bool RecordStream::next_in_input(StoredRecord& stored) {
  constexpr const char* kCut = "it has no whole record after";
  Bytes ahead = input_->peek(kRecordHeaderSize);
  if (ahead.empty()) return decompressor_ && decompressor_->is_inside_record() && stop(kCut);
  if (ahead.size() < kRecordHeaderSize) return stop(kCut);
  const std::size_t size = stored_record_size(order_, ahead);
  if (size < kRecordHeaderSize) return stop("it is damaged at");
  ahead = input_->peek(size);
  if (ahead.size() < size) return stop(kCut);

  Record record = in_host_order(ahead.first(size));
  const std::uint64_t whole = size + std::min(trailing_payload_size(record), UINT64_MAX - size);
  if (whole > ahead.size()) {
    ahead = input_->peek(whole);
    if (ahead.size() < whole) return stop(kCut);
    record = in_host_order(ahead.first(size));
  }
  stored = {.record = record,
            .payload = ahead.subspan(size, whole - size),
            .is_stable = input_->is_stable() && order_ == ByteOrder::kLittle};
  input_->advance(whole);
  return true;
}

Record RecordStream::in_host_order(Bytes record) {
  if (order_ == ByteOrder::kLittle) return Record(record);
  swapped_.assign(record.begin(), record.end());
  swap_envelope(swapped_);
  return Record(swapped_);
}

bool RecordStream::stop(const char* fault) {
  why_partial_ = std::string(fault) + " byte " + with_commas(input_->position());
  return false;
}

}  // namespace pmuprof
