// Trials of the CPU's counters and of what is built on them.
#pragma once

#include "core/event/catalog.hpp"
#include "core/probe/capabilities.hpp"

namespace pmuprof {

bool is_intel(const SystemFiles& files);

/// Whether `event` delivers a sample every `period` of its counts; nothing if no ring can be
/// mapped.
std::optional<bool> delivers_samples(Kernel& kernel, Event event, std::uint64_t period);

/// These need a core PMU.
Finding probe_counters(Kernel& kernel, const EventCatalog& catalog);
Finding probe_overflow_interrupts(Kernel& kernel, const EventCatalog& catalog);
Finding probe_precise_sampling(Kernel& kernel, const EventCatalog& catalog);
Finding probe_branch_stacks(Kernel& kernel, const EventCatalog& catalog);
Finding probe_branch_trace(Kernel& kernel, const EventCatalog& catalog);
Finding probe_memory_sampling(Kernel& kernel, const EventCatalog& catalog);

}  // namespace pmuprof
