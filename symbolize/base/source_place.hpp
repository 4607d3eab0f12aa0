#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace pmuprof {

/// A line of source. Its text lives as long as the symbolizer that gave it.
struct SourceLine {
  std::string_view file;     ///< The whole path, as the compiler saw it.
  std::uint32_t number = 0;  ///< 0 when unknown.

  explicit operator bool() const { return number != 0; }
  bool operator==(const SourceLine&) const = default;
};

/// A call whose callee the compiler copied into the caller.
struct InlinedCall {
  std::string_view callee;  ///< Demangled, without parameters.
  SourceLine called_from;
};

/// The calls that an instruction is part of, the innermost first. The last one was made by the
/// real function.
using InlinedCalls = std::vector<InlinedCall>;

}  // namespace pmuprof
