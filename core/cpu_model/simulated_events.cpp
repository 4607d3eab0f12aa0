#include "core/cpu_model/simulated_events.hpp"

#include <array>

#include <fmt/core.h>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/event/catalog.hpp"
#include "core/event/generic.hpp"

namespace pmuprof {
namespace {

constexpr std::array<const char*, kSimulatedEvents> kSimulatedNames{
    "instructions",          "branches",         "branch-misses",
    "cache-references",      "cache-misses",     "L1-dcache-loads",
    "L1-dcache-load-misses", "L1-dcache-stores", "L1-dcache-store-misses",
    "L1-icache-load-misses"};

Event simulated_event(std::size_t index) {
  const std::optional<GenericEvent> generic = find_generic_event(kSimulatedNames.at(index));
  Event event{.name = kSimulatedNames.at(index)};
  event.attr.size = sizeof event.attr;
  event.attr.type = generic->type;
  event.attr.config = generic->config;
  event.attr.exclude_kernel = event.attr.exclude_hv = 1;
  return event;
}

}  // namespace

std::optional<SimulatedEvent> simulated_event_of(const perf_event_attr& attr) {
  for (std::size_t index = 0; index < kSimulatedEvents && attr.exclude_user == 0; ++index) {
    const perf_event_attr ours = simulated_event(index).attr;
    // On a hybrid CPU the upper half names the PMU.
    if (attr.type == ours.type && static_cast<std::uint32_t>(attr.config) == ours.config)
      return static_cast<SimulatedEvent>(index);
  }
  return std::nullopt;
}

std::vector<Event> simulated_events(const SystemFiles& files, std::span<const std::string> lists) {
  const std::vector<std::string> all(kSimulatedNames.begin(), kSimulatedNames.end());
  std::vector<SimulatedEvent> wanted;
  for (const EventGroup& group : EventCatalog(files).parse(lists.empty() ? all : lists)) {
    for (const Event& event : group.events) {
      const std::optional<SimulatedEvent> which = simulated_event_of(event.attr);
      if (!which) {
        throw UsageError(fmt::format("{} cannot be simulated", event.name),
                         fmt::format("Choose from {}, in user code.", join(all, ", ")));
      }
      if (!contains(wanted, *which)) wanted.push_back(*which);
    }
  }
  std::vector<Event> events;
  events.reserve(wanted.size());
  for (const SimulatedEvent which : wanted) events.push_back(simulated_event(raw(which)));
  return events;
}

}  // namespace pmuprof
