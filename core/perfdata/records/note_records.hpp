// The envelope for pmuprof's own metadata: records that perf passes over. See pmuprof-data(5).
#pragma once

#include <cstdint>
#include <optional>

#include "core/perfdata/records/record.hpp"

namespace pmuprof {

/// It goes up only when a reader of the old version would misread the new.
inline constexpr std::uint16_t kNoteVersion = 1;

enum class NoteKind : std::uint16_t {
  kDescription = 1,
  kTotals = 2,
  kTracingData = 3,
  kBuildId = 4,
  kNames = 5,
};

struct Note {
  std::uint16_t version = kNoteVersion;
  NoteKind kind{};
  Bytes payload;
};

/// Appends as many records as the payload needs.
void encode_note(NoteKind kind, Bytes payload, ByteBuffer& out);

bool is_note_record(Record record);

/// Joins the records of each note.
class NoteAssembler {
 public:
  /// The note that `record` completes, if any. It is valid until the next call.
  std::optional<Note> add(Record record);

 private:
  ByteBuffer payload_;
  bool continues_ = false;
};

}  // namespace pmuprof
