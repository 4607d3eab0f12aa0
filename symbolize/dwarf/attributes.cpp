#include "symbolize/dwarf/attributes.hpp"

#include <dwarf.h>

namespace pmuprof {
namespace {

constexpr int kMostLinks = 8;

/// Moves `function` to the entry that it completes or is a copy of.
bool follow_origin(Dwarf_Die& function) {
  Dwarf_Attribute link;
  if (dwarf_attr(&function, DW_AT_abstract_origin, &link) == nullptr &&
      dwarf_attr(&function, DW_AT_specification, &link) == nullptr) {
    return false;
  }
  // libdw would look for these in the file itself, and not in its supplement.
  if (link.form == DW_FORM_ref_sup4 || link.form == DW_FORM_ref_sup8) {
    if (header_of(link.cu).offset_size != (link.form == DW_FORM_ref_sup4 ? 4 : 8)) return false;
    link.form = DW_FORM_GNU_ref_alt;
  }
  Dwarf_Die target;
  if (dwarf_formref_die(&link, &target) == nullptr) return false;
  function = target;
  return true;
}

}  // namespace

UnitHeader header_of(Dwarf_CU* unit) {
  UnitHeader header;
  dwarf_cu_info(unit, &header.version, nullptr, nullptr, nullptr, &header.id, &header.address_size,
                &header.offset_size);
  return header;
}

std::optional<std::uint64_t> number_in(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute;
  if (dwarf_attr(&entry, name, &attribute) == nullptr) return std::nullopt;
  // libdw would check an offset against a section that it has not been given.
  attribute.code = 0;
  if (attribute.form == DW_FORM_sec_offset)
    attribute.form = header_of(entry.cu).offset_size == 8 ? DW_FORM_data8 : DW_FORM_data4;
  Dwarf_Word number = 0;
  if (dwarf_formudata(&attribute, &number) != 0) return std::nullopt;
  return number;
}

std::string_view text_in(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute;
  const char* const text = dwarf_formstring(dwarf_attr(&entry, name, &attribute));
  return text != nullptr ? text : "";
}

Dwarf_Die declaration_of(Dwarf_Die function) {
  for (int links = 0; links < kMostLinks; ++links) {
    if (!follow_origin(function)) break;
  }
  return function;
}

Dwarf_Die holder_of(Dwarf_Die function, unsigned name) {
  for (int links = 0; links < kMostLinks; ++links) {
    if (dwarf_hasattr(&function, name) != 0 || !follow_origin(function)) break;
  }
  return function;
}

}  // namespace pmuprof
