#include "core/perfdata/record_stream.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/perfdata/cursor.hpp"
#include "core/perfdata/file_format.hpp"

namespace pmuprof {
namespace {

std::uint64_t trailing_payload_size(Record record) {
  if (record.type() == user_record::kAuxtrace) return Cursor(record.body()).u64();
  if (record.type() == user_record::kTracingData) return Cursor(record.body()).u32();
  return 0;
}

}  // namespace

bool RecordStream::next(StoredRecord& stored) {
  while (true) {
    if (decompressor_) {
      if (const std::optional<Record> record = decompressor_->next()) {
        stored = {.record = *record};
        return true;
      }
      if (decompressor_->is_damaged()) return stop("its compressed data is damaged before");
    }
    if (!next_in_input(stored)) return false;
    const std::uint32_t type = stored.record.type();
    if (type != user_record::kCompressed && type != user_record::kCompressed2) return true;
    if (!decompressor_) decompressor_.emplace();
    decompressor_->feed(stored.record);
  }
}

bool RecordStream::next_in_input(StoredRecord& stored) {
  constexpr const char* kCut = "it has no whole record after";
  Bytes ahead = input_->peek(kRecordHeaderSize);
  if (ahead.empty()) return decompressor_ && decompressor_->is_inside_record() && stop(kCut);
  if (starts_with_impossible_record(ahead)) return stop("it is damaged at");

  const std::optional<Record> record =
      Record::first_of(input_->peek(Cursor(ahead).read<perf_event_header>().size));
  if (!record) return stop(kCut);
  const std::size_t size = record->size();
  const std::uint64_t whole = size + std::min(trailing_payload_size(*record), UINT64_MAX - size);
  ahead = input_->peek(whole);
  if (ahead.size() < whole) return stop(kCut);

  stored = {.record = Record(ahead.first(size)),
            .payload = ahead.subspan(size, whole - size),
            .is_stable = input_->is_stable()};
  input_->advance(whole);
  return true;
}

bool RecordStream::stop(const char* fault) {
  why_partial_ = std::string(fault) + " byte " + with_commas(input_->position());
  return false;
}

}  // namespace pmuprof
