#pragma once

#include "core/sys/kernel.hpp"

namespace pmuprof {

/// perf_event_open on the real kernel.
OpenResult open_linux_event(const perf_event_attr& attr, const EventScope& scope,
                            const EventHandle* leader);

}  // namespace pmuprof
