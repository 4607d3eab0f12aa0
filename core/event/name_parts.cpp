#include "core/event/name_parts.hpp"

#include <utility>

#include "core/base/text.hpp"
#include "core/event/generic.hpp"

namespace pmuprof {

EventNameParts split_event_name(std::string_view name) {
  constexpr std::string_view kModifierLetters = "ukhIGHpPSDWeb";
  EventNameParts parts;
  name = trim(name);
  if (const std::size_t open = name.find('/'), close = name.rfind('/'); open != close) {
    parts.pmu = name.substr(0, open);
    parts.modifiers = name.substr(close + 1);
    std::erase(parts.modifiers, ':');
    name = name.substr(open + 1, close - open - 1);
    // Both "cycles/period=9/" and "cpu/cycles,period=9/" are cycles.
    if (name.starts_with("period=") || name.starts_with("freq=")) {
      parts.base = usual_generic_name(std::exchange(parts.pmu, {}));
      return parts;
    }
    if (name.find(',') < name.find('=')) name = name.substr(0, name.find(','));
  }
  if (const std::size_t colon = name.rfind(':');
      colon != std::string_view::npos &&
      name.find_first_not_of(kModifierLetters, colon + 1) == std::string_view::npos) {
    parts.modifiers += name.substr(colon + 1);
    name = name.substr(0, colon);
  }
  parts.base = usual_generic_name(name);
  return parts;
}

bool names_core_type(std::string_view pmu) {
  return pmu.starts_with("cpu_") || pmu.starts_with("armv") || pmu.starts_with("apple_");
}

}  // namespace pmuprof
