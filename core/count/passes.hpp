// Sets of groups that can count at the same time.
#pragma once

#include <span>

#include "core/count/count_plan.hpp"
#include "core/event/catalog.hpp"

namespace pmuprof {

/// Whether all of `groups` can be on their PMUs at once.
bool fit_together(const EventTrial& trial, std::span<const CountGroup> groups);

/// Fills `plan.passes` with sets that fit, each with the same control event, by which the passes
/// are compared: user instructions if there is room for them beside every group, and otherwise page
/// faults.
void divide_into_passes(const EventCatalog& catalog, EventTrial& trial,
                        std::span<const CountGroup> groups, CountPlan& plan);

}  // namespace pmuprof
