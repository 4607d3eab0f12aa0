// A view as a flame graph: a page to explore, or a picture.
#pragma once

#include <string>

#include "report/profile/build/time_slices.hpp"
#include "report/profile/query/view.hpp"

namespace pmuprof {

/// One file that needs nothing else. `slices` were loaded with the view's profile; if they are
/// empty, the page has no timeline.
std::string render_html(const View& view, const TimeSlices& slices);

std::string render_svg(const View& view);

}  // namespace pmuprof
