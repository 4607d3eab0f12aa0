#pragma once

#include <vector>

#include "report/profile/query/view.hpp"

namespace pmuprof {

/// By SiteId, the samples that have it on their stack, each once however often it is there.
std::vector<EventTally> inclusive_by_site(const View& view);
/// The same by FrameId, of the sites that the filters name.
std::vector<EventTally> inclusive_by_function(const View& view);

}  // namespace pmuprof
