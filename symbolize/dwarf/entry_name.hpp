// Only the sources of this folder include this.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace pmuprof {

/// With its scopes and without its parameters, like a demangled symbol.
std::string function_name_of(Dwarf_Die function);

/// Whether an entry describes the function that a symbol names, from surely not to surely.
enum class Likeness : std::uint8_t {
  kOther,
  kOtherInstance,  ///< Of the same C++ template.
  kUnknown,        ///< The names differ, but one may be an alias or another spelling.
  kSimilar,        ///< They differ at most in how template arguments are spelled.
  kSame,
};

Likeness likeness_of(Dwarf_Die function, std::string_view symbol);

/// As C++ or Rust.
inline bool is_mangled(std::string_view symbol) {
  return symbol.starts_with("_Z") || symbol.starts_with("_R");
}

/// Whether `symbol` is the function's very own, or that of a part or a clone of it.
bool is_symbol_of(Dwarf_Die function, std::string_view symbol);

}  // namespace pmuprof
