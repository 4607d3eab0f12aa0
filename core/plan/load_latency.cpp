#include "core/plan/load_latency.hpp"

#include <algorithm>
#include <optional>

#include <fmt/core.h>

namespace pmuprof {
namespace {

std::optional<Event> core_alias_event(const EventCatalog& catalog, const Event& neighbour,
                                      std::string_view alias) {
  if (!uses_core_counter(neighbour) || neighbour.pmu.empty()) return std::nullopt;
  if (!catalog.pmus().alias(neighbour.pmu, alias)) return std::nullopt;
  return catalog.parse(fmt::format("{}/{}/", neighbour.pmu, alias)).front().events.front();
}

bool has_same_code(const Event& a, const Event& b) {
  constexpr std::uint64_t kEventAndUmask = 0xffff;
  return a.attr.type == b.attr.type && ((a.attr.config ^ b.attr.config) & kEventAndUmask) == 0;
}

std::uint64_t load_threshold_of(const Event& event) {
  return event.attr.config1 & kLoadThresholdMask;
}

}  // namespace

bool is_load_latency(const EventCatalog& catalog, const Event& event) {
  const std::optional<Event> loads = core_alias_event(catalog, event, "mem-loads");
  return loads && has_same_code(*loads, event);
}

void add_auxiliary_leader(const EventCatalog& catalog, SampledGroup& group) {
  const auto loads = std::ranges::find_if(group.events, [&](const Event& event) {
    return event.attr.sample_period != 0 && is_load_latency(catalog, event);
  });
  // A group that is read, or led by a clock, depends on the leader that it has.
  if (loads == group.events.end() || group.sample_read || group.timers != 0) return;
  std::optional<Event> leader = core_alias_event(catalog, *loads, "mem-loads-aux");
  const auto is_leader = [&](const Event& event) { return has_same_code(event, *leader); };
  if (!leader || std::ranges::any_of(group.events, is_leader)) return;
  leader->attr.exclude_user = loads->attr.exclude_user;
  leader->attr.exclude_kernel = loads->attr.exclude_kernel;
  leader->attr.exclude_hv = loads->attr.exclude_hv;
  leader->attr.pinned = group.events.front().attr.pinned;
  leader->attr.exclusive = group.events.front().attr.exclusive;
  group.events.insert(group.events.begin(), std::move(*leader));
}

SharedThresholds::SharedThresholds(const EventCatalog& catalog, std::span<EventGroup> typed,
                                   Warnings& warnings) {
  std::map<std::string, std::vector<Event*>> by_pmu;
  for (EventGroup& group : typed) {
    for (Event& event :
         std::span(group.events).first(group.sample_read ? 1 : group.events.size())) {
      if (event.attr.precise_ip == 0 && !event.most_precise) continue;
      if (is_load_latency(catalog, event)) by_pmu[event.pmu].push_back(&event);
    }
  }
  for (const auto& [pmu, events] : by_pmu) {
    std::uint64_t lowest = kLoadThresholdMask;
    for (const Event* event : events) lowest = std::min(lowest, load_threshold_of(*event));
    for (Event* event : events) {
      const std::uint64_t wanted = load_threshold_of(*event);
      if (wanted == lowest) continue;
      wanted_[{pmu, event->typed_index}] = wanted;
      event->attr.config1 -= wanted - lowest;
      warn(warnings, WarningCode::kThresholdShared,
           "a core has one latency threshold, so {} counts from {} cycles, and its samples under "
           "{} are discarded",
           event->name, lowest, wanted);
    }
  }
}

void SharedThresholds::add_filters(SampledGroup& group) const {
  for (std::size_t member = 0; member < group.events.size(); ++member) {
    const Event& event = group.events[member];
    const auto wanted = wanted_.find({event.pmu, event.typed_index});
    if (wanted != wanted_.end() && event.attr.precise_ip != 0) {
      group.access_filters[member] = wanted->second;
    }
  }
}

}  // namespace pmuprof
