#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <map>
#include <string>

#include "core/base/bytes.hpp"

namespace pmuprof {

/// What an event is usually called, such as "cycles:u", for files that do not say.
std::string usual_event_name(const perf_event_attr& attr);

/// The end of that name: ":u", ":ppp" and so on, or nothing.
std::string usual_modifiers(const perf_event_attr& attr);

/// "sched:sched_switch" and so on, by id, from a recording's tracing data up to any damage.
std::map<std::uint64_t, std::string> tracepoint_names(Bytes tracing_data);

}  // namespace pmuprof
