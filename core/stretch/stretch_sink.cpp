#include "core/stretch/stretch_sink.hpp"

namespace pmuprof {

void StretchSink::write(Bytes records) {
  std::size_t start = 0;
  std::size_t end = 0;
  for_each_record(records, [&](Record record) {
    if (is_note_record(record)) {
      add_records(records.subspan(start, end - start));
      start = end + record.size();
      if (const std::optional<Note> note = notes_.add(record)) take_note(*note);
    }
    end += record.size();
  });
  add_records(records.subspan(start));
}

void StretchSink::take_note(const Note& note) {
  std::optional<StoredNames> names =
      note.kind == NoteKind::kNames ? parse_names_note(note.payload) : std::nullopt;
  if (!names) {
    ByteBuffer records;
    encode_note(note.kind, note.payload, records);
    add_records(records);
  } else if (names->ends_stretch()) {
    complete_oldest();
  } else {
    add_names(std::move(*names));
  }
}

}  // namespace pmuprof
