#pragma once

#include <cstdint>
#include <string_view>

#include "core/sys/kernel.hpp"

namespace pmuprof {

/// What a recording can do with an event, from the least to the most.
enum class EventSupport : std::uint8_t { kUnknown, kNone, kReadByTimer, kSamplesItself };

/// For the event of that name on this machine, found by trying it.
EventSupport probe_event_support(Kernel& kernel, std::string_view name);

}  // namespace pmuprof
