// What people are shown for code.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/process/module.hpp"

namespace pmuprof {

/// As perf names them, so that `--dsos` takes the same words. Empty for the unknown module.
std::string short_module_name(const Module& module);
/// What stands for a function without a name, or without a `start` for any code in `dso`.
std::string unnamed_label(const std::string& dso, std::optional<std::uint64_t> start);

/// Where in the source an instruction comes from.
struct SourceLabel {
  std::string line;                  ///< "parse.c:120"; empty if unknown.
  std::vector<std::string> inlined;  ///< The inlined functions that it is in, the innermost first.

  /// "parse.c:120 in peek (inlined)"
  [[nodiscard]] std::string text() const {
    return line.empty() || inlined.empty() ? line : line + " in " + inlined.front() + " (inlined)";
  }
};

}  // namespace pmuprof
