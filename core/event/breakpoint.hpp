#pragma once

#include <string_view>

#include "core/event/event.hpp"

namespace pmuprof {

/// `text` is `mem:ADDRESS[/LENGTH][:ACCESS]`, without modifiers. Throws EventTypo.
Event parse_breakpoint(std::string_view text);

}  // namespace pmuprof
