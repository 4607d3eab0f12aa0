// The parts of source files that a page holds.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "report/profile/query/view.hpp"
#include "symbolize/symbolizer.hpp"

namespace pmuprof {

struct SourceExcerpts {
  /// By path and line number. The text is UTF-8, and has no control character but tabs.
  std::map<std::string, std::map<std::uint32_t, std::string>> files;
  Warnings warnings;
};

/// The lines that the view's stacks pass through, and a few around each.
SourceExcerpts read_source_excerpts(const View& view, Symbolizer& symbolizer);

}  // namespace pmuprof
