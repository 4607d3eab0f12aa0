#include "symbolize/elf/frame_ranges.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <unordered_map>

#include "core/perfdata/records/cursor.hpp"

namespace pmuprof {
namespace {

constexpr std::uint8_t kPointerFormat = 0x0f;

/// An encoded pointer of an entry: libdw splits the section into entries, but stops there. Fails
/// for a format that no linker uses for code addresses.
std::uint64_t read_pointer(Cursor& in, std::uint8_t encoding, bool wide) {
  switch (encoding & kPointerFormat) {
    case DW_EH_PE_absptr:
      return wide ? in.u64() : in.u32();
    case DW_EH_PE_udata4:
      return in.u32();
    case DW_EH_PE_sdata4:
      return static_cast<std::uint64_t>(in.read<std::int32_t>());
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
      return in.u64();
    default:
      in.fail();
      return 0;
  }
}

/// How the entries that share `cie` write their addresses.
std::uint8_t address_encoding(const Dwarf_CIE& cie, bool wide) {
  Cursor in(std::as_bytes(std::span(cie.augmentation_data, cie.augmentation_data_size)));
  for (const char letter : std::string_view(cie.augmentation)) {
    if (letter != 'R' && letter != 'L' && letter != 'P') continue;
    const auto encoding = in.read<std::uint8_t>();
    if (letter == 'P') read_pointer(in, encoding, wide);
    if (!in.ok()) return DW_EH_PE_omit;
    if (letter == 'R') return encoding;
  }
  return DW_EH_PE_absptr;
}

/// `own_address` is where the entry's first pointer is loaded.
std::optional<Symbol> range_of_entry(const Dwarf_FDE& fde, std::uint64_t own_address,
                                     std::uint8_t encoding, bool wide) {
  Cursor in(std::as_bytes(std::span(fde.start, fde.end)));
  const std::uint64_t start = read_pointer(in, encoding, wide);
  const std::uint64_t size = read_pointer(in, encoding, wide);
  const int base = encoding & ~kPointerFormat;
  if (!in.ok() || (base != DW_EH_PE_absptr && base != DW_EH_PE_pcrel)) return std::nullopt;
  return Symbol{.start = start + (base == DW_EH_PE_pcrel ? own_address : 0), .size = size};
}

}  // namespace

SymbolTable read_frame_ranges(const ElfFile& file) {
  const ElfSection* const section = file.section(".eh_frame");
  const auto* const ident = file.identification();
  if (section == nullptr || ident[EI_DATA] != ELFDATA2LSB) return {};
  const bool wide = ident[EI_CLASS] == ELFCLASS64;
  const Bytes bytes = file.contents(*section);
  const auto* const first_byte = reinterpret_cast<const std::uint8_t*>(bytes.data());
  Elf_Data data{.d_buf = const_cast<std::uint8_t*>(first_byte), .d_size = bytes.size()};

  constexpr std::size_t kSmallestUsualEntry = 20;
  std::vector<Symbol> ranges;
  ranges.reserve(bytes.size() / kSmallestUsualEntry);
  std::unordered_map<Dwarf_Off, std::uint8_t> encodings;
  Dwarf_CFI_Entry entry;
  for (Dwarf_Off at = 0, next = 0; dwarf_next_cfi(ident, &data, true, at, &next, &entry) == 0;
       at = next) {
    if (entry.CIE_id == DW_CIE_ID_64) {
      encodings[at] = address_encoding(entry.cie, wide);
    } else if (const auto cie = encodings.find(entry.fde.CIE_pointer); cie != encodings.end()) {
      const auto offset = static_cast<std::uint64_t>(entry.fde.start - first_byte);
      const auto range = range_of_entry(entry.fde, section->address + offset, cie->second, wide);
      if (range) ranges.push_back(*range);
    }
  }
  return SymbolTable(ranges);
}

}  // namespace pmuprof
