// From a plan and the readings of its passes to a StatResult.
#pragma once

#include <vector>

#include "core/count/counting.hpp"
#include "report/counts/stat_result.hpp"

namespace pmuprof {

/// The events and the target, with nothing counted yet.
StatResult blank_result(const CountOptions& options, const CountPlan& plan);

/// The totals of an interval, or its part for each CPU or thread.
std::vector<PartCounts> interval_counts(const CountPlan& plan, const CountedSpan& interval);

/// Fills in the events of the pass with this index.
void add_pass_counts(const CountPlan& plan, std::size_t pass, const CountedRun& run,
                     StatResult& result);

/// Fills in duration_time, user_time and system_time from the times of `result`.
void add_run_times(StatResult& result);

}  // namespace pmuprof
