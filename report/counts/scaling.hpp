// From what a counter saw to what it would have counted all the time.
#pragma once

#include <span>

#include "core/count/anchor_scaling.hpp"
#include "core/count/reading.hpp"
#include "report/counts/stat_result.hpp"

namespace pmuprof {

/// `reading` as a count in units of `scale`. A scaled one gets an interval if `slices`, the parts
/// that it is the sum of, show enough of how its rate varied. It is scaled by time unless
/// `anchored` is given.
Count scale_reading(const Reading& reading, double scale, std::span<const Reading> slices = {},
                    const AnchorEstimate* anchored = nullptr);

}  // namespace pmuprof
