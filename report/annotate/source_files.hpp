#pragma once

#include <map>
#include <optional>
#include <string>

#include "symbolize/symbolizer.hpp"

namespace pmuprof {

/// The text of source files, each read once.
class SourceFiles {
 public:
  explicit SourceFiles(Symbolizer& symbolizer) : symbolizer_(&symbolizer) {}

  /// `module` is the symbolizer's, and it has named `file` for an address in it.
  std::optional<std::string> line(ModuleId module, const std::string& file, std::uint32_t number);
  /// One for all files that are missing, and one for all that may have changed.
  [[nodiscard]] Warnings warnings() const;

 private:
  Symbolizer* symbolizer_;
  std::map<std::string, SourceText> texts_;
};

}  // namespace pmuprof
