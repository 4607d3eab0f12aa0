#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pmuprof {

/// Ends the name of a stub that jumps to a function in another file.
inline constexpr std::string_view kPltSuffix = "@plt";

enum class NameDetail : std::uint8_t {
  kName,       ///< With scopes and template arguments.
  kSignature,  ///< Also with parameters and clone suffixes, Rust's hashes or OCaml's stamps.
};

/// A C++, Rust, D or OCaml symbol as its source spells it. Any other is returned as it is.
std::string demangle(std::string_view symbol, NameDetail detail);

/// "pack.proc", from "pack__proc__2". A C name may look the same, so only the caller can know that
/// it is Ada's.
std::string demangle_ada(std::string_view symbol);

/// "std::vector::at", from "std::vector<int>::at[abi:cxx11]".
std::string without_template_arguments(std::string_view name);

}  // namespace pmuprof
