#include "symbolize/dwarf/range_reader.hpp"

#include <dwarf.h>

namespace pmuprof {
namespace {

CodeRange range_from(std::uint64_t start, std::uint64_t size) {
  return {ElfAddress{start}, ElfAddress{start + size}};
}

}  // namespace

RangeReader::Sections::Sections(DebugSections& file)
    : order(file.order()),
      addresses(file.get("addr")),
      ranges(file.get("ranges")),
      range_lists(file.get("rnglists")) {}

RangeReader::RangeReader(const Sections& sections, Dwarf_Die root)
    : sections_(sections),
      header_(header_of(root.cu)),
      first_address_(number_in(root, DW_AT_addr_base)
                         .value_or(number_in(root, DW_AT_GNU_addr_base).value_or(0))),
      list_table_(number_in(root, DW_AT_rnglists_base).value_or(0)),
      base_(address_in(root, DW_AT_low_pc).value_or(0)) {}

RangeReader RangeReader::for_split_half(Dwarf_Die root, Bytes range_lists) const {
  RangeReader reader = *this;
  reader.sections_.range_lists = range_lists;
  reader.list_table_ = header_.offset_size == 8 ? 20 : 12;  // The size of the section's header.
  reader.first_pair_ = number_in(root, DW_AT_GNU_ranges_base).value_or(0);
  return reader;
}

std::vector<CodeRange> RangeReader::ranges_of(Dwarf_Die entry) const {
  if (dwarf_hasattr(&entry, DW_AT_high_pc) != 0) {
    const std::optional<std::uint64_t> start = address_in(entry, DW_AT_low_pc);
    if (!start) return {};
    const std::optional<std::uint64_t> end = address_in(entry, DW_AT_high_pc);
    return {range_from(*start, end ? *end - *start : number_in(entry, DW_AT_high_pc).value_or(0))};
  }
  if (dwarf_hasattr(&entry, DW_AT_ranges) == 0) return {};
  Dwarf_Attribute attribute;
  const std::optional<std::uint64_t> place = number_in(entry, DW_AT_ranges);
  if (!place || dwarf_attr(&entry, DW_AT_ranges, &attribute) == nullptr) return {};
  if (header_.version < 5) return read_pairs(first_pair_ + *place);
  if (attribute.form != DW_FORM_rnglistx) return read_list(*place);
  DwarfCursor table(sections_.range_lists, sections_.order,
                    list_table_ + (*place * header_.offset_size));
  const std::uint64_t offset = table.number(header_.offset_size);
  return table.ok() ? read_list(list_table_ + offset) : std::vector<CodeRange>();
}

std::optional<std::uint64_t> RangeReader::address_in(Dwarf_Die entry, unsigned name) const {
  Dwarf_Attribute attribute;
  if (dwarf_attr(&entry, name, &attribute) == nullptr) return std::nullopt;
  const unsigned form = attribute.form;
  if (form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
      (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4)) {
    return address_at(number_in(entry, name).value_or(sections_.addresses.size()));
  }
  Dwarf_Addr address = 0;
  if (form != DW_FORM_addr || dwarf_formaddr(&attribute, &address) != 0) return std::nullopt;
  return address;
}

/// 0, as for dropped code, if there is none.
std::uint64_t RangeReader::address_at(std::uint64_t index) const {
  const std::uint64_t offset = first_address_ + (index * header_.address_size);
  return DwarfCursor(sections_.addresses, sections_.order, offset).number(header_.address_size);
}

std::vector<CodeRange> RangeReader::read_pairs(std::uint64_t offset) const {
  const std::uint64_t base_mark = header_.address_size == 4 ? UINT32_MAX : UINT64_MAX;
  DwarfCursor in(sections_.ranges, sections_.order, offset);
  std::vector<CodeRange> ranges;
  for (std::uint64_t base = base_;;) {
    const std::uint64_t start = in.number(header_.address_size);
    const std::uint64_t end = in.number(header_.address_size);
    if (!in.ok() || (start == 0 && end == 0)) return ranges;
    if (start == base_mark) {
      base = end;
    } else {
      ranges.push_back(range_from(base + start, end - start));
    }
  }
}

std::vector<CodeRange> RangeReader::read_list(std::uint64_t offset) const {
  DwarfCursor in(sections_.range_lists, sections_.order, offset);
  std::vector<CodeRange> ranges;
  std::uint64_t base = base_;
  bool is_base_dropped = false;
  while (true) {
    const std::uint8_t kind = in.u8();
    const bool is_indexed = kind >= DW_RLE_base_addressx && kind <= DW_RLE_startx_length;
    const auto read_address = [&] {
      return is_indexed ? address_at(in.uleb()) : in.number(header_.address_size);
    };
    std::uint64_t start = 0;
    std::uint64_t size = 0;
    switch (kind) {
      case DW_RLE_base_addressx:
      case DW_RLE_base_address:
        base = read_address();
        is_base_dropped = range_from(base, 2).is_dropped();
        continue;
      case DW_RLE_startx_endx:
      case DW_RLE_start_end:
        start = read_address();
        size = read_address() - start;
        break;
      case DW_RLE_startx_length:
      case DW_RLE_start_length:
        start = read_address();
        size = in.uleb();
        break;
      case DW_RLE_offset_pair:
        start = in.uleb();
        size = in.uleb() - start;
        start = is_base_dropped ? 0 : base + start;
        break;
      default:
        return ranges;
    }
    if (in.ok()) ranges.push_back(range_from(start, size));
  }
}

}  // namespace pmuprof
