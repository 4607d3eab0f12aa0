#include "report/metrics/profile_event.hpp"

#include <algorithm>
#include <array>

namespace pmuprof {

std::string_view attribution_name(AttributionKind kind) {
  static constexpr std::array<std::string_view, 4> kNames = {"direct", "delta", "window", "mixed"};
  return kNames.at(raw(kind));
}

std::optional<double> ProfileEvent::ratio() const {
  if (!count || count->enabled == 0) return std::nullopt;
  return std::min(1.0, static_cast<double>(count->running) / static_cast<double>(count->enabled));
}

double ProfileEvent::scaling() const { return count ? count->scaling() : 1; }

bool ProfileEvent::is_smeared() const {
  // The figure varies by a factor of two between runs, and a needless warning is the lesser harm.
  constexpr double kMostSmear = 0.125;
  return role == EventRole::kRead && attributed > 0 && smear > kMostSmear;
}

std::vector<ProfileEvent> describe_events(const RecordingInfo& info) {
  std::vector<ProfileEvent> events;
  events.reserve(info.events.size());
  for (const EventRole role : event_roles(info)) {
    const std::size_t index = events.size();
    events.push_back(
        {.name = info.events[index].name, .role = role, .core_type = core_type_of(info, index)});
  }
  return events;
}

}  // namespace pmuprof
