#pragma once

#include <span>

#include "report/counts/stat_result.hpp"

namespace pmuprof {

/// The means of `runs`, which are at least one and count the same events. Each interval covers the
/// spread from run to run as well.
StatResult combine_runs(std::span<const StatResult> runs);

}  // namespace pmuprof
