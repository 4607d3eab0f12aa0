// What pmuprof's own metadata says, both ways. See pmuprof-data(5).
#pragma once

#include "core/perfdata/info/recording_info.hpp"
#include "core/perfdata/records/note_records.hpp"

namespace pmuprof {

/// Everything that is known before the first sample, the build ids apart.
void encode_opening_notes(const RecordingInfo& info, ByteBuffer& out);
void encode_totals_note(const RecordingTotals& totals, ByteBuffer& out);

/// Adds what the note says to `info`, whose events must be there already. Unknown kinds and fields
/// are ignored. False if it is damaged or of a later version.
bool decode_note(const Note& note, RecordingInfo& info);

}  // namespace pmuprof
