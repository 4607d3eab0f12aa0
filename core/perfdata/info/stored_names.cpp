#include "core/perfdata/info/stored_names.hpp"

#include "core/perfdata/records/cursor.hpp"
#include "core/perfdata/records/note_records.hpp"

namespace pmuprof {
namespace {

void append_sized_text(ByteBuffer& payload, const std::string& text) {
  append(payload, bytes_of(static_cast<std::uint32_t>(text.size())));
  append(payload, std::as_bytes(std::span(text)));
}

std::string read_sized_text(Cursor& in) {
  const Bytes text = in.bytes(in.u32());
  return {reinterpret_cast<const char*>(text.data()), text.size()};
}

}  // namespace

void encode_names_note(const StoredNames& names, ByteBuffer& out) {
  ByteBuffer payload;
  append_sized_text(payload, names.key);
  append(payload, bytes_of(names.verdict));
  append(payload, bytes_of(names.file_size));
  append(payload, bytes_of(names.file_modified));
  for (const StoredFunction& function : names.functions) {
    for (const std::uint64_t word :
         {function.position, function.start, function.size, function.loaded}) {
      append(payload, bytes_of(word));
    }
    append_sized_text(payload, function.symbol);
  }
  encode_note(NoteKind::kNames, payload, out);
}

std::optional<StoredNames> parse_names_note(Bytes payload) {
  Cursor in(payload);
  StoredNames names{.key = read_sized_text(in),
                    .verdict = in.read<StoredNames::Verdict>(),
                    .file_size = in.u64(),
                    .file_modified = in.u64()};
  while (in.remaining() > 0) {
    names.functions.push_back({in.u64(), in.u64(), in.u64(), in.u64(), read_sized_text(in)});
  }
  if (!in.ok()) return std::nullopt;
  return names;
}

}  // namespace pmuprof
