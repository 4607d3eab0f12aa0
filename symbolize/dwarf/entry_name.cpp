#include "symbolize/dwarf/entry_name.hpp"

#include <dwarf.h>

#include <string_view>

#include "symbolize/base/demangle.hpp"

namespace pmuprof {
namespace {

std::string_view text_in(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  const char* const text = dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
  return text != nullptr ? text : "";
}

/// Moves `scope` to its child that is, or holds, the entry at `offset`.
bool step_towards(Dwarf_Die& scope, Dwarf_Off offset) {
  Dwarf_Die child;
  if (dwarf_child(&scope, &child) != 0) return false;
  for (Dwarf_Die next; dwarf_siblingof(&child, &next) == 0 && dwarf_dieoffset(&next) <= offset;) {
    child = next;
  }
  scope = child;
  return true;
}

std::string scope_prefix(Dwarf_Die& scope, bool of_call_operator) {
  const std::string name(text_in(scope, DW_AT_name));
  switch (dwarf_tag(&scope)) {
    case DW_TAG_namespace:
      return (name.empty() ? "(anonymous namespace)" : name) + "::";
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
      if (name.empty()) return of_call_operator ? "{lambda}::" : "{unnamed type}::";
      return name + "::";
    case DW_TAG_subprogram:
      return name.empty() ? "" : name + "::";
    default:
      return {};
  }
}

}  // namespace

Dwarf_Die declaration_of(Dwarf_Die function) {
  constexpr int kMostLinks = 8;
  for (int links = 0; links < kMostLinks; ++links) {
    Dwarf_Attribute link;
    Dwarf_Die target;
    if ((dwarf_attr(&function, DW_AT_abstract_origin, &link) == nullptr &&
         dwarf_attr(&function, DW_AT_specification, &link) == nullptr) ||
        dwarf_formref_die(&link, &target) == nullptr) {
      break;
    }
    function = target;
  }
  return function;
}

std::string function_name_of(Dwarf_Die function) {
  std::string_view symbol = text_in(function, DW_AT_linkage_name);
  if (symbol.empty()) symbol = text_in(function, DW_AT_MIPS_linkage_name);
  if (std::string name = demangle(symbol, NameDetail::kName); name != symbol) return name;

  // GCC gives no symbol to a function that other units cannot call.
  const std::string_view own_name = text_in(function, DW_AT_name);
  Dwarf_Die declaration = declaration_of(function);
  const Dwarf_Off offset = dwarf_dieoffset(&declaration);
  std::string name;
  Dwarf_Die scope;
  if (own_name.empty() || dwarf_diecu(&declaration, &scope, nullptr, nullptr) == nullptr) {
    return std::string(own_name);
  }
  while (step_towards(scope, offset) && dwarf_dieoffset(&scope) < offset) {
    name += scope_prefix(scope, own_name.starts_with("operator()"));
  }
  return name.append(own_name);
}

}  // namespace pmuprof
