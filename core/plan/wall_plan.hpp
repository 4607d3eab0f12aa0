// The events behind record --wall.
#pragma once

#include "core/plan/record_plan.hpp"

namespace pmuprof {

/// Adds the events that the file gets, and the samples of context switches that help to make them.
void plan_wall_time(Kernel& kernel, const RecordOptions& options, const Target& target,
                    EventTrial& trial, RecordPlan& plan);

}  // namespace pmuprof
