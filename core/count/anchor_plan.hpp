#pragma once

#include "core/count/count_plan.hpp"
#include "core/event/catalog.hpp"
#include "core/probe/trial.hpp"

namespace pmuprof {

/// Gives the groups that the kernel will rotate an anchor, where that costs them little.
///
/// The kernel swaps one group at each rotation, which leaves a lone event off the PMU for long. So
/// they are packed into groups that each fill the PMU and each count the anchor. If only a few
/// events are too many, they stay as they are, and the anchor is pinned to a counter that they
/// cannot use.
void add_anchors(const EventCatalog& catalog, const EventTrial& trial, CountPlan& plan);

}  // namespace pmuprof
