#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pmuprof {

/// Ends the name of a stub that jumps to a function in another file.
inline constexpr std::string_view kPltSuffix = "@plt";

enum class NameDetail : std::uint8_t {
  kName,       ///< With scopes and template arguments.
  kSignature,  ///< Also with C++ parameters and clone suffixes, or Rust's hashes.
};

/// A C++ or Rust symbol as its source spells it. Any other is returned as it is.
std::string demangle(std::string_view symbol, NameDetail detail);

/// "std::vector::at", from "std::vector<int>::at[abi:cxx11]".
std::string without_template_arguments(std::string_view name);

}  // namespace pmuprof
