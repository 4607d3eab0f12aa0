#pragma once

#include <linux/perf_event.h>

#include <string>

namespace pmuprof {

/// What an event is usually called, such as "cycles:u", for files that do not say.
std::string usual_event_name(const perf_event_attr& attr);

}  // namespace pmuprof
