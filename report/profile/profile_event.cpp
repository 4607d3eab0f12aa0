#include "report/profile/profile_event.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/text.hpp"
#include "core/event/event.hpp"

namespace pmuprof {
namespace {

std::string_view without_alias(std::string_view name) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kAliases = {{
      {"cpu-cycles", "cycles"},
      {"branch-instructions", "branches"},
      {"idle-cycles-frontend", "stalled-cycles-frontend"},
      {"idle-cycles-backend", "stalled-cycles-backend"},
      {"faults", "page-faults"},
      {"cs", "context-switches"},
      {"migrations", "cpu-migrations"},
  }};
  for (const auto& [alias, meaning] : kAliases) {
    if (alias == name) return meaning;
  }
  return name;
}

EventRole role_in_file(const RecordingInfo& info, std::size_t index) {
  const RecordedEvent& event = info.events[index];
  if (is_software(event.attr, PERF_COUNT_SW_DUMMY)) return EventRole::kSideBand;
  const perf_event_attr& leader = info.events[event.leader].attr;
  const bool leader_reads =
      (leader.sample_type & PERF_SAMPLE_READ) != 0 && (leader.read_format & PERF_FORMAT_GROUP) != 0;
  if (event.leader != index && leader_reads) return EventRole::kRead;
  return is_clock(event.attr) ? EventRole::kTimer : EventRole::kSampled;
}

std::string core_type_of_group(const RecordingInfo& info, std::size_t leader) {
  for (const RecordedEvent& event : info.events) {
    if (event.leader != leader) continue;
    if (std::string pmu = split_event_name(event.name).pmu; names_core_type(pmu)) return pmu;
  }
  return {};
}

}  // namespace

bool names_core_type(std::string_view pmu) {
  return pmu.starts_with("cpu_") || pmu.starts_with("armv") || pmu.starts_with("apple_");
}

std::string_view attribution_name(AttributionKind kind) {
  static constexpr std::array<std::string_view, 4> kNames = {"direct", "delta", "window", "mixed"};
  return kNames.at(raw(kind));
}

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
      parts.base = without_alias(std::exchange(parts.pmu, {}));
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
  parts.base = without_alias(name);
  return parts;
}

std::optional<double> ProfileEvent::ratio() const {
  if (!count || count->enabled == 0) return std::nullopt;
  return std::min(1.0, static_cast<double>(count->running) / static_cast<double>(count->enabled));
}

double ProfileEvent::scaling() const {
  const double share = ratio().value_or(1);
  return share > 0 ? 1 / share : 1;
}

std::vector<ProfileEvent> describe_events(const RecordingInfo& info) {
  std::vector<ProfileEvent> events;
  events.reserve(info.events.size());
  for (std::size_t i = 0; i < info.events.size(); ++i) {
    events.push_back({.name = info.events[i].name,
                      .role = role_in_file(info, i),
                      .core_type = core_type_of_group(info, info.events[i].leader)});
  }
  return events;
}

}  // namespace pmuprof
