#pragma once

#include <vector>

#include "core/count/count_options.hpp"
#include "core/event/catalog.hpp"

namespace pmuprof {

/// The groups that the options ask for, before any is tried. In the default set and those of `-d`,
/// the two sides of each metric are one weak group.
std::vector<EventGroup> wanted_events(const EventCatalog& catalog, const CountOptions& options);

/// Whether it is one of Intel's shares of `slots`, which open only in a group that `slots` leads.
bool is_topdown_share(const Event& event);

}  // namespace pmuprof
