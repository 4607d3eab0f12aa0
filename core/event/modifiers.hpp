// The letters after an event or a group, as in cycles:upp.
#pragma once

#include <string>
#include <string_view>

#include "core/event/event.hpp"

namespace pmuprof {

/// Whether `text` is nothing but modifier letters.
bool are_modifiers(std::string_view text);
/// Throws EventTypo at the first letter that is wrong.
void check_modifiers(std::string_view letters);

/// `name` with those of `letters` that it does not end in yet.
std::string with_modifiers(std::string name, std::string_view letters);

/// Applies an event's own letters and its group's to the last event of `group`.
void apply_modifiers(std::string_view own, std::string_view of_group, EventGroup& group);

}  // namespace pmuprof
