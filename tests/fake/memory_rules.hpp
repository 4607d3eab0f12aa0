// The part of perf_event_open that belongs to the drivers of PEBS load latency, IBS and SPE.
#pragma once

#include "tests/fake/open_rules.hpp"

namespace pmuprof::test {

OpenVerdict ibs_source(const PmuModel& pmu, const perf_event_attr& attr);
OpenVerdict spe_source(const PmuModel& pmu, const perf_event_attr& attr);

/// The errno for what depends on the event's target and group, or 0.
int check_memory_event(const Machine& machine, const OpenRequest& request,
                       const CountSource& source);

}  // namespace pmuprof::test
