// Reads the name of a recorded event, which this machine need not have.
#pragma once

#include <string>
#include <string_view>

namespace pmuprof {

/// "cpu_core/cycles/u" is {"cpu_core", "cycles", "u"}. Aliases such as "faults" are resolved.
struct EventNameParts {
  std::string pmu;
  std::string base;
  std::string modifiers;
};

EventNameParts split_event_name(std::string_view name);

/// Whether this PMU may be that of just one type of core in a hybrid CPU.
bool names_core_type(std::string_view pmu);

}  // namespace pmuprof
