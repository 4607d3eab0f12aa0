#include "symbolize/elf/frame_ranges.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <unordered_map>
#include <utility>

namespace pmuprof {
namespace {

constexpr std::uint8_t kPointerFormat = 0x0f;

/// Reads the encoded pointers of an entry. libdw splits the section into entries, but stops there.
class PointerReader {
 public:
  PointerReader(const std::uint8_t* start, const std::uint8_t* end, bool wide)
      : rest_(std::as_bytes(std::span(start, end))), wide_(wide) {}

  /// Nothing at the end of the data, or for a format that no linker uses for code addresses.
  std::optional<std::uint64_t> read(std::uint8_t encoding) {
    switch (encoding & kPointerFormat) {
      case DW_EH_PE_absptr:
        return wide_ ? take<std::uint64_t>() : take<std::uint32_t>();
      case DW_EH_PE_udata4:
        return take<std::uint32_t>();
      case DW_EH_PE_sdata4:
        return take<std::int32_t>();
      case DW_EH_PE_udata8:
      case DW_EH_PE_sdata8:
        return take<std::uint64_t>();
      default:
        return std::nullopt;
    }
  }

  std::uint8_t read_encoding() {
    return static_cast<std::uint8_t>(take<std::uint8_t>().value_or(DW_EH_PE_omit));
  }

 private:
  template <typename T>
  std::optional<std::uint64_t> take() {
    if (rest_.size() < sizeof(T)) return std::nullopt;
    const T value = load<T>(rest_.data());
    rest_ = rest_.subspan(sizeof(T));
    return static_cast<std::uint64_t>(value);
  }

  Bytes rest_;
  bool wide_;
};

/// How the entries that share `cie` write their addresses.
std::uint8_t address_encoding(const Dwarf_CIE& cie, bool wide) {
  PointerReader reader(cie.augmentation_data, cie.augmentation_data + cie.augmentation_data_size,
                       wide);
  for (const char letter : std::string_view(cie.augmentation)) {
    if (letter == 'R') return reader.read_encoding();
    if (letter == 'L') reader.read_encoding();
    if (letter == 'P' && !reader.read(reader.read_encoding())) return DW_EH_PE_omit;
  }
  return DW_EH_PE_absptr;
}

/// `own_address` is where the entry's first pointer is loaded.
std::optional<Symbol> range_of_entry(const Dwarf_FDE& fde, std::uint64_t own_address,
                                     std::uint8_t encoding, bool wide) {
  PointerReader reader(fde.start, fde.end, wide);
  const std::optional<std::uint64_t> start = reader.read(encoding);
  const std::optional<std::uint64_t> size = reader.read(encoding);
  const int base = encoding & ~kPointerFormat;
  if (!start || !size || (base != DW_EH_PE_absptr && base != DW_EH_PE_pcrel)) return std::nullopt;
  return Symbol{.start = *start + (base == DW_EH_PE_pcrel ? own_address : 0), .size = *size};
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
