#include "symbolize/dwarf/entry_name.hpp"

#include <dwarf.h>

#include <string_view>

#include "symbolize/base/demangle.hpp"
#include "symbolize/dwarf/attributes.hpp"

namespace pmuprof {
namespace {

std::string_view inherited_text(Dwarf_Die entry, unsigned name) {
  return text_in(holder_of(entry, name), name);
}

std::string_view linkage_name_of(Dwarf_Die function) {
  const std::string_view symbol = inherited_text(function, DW_AT_linkage_name);
  return symbol.empty() ? inherited_text(function, DW_AT_MIPS_linkage_name) : symbol;
}

/// That of the "<" with which `name` starts; 0 if there is none.
std::size_t closing_bracket_in(std::string_view name) {
  int depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (name[at] == '<') ++depth;
    if (name[at] == '>' && --depth == 0) return at;
  }
  return 0;
}

/// Keeps the type in Rust's "<Type<T> as Trait>::method".
std::string template_name_of(std::string name) {
  if (const std::size_t end = name.starts_with('<') ? closing_bracket_in(name) : 0; end != 0)
    name.erase(end, 1).erase(0, 1);
  return without_template_arguments(name);
}

/// Not so operators, nor what lies in a lambda, a function or an unnamed type.
bool has_one_spelling(std::string_view name) {
  constexpr std::size_t kNowhere = std::string_view::npos;
  if (name.find("operator") != kNowhere || name.find('{') != kNowhere) return false;
  for (std::size_t at = name.find('('); at != kNowhere; at = name.find('(', at + 1)) {
    if (!name.substr(at).starts_with("(anonymous namespace)")) return false;
  }
  return true;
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
  const std::string name(inherited_text(scope, DW_AT_name));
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

std::string function_name_of(Dwarf_Die function) {
  const std::string_view symbol = linkage_name_of(function);
  if (std::string name = demangle(symbol, NameDetail::kName); name != symbol) return name;

  // GCC gives no symbol to a function that other units cannot call.
  const std::string_view own_name = inherited_text(function, DW_AT_name);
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

bool is_symbol_of(Dwarf_Die function, std::string_view symbol) {
  std::string_view own = linkage_name_of(function);
  if (own.empty()) own = inherited_text(function, DW_AT_name);
  return !own.empty() && symbol.starts_with(own) &&
         (symbol.size() == own.size() || symbol[own.size()] == '.');
}

Likeness likeness_of(Dwarf_Die function, std::string_view symbol) {
  if (is_symbol_of(function, symbol)) return Likeness::kSame;
  const std::string shown = demangle(symbol, NameDetail::kName);
  if (shown == symbol) return Likeness::kUnknown;
  const std::string name = function_name_of(function);
  if (name == shown) return Likeness::kSame;
  const std::string_view own = linkage_name_of(function);
  const bool are_spelled_alike =
      is_mangled(symbol) && is_mangled(own) && demangle(own, NameDetail::kName) == name;
  const std::string plain = template_name_of(name);
  const std::string plain_shown = template_name_of(shown);
  if (plain == plain_shown)
    return are_spelled_alike ? Likeness::kOtherInstance : Likeness::kSimilar;
  if (are_spelled_alike) return Likeness::kOther;
  // GCC gives a local C++ function no symbol, and with -g1 no scopes.
  Dwarf_Die holder = holder_of(function, DW_AT_external);
  const bool is_local = own.empty() && dwarf_hasattr(&holder, DW_AT_external) == 0;
  const bool is_other = is_local && is_mangled(symbol) && has_one_spelling(plain) &&
                        has_one_spelling(plain_shown) && !plain_shown.ends_with(plain);
  return is_other ? Likeness::kOther : Likeness::kUnknown;
}

}  // namespace pmuprof
