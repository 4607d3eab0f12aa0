// A view as a flame graph: a page to explore, or a picture.
#pragma once

#include <optional>
#include <string>

#include "report/profile/build/time_slices.hpp"
#include "report/profile/query/view.hpp"
#include "report/web/source_excerpts.hpp"

namespace pmuprof {

struct PageOptions {
  /// Whether inlined calls get boxes. Their lines count either way, if the profile has them.
  bool shows_inlined = true;
  std::optional<SourceExcerpts> source;  ///< Without it, the page has no text of any source file.
};

/// One file that needs nothing else. `slices` were loaded with the view's profile; if they are
/// empty, the page has no timeline.
std::string render_html(const View& view, const TimeSlices& slices,
                        const PageOptions& options = {});

std::string render_svg(const View& view);

}  // namespace pmuprof
