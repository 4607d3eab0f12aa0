#pragma once

#include <linux/perf_event.h>

#include <string>

namespace pmuprof {

/// What an event is usually called, such as "cycles:u", for files that do not say.
std::string usual_event_name(const perf_event_attr& attr);

/// The end of that name: ":u", ":ppp" and so on, or nothing.
std::string usual_modifiers(const perf_event_attr& attr);

}  // namespace pmuprof
