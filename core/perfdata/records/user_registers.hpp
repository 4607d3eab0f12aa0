#pragma once

#include <optional>
#include <string_view>

#include "core/perfdata/records/sample.hpp"

namespace pmuprof {

/// Where the thread was in user code, if the sample's user registers include that.
std::optional<Address> user_instruction_pointer(std::string_view architecture,
                                                const perf_event_attr& attr, const Sample& sample);

}  // namespace pmuprof
