// Opening an event only to see whether it opens.
#pragma once

#include <optional>
#include <span>

#include "core/event/event.hpp"
#include "core/sys/kernel.hpp"

namespace pmuprof {

/// Kernel::open_event, tried again without guests if need be. A host that lends its PMU to a
/// virtual machine refuses any event that would count there. `attr` is left as it was opened.
OpenResult open_on_host(Kernel& kernel, perf_event_attr& attr, const EventScope& scope,
                        EventHandle* leader);

/// Whether a counter that ran and read 0 must be one that a hypervisor filters out. `from_exec`
/// says that it followed a command from its start.
bool is_stuck_at_zero(const perf_event_attr& attr, std::uint64_t count, Nanos enabled,
                      Nanos running, bool from_exec);
inline constexpr std::string_view kStuckAtZero =
    "ran and stayed at 0, so a hypervisor or the firmware filters it out";

/// The errno from opening `attr` alone and disabled, or 0.
int probe_error(Kernel& kernel, perf_event_attr attr, const EventScope& scope);

/// The period that asks least of `event`: 0, but IBS cannot count without sampling.
std::uint64_t plainest_period(const Event& event);

/// The calling thread, or a CPU for an event that cannot follow a thread.
EventScope probe_scope(const Event& event);

/// Where the calling thread can run to try a PMU that covers `cpus` (empty for all). Nothing if it
/// is confined to other CPUs, as in a container that has one type of core.
std::optional<Cpu> probe_cpu(const SystemFiles& files, std::span<const Cpu> cpus);

struct Probe {
  Event event;  ///< As it was last tried.
  int error = 0;
  bool fell_back = false;  ///< It was tried in user code alone, as the kernel may not be watched.

  [[nodiscard]] bool opened() const { return error == 0; }
};

/// Tries `event` in its probe_scope, and again in user code alone if permission is lacking.
Probe probe_event(Kernel& kernel, Event event);

}  // namespace pmuprof
