// The names that mean the same on every machine: hardware, cache and software events.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pmuprof {

struct GenericEvent {
  std::string name;
  perf_type_id type = PERF_TYPE_HARDWARE;
  std::uint64_t config = 0;
  std::string alias;  ///< A second name, or empty.
  std::string description;
  /// What Arm's PMUs call it in sysfs, or empty.
  std::string_view arm_name;
};

/// Hardware events, then cache events, then software events.
std::vector<GenericEvent> generic_events();

/// Ignores case, and knows every spelling of the cache events. The result's `name` is the spelling
/// that matched.
std::optional<GenericEvent> find_generic_event(std::string_view name);

/// "cycles" for "cpu-cycles", and so on; any other name as it is.
std::string_view usual_generic_name(std::string_view name);

/// The scheduler raises these, so in user code alone they would read a misleading 0.
bool is_scheduler_event(const perf_event_attr& attr);

}  // namespace pmuprof
