#include "core/perfdata/records/note_records.hpp"

#include <algorithm>

#include "core/perfdata/records/cursor.hpp"
#include "core/perfdata/records/limits.hpp"

namespace pmuprof {
namespace {

constexpr std::uint64_t kNoteMagic = 0x00464f5250554d50;  // "PMUPROF\0"

struct NoteHeader {
  std::uint64_t magic = kNoteMagic;
  std::uint16_t version = kNoteVersion;
  NoteKind kind{};
  std::uint16_t size = 0;
  std::uint16_t continues = 0;
};

constexpr std::size_t kNoteOverhead = kRecordHeaderSize + sizeof(NoteHeader);
constexpr std::size_t kLargestNotePart = kMaxRecordSize - kNoteOverhead;
/// perf warns of a shorter record than the type once had.
constexpr std::size_t kSmallestNoteRecord = 80;

}  // namespace

void encode_note(NoteKind kind, Bytes payload, ByteBuffer& out) {
  for (bool continues = true; continues;) {
    const Bytes part = payload.first(std::min(payload.size(), kLargestNotePart));
    payload = payload.subspan(part.size());
    continues = !payload.empty();
    RecordBuilder record(out, user_record::kEventType, 0);
    record.put(NoteHeader{
        .kind = kind, .size = static_cast<std::uint16_t>(part.size()), .continues = continues});
    record.put_bytes(part);
    for (std::size_t size = kNoteOverhead + part.size(); size < kSmallestNoteRecord; ++size)
      record.put('\0');
    record.finish();
  }
}

bool is_note_record(Record record) {
  return record.type() == user_record::kEventType && Cursor(record.body()).u64() == kNoteMagic;
}

std::optional<Note> NoteAssembler::add(Record record) {
  Cursor in(record.body());
  const auto header = in.read<NoteHeader>();
  if (!continues_) payload_.clear();
  append(payload_, in.bytes(header.size));
  kNoteLimit.check(payload_.size());
  continues_ = header.continues != 0;
  if (continues_) return std::nullopt;
  return Note{.version = header.version, .kind = header.kind, .payload = payload_};
}

}  // namespace pmuprof
