#pragma once

#include "core/plan/record_plan.hpp"
#include "core/probe/trial.hpp"

namespace pmuprof {

/// Where the groups do not all fit a PMU, adds a group that pins their anchor to a counter which
/// they cannot use, if there is one. See anchor_scaling.hpp.
void plan_anchors(Kernel& kernel, const EventTrial& trial, const Target& target, RecordPlan& plan);

}  // namespace pmuprof
