#pragma once

#include <string>
#include <vector>

#include "core/process/module.hpp"

namespace pmuprof {

class Symbolizer;

/// Where in the source an instruction comes from.
struct SourceLabel {
  std::string line;                  ///< "parse.c:120"; empty if unknown.
  std::vector<std::string> inlined;  ///< The inlined functions that it is in, the innermost first.

  /// "parse.c:120 in peek (inlined)"
  [[nodiscard]] std::string text() const;
};

/// `module` is the symbolizer's id.
SourceLabel source_label(Symbolizer& symbolizer, ModuleId module, FileOffset offset);

}  // namespace pmuprof
