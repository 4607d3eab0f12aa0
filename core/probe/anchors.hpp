#pragma once

#include "core/event/catalog.hpp"
#include "core/probe/trial.hpp"

namespace pmuprof {

/// The events that could be the anchor of these, which are of one core PMU, the best first.
/// See anchor_scaling.hpp.
std::vector<Event> possible_anchors(const EventCatalog& catalog, const EventTrial& trial,
                                    std::span<const Event> events);

bool counts_the_same(const Event& a, const Event& b);

}  // namespace pmuprof
