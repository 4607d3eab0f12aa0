#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/base/bytes.hpp"

namespace pmuprof {

/// "sched:sched_switch" and so on, by id, from a recording's tracing data up to any damage.
std::map<std::uint64_t, std::string> tracepoint_names(Bytes tracing_data);

}  // namespace pmuprof
