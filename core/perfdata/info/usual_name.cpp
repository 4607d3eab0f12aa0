#include "core/perfdata/info/usual_name.hpp"

#include <fmt/core.h>

#include "core/event/generic.hpp"

namespace pmuprof {
namespace {

std::string unmodified_event_name(const perf_event_attr& attr) {
  // On hybrid CPUs the upper half of a generic event's config names the core type.
  const std::uint64_t config = attr.config;
  for (const GenericEvent& event : generic_events()) {
    if (event.type == attr.type && event.config == (config & UINT32_MAX)) return event.name;
  }
  switch (attr.type) {
    case PERF_TYPE_RAW:
      return fmt::format("r{:x}", config);
    case PERF_TYPE_TRACEPOINT:
      return fmt::format("tracepoint-{}", config);
    case PERF_TYPE_BREAKPOINT:
      return fmt::format("mem:{:#x}", std::uint64_t{attr.bp_addr});
    default:
      return fmt::format("pmu{}/config={:#x}/", std::uint32_t{attr.type}, config);
  }
}

}  // namespace

std::string usual_modifiers(const perf_event_attr& attr) {
  std::string modifiers;
  if (attr.exclude_user != attr.exclude_kernel) modifiers = attr.exclude_kernel != 0 ? "u" : "k";
  modifiers.append(attr.precise_ip, 'p');
  return modifiers.empty() ? "" : ":" + modifiers;
}

std::string usual_event_name(const perf_event_attr& attr) {
  return unmodified_event_name(attr) + usual_modifiers(attr);
}

}  // namespace pmuprof
