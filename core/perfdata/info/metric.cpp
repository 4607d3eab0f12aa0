#include "core/perfdata/info/metric.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/event/event.hpp"
#include "core/event/name_parts.hpp"
#include "core/perfdata/info/recording_info.hpp"
#include "core/perfdata/info/wall_time.hpp"

namespace pmuprof {
namespace {

EventRole role_in_file(const RecordingInfo& info, std::size_t index) {
  const RecordedEvent& event = info.events[index];
  if (is_software(event.attr, PERF_COUNT_SW_DUMMY)) return EventRole::kSideBand;
  const perf_event_attr& leader = info.events[event.leader].attr;
  const bool leader_reads =
      (leader.sample_type & PERF_SAMPLE_READ) != 0 && (leader.read_format & PERF_FORMAT_GROUP) != 0;
  if (event.leader != index && leader_reads) return EventRole::kRead;
  return is_clock(event.attr) ? EventRole::kTimer : EventRole::kSampled;
}

/// Whether two events are the same one on different core types.
bool are_copies(const RecordingInfo& info, std::size_t first, std::size_t second) {
  const EventNameParts one = split_event_name(info.events[first].name);
  const EventNameParts other = split_event_name(info.events[second].name);
  if (one.base != other.base || one.modifiers != other.modifiers) return false;
  const std::string core_type = core_type_of(info, first);
  const std::string other_core_type = core_type_of(info, second);
  return !core_type.empty() && !other_core_type.empty() && core_type != other_core_type;
}

Metric metric_of_event(const RecordingInfo& info, std::size_t index) {
  const RecordedEvent& event = info.events[index];
  return {.name = unique_event_name(info, index),
          .unit = is_clock(event.attr) ? "ns" : event.unit,
          .scale = is_clock(event.attr) || event.unit.empty() ? 1 : event.scale,
          .evidence = event.cache_model.empty() ? Evidence::kOverflow : Evidence::kSimulated,
          .events = {index}};
}

void add_timer(const RecordingInfo& info, std::size_t timer, std::vector<Metric>& metrics) {
  if (!metrics.empty()) {
    metrics.front().events.push_back(timer);
    return;
  }
  Metric& time = metrics.emplace_back(metric_of_event(info, timer));
  time.name = info.events[timer].name;
  time.is_time = true;
}

Metric& add_counter(const RecordingInfo& info, std::size_t counter, std::vector<Metric>& metrics) {
  const auto is_copy = [&](std::size_t other) { return are_copies(info, other, counter); };
  for (Metric& metric : metrics) {
    if (metric.is_time || !std::ranges::all_of(metric.events, is_copy)) continue;
    const EventNameParts parts = split_event_name(info.events[counter].name);
    metric.name = parts.base + (parts.modifiers.empty() ? "" : ":" + parts.modifiers);
    metric.events.push_back(counter);
    return metric;
  }
  return metrics.emplace_back(metric_of_event(info, counter));
}

void add_wall_metrics(const RecordingInfo& info, std::vector<Metric>& metrics) {
  Metric wall{.name = std::string(kWallMetric), .unit = "ns", .evidence = Evidence::kSwitches};
  Metric off_cpu = wall;
  off_cpu.name = kOffCpuMetric;
  for (std::size_t i = 0; i < info.events.size(); ++i) {
    const std::optional<ThreadState> state = wall_state_of(info.events[i]);
    if (state) wall.events.push_back(i);
    if (state && state != ThreadState::kRunning) off_cpu.events.push_back(i);
  }
  if (!off_cpu.events.empty()) metrics.insert(metrics.end(), {wall, off_cpu});
}

}  // namespace

std::string_view evidence_name(Evidence evidence) {
  constexpr std::array<std::string_view, 4> kNames{"overflow", "timer", "switches", "simulated"};
  return kNames.at(raw(evidence));
}

std::vector<EventRole> event_roles(const RecordingInfo& info) {
  std::vector<EventRole> roles;
  roles.reserve(info.events.size());
  for (std::size_t i = 0; i < info.events.size(); ++i) roles.push_back(role_in_file(info, i));
  return roles;
}

std::string core_type_of(const RecordingInfo& info, std::size_t event) {
  const std::size_t leader = info.events[event].leader;
  for (const RecordedEvent& member : info.events) {
    if (member.leader != leader) continue;
    if (std::string pmu = split_event_name(member.name).pmu; names_core_type(pmu)) return pmu;
  }
  return {};
}

std::string unique_event_name(const RecordingInfo& info, std::size_t event) {
  const std::string_view name = trim(info.events[event].name);
  const auto is_alike = [&](const RecordedEvent& other) { return trim(other.name) == name; };
  if (std::ranges::count_if(info.events, is_alike) < 2) return std::string(name);
  return fmt::format("{}#{}", name,
                     std::ranges::count_if(std::span(info.events).first(event + 1), is_alike));
}

std::vector<Metric> derive_metrics(const RecordingInfo& info, std::span<const EventRole> roles) {
  std::vector<Metric> metrics;
  for (std::size_t i = 0; i < roles.size(); ++i) {
    if (roles[i] == EventRole::kTimer) add_timer(info, i, metrics);
  }
  add_wall_metrics(info, metrics);
  for (std::size_t i = 0; i < roles.size(); ++i) {
    if (roles[i] == EventRole::kTimer || roles[i] == EventRole::kSideBand ||
        wall_state_of(info.events[i]))
      continue;
    Metric& metric = add_counter(info, i, metrics);
    if (roles[i] == EventRole::kRead) metric.evidence = Evidence::kTimer;
  }
  return metrics;
}

std::vector<Metric> metrics_of(const RecordingInfo& info) {
  return info.metrics.empty() ? derive_metrics(info, event_roles(info)) : info.metrics;
}

}  // namespace pmuprof
