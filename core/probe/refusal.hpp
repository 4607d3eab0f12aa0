// Why the kernel said no, and what to do about it.
#pragma once

#include <linux/perf_event.h>

#include <optional>

#include "core/base/error.hpp"
#include "core/event/event.hpp"
#include "core/sys/kernel.hpp"

namespace pmuprof {

/// The real cause of a failed perf_event_open, and the command that fixes it. One errno covers many
/// causes, so this may try variants of the event, which it closes again.
Error explain_refusal(Kernel& kernel, const Event& event, const perf_event_attr& as_opened,
                      const EventScope& scope, int error);

/// Why `event` does not open alone in `scope`; nothing if it does.
std::optional<Error> try_open(Kernel& kernel, const Event& event, const EventScope& scope);

/// Why not even the plainest event opens on the calling thread; nothing if it does.
std::optional<Error> explain_total_refusal(Kernel& kernel);

/// For a machine that has no core PMU.
Error explain_missing_counters(const SystemFiles& files);

/// For when not even the smallest ring buffer can be mapped.
Error explain_ring_refusal(const SystemFiles& files);

}  // namespace pmuprof
