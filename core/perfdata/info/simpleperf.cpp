#include "core/perfdata/info/simpleperf.hpp"

#include <map>

#include <protozero/pbf_reader.hpp>

#include "core/base/text.hpp"
#include "core/perfdata/info/event_names.hpp"
#include "core/perfdata/records/cursor.hpp"

namespace pmuprof {
namespace {

constexpr unsigned kSimpleperfFiles = 128;
constexpr unsigned kSimpleperfMetaInfo = 129;
constexpr unsigned kSimpleperfProtobufFiles = 132;

constexpr std::uint32_t kSimpleperfKernel = 0;
constexpr std::uint32_t kSimpleperfElf = 2;

struct SimpleperfFile {
  ListedSymbols listed;  ///< At the ELF file's own addresses.
  std::uint32_t kind = kSimpleperfKernel;
  std::uint64_t code_address = 0;
  std::optional<std::uint64_t> code_offset;  ///< Early versions do not say.
};

/// Keeps the file if its symbols can be placed for certain.
void keep_simpleperf_file(SimpleperfFile file, RecordingInfo& info) {
  if (file.kind == kSimpleperfElf && (file.code_offset || file.code_address == 0)) {
    for (ListedSymbol& symbol : file.listed.symbols)
      symbol.start += file.code_offset.value_or(0) - file.code_address;
  } else if (file.kind != kSimpleperfKernel) {
    return;
  }
  if (!file.listed.symbols.empty()) info.listed_symbols.push_back(std::move(file.listed));
}

std::optional<SimpleperfFile> parse_plain_file(Bytes entry) {
  Cursor in(entry);
  SimpleperfFile file{.listed = {.path = std::string(in.terminated_text())},
                      .kind = in.u32(),
                      .code_address = in.u64()};
  for (std::uint32_t left = in.u32(); left > 0 && in.ok(); --left) {
    file.listed.symbols.push_back(
        {.start = in.u64(), .size = in.u32(), .name = std::string(in.terminated_text())});
  }
  if (in.remaining() >= sizeof(std::uint64_t)) file.code_offset = in.u64();
  if (file.code_offset == UINT64_MAX) file.code_offset.reset();
  if (!in.ok()) return std::nullopt;
  return file;
}

constexpr std::uint32_t number_field(std::uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::varint);
}
constexpr std::uint32_t bytes_field(std::uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::length_delimited);
}

ListedSymbol parse_protobuf_symbol(protozero::pbf_reader in) {
  ListedSymbol symbol;
  while (in.next()) {
    switch (in.tag_and_type()) {
      case number_field(1):
        symbol.start = in.get_uint64();
        break;
      case number_field(2):
        symbol.size = in.get_uint32();
        break;
      case bytes_field(3):
        symbol.name = in.get_string();
        break;
      default:
        in.skip();
    }
  }
  return symbol;
}

std::uint64_t parse_protobuf_code_offset(protozero::pbf_reader elf) {
  return elf.next(1, protozero::pbf_wire_type::varint) ? elf.get_uint64() : 0;
}

std::optional<SimpleperfFile> parse_protobuf_file(Bytes entry) try {
  protozero::pbf_reader in(reinterpret_cast<const char*>(entry.data()), entry.size());
  SimpleperfFile file;
  while (in.next()) {
    switch (in.tag_and_type()) {
      case bytes_field(1):
        file.listed.path = in.get_string();
        break;
      case number_field(2):
        file.kind = in.get_uint32();
        break;
      case number_field(3):
        file.code_address = in.get_uint64();
        break;
      case bytes_field(4):
        file.listed.symbols.push_back(parse_protobuf_symbol(in.get_message()));
        break;
      case bytes_field(6):
        file.code_offset = parse_protobuf_code_offset(in.get_message());
        break;
      default:
        in.skip();
    }
  }
  return file;
} catch (const protozero::exception&) {
  return std::nullopt;
}

/// A line of "name,type,config" for each event, in order. A trace's attr has options in its config,
/// so only the type must agree.
void take_simpleperf_event_names(std::string_view text, std::vector<RecordedEvent>& events) {
  const std::vector<std::string_view> lines = split(text, '\n');
  if (lines.size() != events.size()) return;
  for (std::size_t i = 0; i < events.size(); ++i) {
    const std::vector<std::string_view> parts = split(lines[i], ',');
    if (parts.size() == 3 && parse_unsigned(parts[1]) == events[i].attr.type)
      events[i].name = std::string(parts[0]) + usual_modifiers(events[i].attr);
  }
}

bool take_simpleperf_meta_info(Cursor in, RecordingInfo& info) {
  std::map<std::string_view, std::string_view> values;
  while (in.remaining() != 0) {
    const std::string_view key = in.terminated_text();
    if (!key.empty()) values[key] = in.terminated_text();
  }
  take_simpleperf_event_names(values["event_type_info"], info.events);
  info.host.recorder_version = trim("simpleperf " + std::string(values["simpleperf_version"]));
  return in.ok();
}

}  // namespace

bool decode_simpleperf_feature(std::uint64_t number, Bytes payload, RecordingInfo& info) {
  Cursor in(payload);
  if (number == kSimpleperfMetaInfo) return take_simpleperf_meta_info(in, info);
  if (number != kSimpleperfFiles && number != kSimpleperfProtobufFiles) return true;
  while (in.remaining() != 0) {
    const Bytes entry = in.bytes(in.u32());
    std::optional<SimpleperfFile> file =
        number == kSimpleperfFiles ? parse_plain_file(entry) : parse_protobuf_file(entry);
    if (!file) return false;
    keep_simpleperf_file(std::move(*file), info);
  }
  return in.ok();
}

}  // namespace pmuprof
