#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/base/interner.hpp"
#include "report/web/page_paths.hpp"
#include "report/web/source_excerpts.hpp"

namespace pmuprof {

/// Numbers the source lines that the page needs, and the tree of steps that stacks take through
/// them. Step 0 is the root.
class PageLines {
 public:
  PageLines(const Profile& profile, PagePaths& paths) : profile_(&profile), paths_(&paths) {}

  /// The innermost step of a cell that has its path.
  std::uint32_t step_of(const Cell& cell);

  void write_to(Json& page, const std::optional<SourceExcerpts>& source) const;

 private:
  const Profile* profile_;
  PagePaths* paths_;
  std::vector<CallStep> chain_;
  Interner<std::array<std::uint32_t, 3>, std::uint32_t> steps_;  ///< By parent, frame and LineId.
};

}  // namespace pmuprof
