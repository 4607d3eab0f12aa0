#include "symbolize/dwarf/code_entries.hpp"

#include <dwarf.h>

#include <optional>
#include <utility>

#include "core/base/interner.hpp"
#include "symbolize/dwarf/dwarf_cursor.hpp"

namespace pmuprof {
namespace {

struct UnitFormat {
  Dwarf_Half version = 0;
  std::uint8_t address_size = 0;
  std::uint8_t offset_size = 0;
};

/// Nothing if it differs from one value to the next.
std::optional<std::uint64_t> size_of_form(std::uint64_t form, UnitFormat format) {
  switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
      return 0;
    case DW_FORM_flag:
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
      return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
      return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
      return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
      return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8:
      return 8;
    case DW_FORM_data16:
      return 16;
    case DW_FORM_addr:
      return format.address_size;
    case DW_FORM_ref_addr:
      return format.version == 2 ? format.address_size : format.offset_size;
    case DW_FORM_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_line_strp:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
      return format.offset_size;
    default:
      return std::nullopt;
  }
}

void skip_value(DwarfCursor& in, std::uint64_t form, UnitFormat format) {
  if (form == DW_FORM_indirect) form = in.uleb();
  switch (form) {
    case DW_FORM_string:
      in.terminated_text();
      return;
    case DW_FORM_sdata:
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
      in.uleb();
      return;
    case DW_FORM_block:
    case DW_FORM_exprloc:
      in.skip(in.uleb());
      return;
    case DW_FORM_block1:
      in.skip(in.number(1));
      return;
    case DW_FORM_block2:
    case DW_FORM_block4:
      in.skip(in.number(form == DW_FORM_block2 ? 2 : 4));
      return;
    default:
      // An unknown form fails the cursor.
      in.skip(size_of_form(form, format).value_or(UINT64_MAX));
  }
}

/// What the entries of one abbreviation have in common.
struct EntryLayout {
  struct VariableValue {
    std::uint64_t bytes_before = 0;
    unsigned form = 0;
  };

  int tag = DW_TAG_invalid;
  bool has_children = false;
  bool has_addresses = false;
  std::vector<VariableValue> values;
  std::uint64_t bytes_after = 0;
};

EntryLayout layout_of(Dwarf* dwarf, Dwarf_Off offset, UnitFormat format) {
  Dwarf_Die entry;
  if (dwarf_offdie(dwarf, offset, &entry) == nullptr || dwarf_tag(&entry) == DW_TAG_invalid)
    return {};
  EntryLayout layout{.tag = dwarf_tag(&entry), .has_children = dwarf_haschildren(&entry) > 0};
  unsigned name = 0;
  unsigned form = 0;
  for (std::size_t i = 0; dwarf_getabbrevattr(entry.abbrev, i, &name, &form, nullptr) == 0; ++i) {
    layout.has_addresses = layout.has_addresses || name == DW_AT_low_pc || name == DW_AT_ranges;
    if (const std::optional<std::uint64_t> size = size_of_form(form, format)) {
      layout.bytes_after += *size;
    } else {
      layout.values.push_back({std::exchange(layout.bytes_after, 0), form});
    }
  }
  return layout;
}

/// From the root to the end of its unit; empty if the section is cut short.
Bytes entries_of_unit(Dwarf* dwarf, Dwarf_Die& root) {
  const Dwarf_Off first = dwarf_dieoffset(&root);
  Dwarf_Off end = 0;
  Dwarf_Die last_byte;
  if (dwarf_next_unit(dwarf, first - dwarf_cuoffset(&root), &end, nullptr, nullptr, nullptr,
                      nullptr, nullptr, nullptr, nullptr) != 0 ||
      end <= first || dwarf_offdie(dwarf, end - 1, &last_byte) == nullptr)
    return {};
  return {static_cast<const std::byte*>(root.addr), end - first};
}

/// The function and the call that an entry lies in.
struct Nesting {
  std::size_t function = DwarfCall::kNone;
  std::size_t call = DwarfCall::kNone;
};

/// Returns what its children lie in.
Nesting note_entry(std::vector<DwarfFunction>& functions, const EntryLayout& layout,
                   Dwarf_Off offset, Nesting outer) {
  if (layout.tag == DW_TAG_subprogram) {
    if (!layout.has_addresses) return {};
    functions.push_back({.offset = offset});
    return {.function = functions.size() - 1};
  }
  if (layout.tag != DW_TAG_inlined_subroutine || outer.function == DwarfCall::kNone) return outer;
  std::vector<DwarfCall>& calls = functions[outer.function].calls;
  calls.push_back({offset, outer.call});
  return {outer.function, calls.size() - 1};
}

}  // namespace

std::vector<DwarfFunction> list_function_entries(Dwarf_Die root, ByteOrder order) {
  UnitFormat format;
  if (dwarf_cu_info(root.cu, &format.version, nullptr, nullptr, nullptr, nullptr,
                    &format.address_size, &format.offset_size) != 0)
    return {};
  Dwarf* const dwarf = dwarf_cu_getdwarf(root.cu);
  DwarfCursor in(entries_of_unit(dwarf, root), order);
  const Dwarf_Off end = dwarf_dieoffset(&root) + in.remaining();

  std::vector<DwarfFunction> functions;
  Interner<std::uint64_t, std::uint32_t> codes;
  std::vector<EntryLayout> layouts;
  std::vector<Nesting> open(1);
  while (in.remaining() > 0 && !open.empty()) {
    const Dwarf_Off offset = end - in.remaining();
    const std::uint64_t code = in.uleb();
    if (code == 0) {
      open.pop_back();
      continue;
    }
    const auto [index, is_new] = codes.intern(code);
    if (is_new) layouts.push_back(layout_of(dwarf, offset, format));
    const EntryLayout& layout = layouts[index];
    for (const auto& [bytes_before, form] : layout.values) {
      in.skip(bytes_before);
      skip_value(in, form, format);
    }
    in.skip(layout.bytes_after);
    if (layout.tag == DW_TAG_invalid || !in.ok()) break;
    const Nesting inner = note_entry(functions, layout, offset, open.back());
    if (layout.has_children) open.push_back(inner);
  }
  return functions;
}

}  // namespace pmuprof
