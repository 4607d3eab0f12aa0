#include "symbolize/elf/go_functions.hpp"

#include <elf.h>

#include <algorithm>
#include <optional>

#include "core/perfdata/records/cursor.hpp"

namespace pmuprof {
namespace {

/// The first word of the table, by the release of Go that brought in each layout.
constexpr std::uint32_t kGo12 = 0xfffffffb;
constexpr std::uint32_t kGo116 = 0xfffffffa;
constexpr std::uint32_t kGo118 = 0xfffffff0;
constexpr std::uint32_t kGo120 = 0xfffffff1;
constexpr std::size_t kGoPreambleSize = 8;

struct GoTable {
  std::uint64_t count = 0;
  std::size_t field_size = 0;  ///< Of the two fields of an index entry, and of a function's first.
  bool is_relative = false;    ///< Its addresses count from `text`.
  std::uint64_t text = 0;
  Bytes index;  ///< A start and a place in `functions` for each, and then the end of the last.
  Bytes functions;
  Bytes names;
};

Bytes bytes_from(Bytes bytes, std::uint64_t offset) {
  return bytes.subspan(std::min<std::uint64_t>(offset, bytes.size()));
}

std::uint64_t go_field(Bytes fields, std::uint64_t number, std::size_t size) {
  Cursor in(bytes_from(fields, number * size));
  return size == 8 ? in.u64() : in.u32();
}

std::optional<GoTable> parse_go_header(Bytes bytes) {
  Cursor in(bytes);
  const std::uint32_t magic = in.u32();
  const auto padding = in.read<std::uint16_t>();
  in.skip(1);
  const std::size_t word_size = in.read<std::uint8_t>();
  if (padding != 0 || (word_size != 4 && word_size != 8)) return std::nullopt;
  const auto word = [&](std::uint64_t number) { return go_field(in.ahead(), number, word_size); };
  GoTable table{.count = word(0), .field_size = word_size};
  if (magic == kGo12) {
    table.index = bytes_from(in.ahead(), word_size);
    table.functions = table.names = bytes;
  } else if (magic == kGo116) {
    table.names = bytes_from(bytes, word(2));
    table.index = table.functions = bytes_from(bytes, word(6));
  } else if (magic == kGo118 || magic == kGo120) {
    table.field_size = 4;
    table.is_relative = true;
    table.text = word(2);
    table.names = bytes_from(bytes, word(3));
    table.index = table.functions = bytes_from(bytes, word(7));
  }
  if (table.count == 0 || table.count >= table.index.size() / (2 * table.field_size))
    return std::nullopt;
  return table;
}

/// Where Go's code starts, if the header leaves its word at `slot` to the loader or empty.
std::uint64_t go_text_start(const ElfFile& file, const GoTable& table, std::uint64_t slot) {
  for (const ElfSection& section : file.sections()) {
    if (section.type != SHT_RELA) continue;
    for (Cursor in(file.contents(section)); in.remaining() > 0;) {
      const auto entry = in.read<Elf64_Rela>();
      if (entry.r_offset == slot) return static_cast<std::uint64_t>(entry.r_addend);
    }
  }
  // Another linker puts C code ahead of Go's, so the sizes must agree.
  constexpr std::uint64_t kMostPadding = 64;
  const ElfSection* const text = file.section(".text");
  const std::uint64_t size = go_field(table.index, 2 * table.count, table.field_size);
  return text != nullptr && text->size - size < kMostPadding ? text->address : 0;
}

/// Empty if the table contradicts itself or the file.
std::vector<Symbol> list_go_functions(const ElfFile& file, const GoTable& table) {
  std::vector<Symbol> symbols;
  const auto field = [&](std::uint64_t number) {
    return go_field(table.index, number, table.field_size);
  };
  const auto holds_first = [&](const ElfSection& section) {
    return section.executable && section.covers(table.text + field(0));
  };
  if ((table.is_relative && table.text == 0) || std::ranges::none_of(file.sections(), holds_first))
    return {};
  for (std::uint64_t number = 0; number < table.count; ++number) {
    const std::uint64_t start = field(2 * number);
    const std::uint64_t end = field((2 * number) + 2);
    const Bytes function = bytes_from(table.functions, field((2 * number) + 1));
    if (end < start || go_field(function, 0, table.field_size) != start) return {};
    Cursor name(bytes_from(table.names, Cursor(bytes_from(function, table.field_size)).u32()));
    symbols.push_back(
        {.start = table.text + start, .size = end - start, .name = name.terminated_text()});
  }
  return symbols;
}

std::vector<Symbol> go_functions_in(const ElfFile& file, const ElfSection& section) {
  constexpr std::size_t kAlignment = 8;
  const Bytes bytes = file.contents(section);
  for (std::size_t offset = 0; offset < bytes.size(); offset += kAlignment) {
    std::optional<GoTable> table = parse_go_header(bytes.subspan(offset));
    if (!table) continue;
    if (table->is_relative && table->text == 0) {
      const std::uint64_t slot =
          section.address + offset + kGoPreambleSize + (2 * sizeof(Elf64_Addr));
      table->text = go_text_start(file, *table, slot);
    }
    if (std::vector<Symbol> symbols = list_go_functions(file, *table); !symbols.empty())
      return symbols;
  }
  return {};
}

}  // namespace

void read_go_functions(const ElfFile& file, std::vector<Symbol>& symbols) {
  const auto is_gos = [](const ElfSection& section) {
    return section.name.ends_with(".gopclntab") || section.name == ".go.buildinfo" ||
           section.name == ".note.go.buildid";
  };
  if (std::ranges::none_of(file.sections(), is_gos)) return;
  // Another linker merges the table into the last of these.
  for (const char* const name : {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"}) {
    const ElfSection* const section = file.section(name);
    if (section == nullptr) continue;
    const std::vector<Symbol> found = go_functions_in(file, *section);
    symbols.insert(symbols.end(), found.begin(), found.end());
    if (!found.empty()) return;
  }
}

}  // namespace pmuprof
