// Saved counts as the first side of a comparison.
#pragma once

#include <string>

#include "report/counts/stat_result.hpp"

namespace pmuprof {

/// The runs saved in `path`, with their events in the order of `planned`, which is what is about to
/// be counted. Throws Error if they measured something else; lesser doubts are its warnings.
StatResult load_baseline(const std::string& path, const StatResult& planned);

}  // namespace pmuprof
