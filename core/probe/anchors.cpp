#include "core/probe/anchors.hpp"

#include <algorithm>
#include <tuple>

namespace pmuprof {

std::vector<Event> possible_anchors(const EventCatalog& catalog, const EventTrial& trial,
                                    std::span<const Event> events) {
  std::vector<Event> anchors;
  for (const std::string_view name : {"instructions", "cycles"}) {
    for (const EventGroup& group : catalog.parse(name)) {
      Event anchor = group.events.front();
      if (anchor.cpus != events.front().cpus) continue;
      // It watches what any of them does.
      const auto all = [&](auto excludes) {
        return std::ranges::all_of(events, excludes, &Event::attr);
      };
      anchor.attr.exclude_user =
          all([](const perf_event_attr& attr) { return attr.exclude_user != 0; });
      anchor.attr.exclude_kernel =
          all([](const perf_event_attr& attr) { return attr.exclude_kernel != 0; });
      anchor.attr.exclude_hv = events.front().attr.exclude_hv;
      anchor.attr.exclude_guest = events.front().attr.exclude_guest;
      if (trial.opens(anchor)) anchors.push_back(std::move(anchor));
    }
  }
  return anchors;
}

bool counts_the_same(const Event& a, const Event& b) {
  const auto identity = [](const perf_event_attr& attr) {
    return std::tuple(attr.type, attr.config, bool{attr.exclude_user != 0},
                      bool{attr.exclude_kernel != 0});
  };
  return identity(a.attr) == identity(b.attr);
}

}  // namespace pmuprof
