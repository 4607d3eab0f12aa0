#include "report/profile/query/measure.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/profile/query/record_advice.hpp"

namespace pmuprof {
namespace {

using EventIndices = std::vector<std::size_t>;

template <typename Predicate>
EventIndices events_where(const Profile& profile, Predicate holds) {
  EventIndices found;
  for (std::size_t i = 0; i < profile.events.size(); ++i) {
    if (profile.events[i].role != EventRole::kSideBand && holds(profile.events[i])) {
      found.push_back(i);
    }
  }
  return found;
}

EventIndices timers_of(const Profile& profile) {
  return events_where(profile, [](const auto& event) { return event.role == EventRole::kTimer; });
}

EventIndices events_called(const Profile& profile, std::string_view name) {
  return events_where(profile, [&](const auto& event) { return trim(event.name) == trim(name); });
}

bool was_sampled_throughout(const Profile& profile, const Measure& measure) {
  constexpr double kMostLost = 0.01;
  constexpr double kMostUnattributed = 0.1;
  // Timers in groups that take turns cover all of the time between them.
  return (measure.is_time || !measure.is_scaled()) &&
         static_cast<double>(profile.lost) <= kMostLost * static_cast<double>(profile.samples) &&
         measure.unattributed <= kMostUnattributed * measure.total();
}

Measure sum_of_terms(const Profile& profile, Metric metric, std::vector<Measure::Term> terms) {
  Measure measure{std::move(metric), std::move(terms)};
  measure.never_ran = true;
  measure.attribution = profile.events[measure.terms.front().event].attribution;
  double enabled = 0;
  double running = 0;
  for (const auto& [index, factor] : measure.terms) {
    const ProfileEvent& event = profile.events[index];
    if (event.attribution != measure.attribution) measure.attribution = AttributionKind::kMixed;
    measure.unattributed += event.unattributed * factor;
    const auto event_enabled = static_cast<double>(event.count.value_or(FinalCount{}).enabled);
    enabled += event_enabled;
    running += event_enabled * event.ratio().value_or(1);
    if (event.samples > 0) measure.never_ran = false;
    measure.is_smeared = measure.is_smeared || event.is_smeared();
    measure.is_aliased = measure.is_aliased || event.is_aliased;
  }
  if (enabled > 0) measure.ratio = running / enabled;
  measure.never_ran = measure.never_ran && measure.ratio == 0.0;
  for (std::size_t cell = 0; cell < profile.cells.size(); ++cell) {
    measure.attributed += measure.of(profile.tallies[cell]);
  }
  measure.has_gaps = !was_sampled_throughout(profile, measure);
  return measure;
}

/// Pools the samples of all timers, and counts time once: timers that run on one core type see the
/// same time, while those of different core types see different parts of it.
double pooling_factor(const Profile& profile, const EventIndices& timers) {
  std::map<std::string, double> time_on_core_type;
  double pooled = 0;
  for (const std::size_t index : timers) {
    const ProfileEvent& timer = profile.events[index];
    double& time = time_on_core_type[timer.core_type];
    time = std::max(time, timer.attributed * timer.scaling());
    pooled += timer.attributed;
  }
  const double on_any_core = std::exchange(time_on_core_type[""], 0);
  double on_each_type = 0;
  for (const auto& entry : time_on_core_type) on_each_type += entry.second;
  return pooled > 0 ? std::max(on_any_core, on_each_type) / pooled : 1;
}

Measure measure_of(const Profile& profile, const Metric& metric) {
  std::vector<Measure::Term> terms;
  terms.reserve(metric.events.size());
  for (const std::size_t event : metric.events) {
    terms.push_back({event, metric.is_time ? pooling_factor(profile, metric.events)
                                           : profile.events[event].scaling()});
  }
  return sum_of_terms(profile, metric, std::move(terms));
}

/// The metrics with any of these events, each without its other events.
std::vector<Metric> metrics_within(const Profile& profile, const EventIndices& events) {
  std::vector<Metric> found;
  for (Metric metric : metrics_of(profile.info)) {
    const auto dropped = std::erase_if(
        metric.events, [&](std::size_t event) { return std::ranges::count(events, event) == 0; });
    if (metric.events.empty()) continue;
    if (dropped > 0 && metric.events.size() == 1)
      metric.name = unique_event_name(profile.info, metric.events.front());
    found.push_back(std::move(metric));
  }
  return found;
}

std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

/// Modifiers keep their case, in which :h and :H differ.
EventNameParts caseless_parts(std::string_view name) {
  EventNameParts parts = split_event_name(name);
  parts.base = split_event_name(in_lower_case(parts.base)).base;
  parts.pmu = in_lower_case(parts.pmu);
  return parts;
}

/// Events of exactly that name or, failing those, in another case or with a PMU or modifiers that
/// were not typed.
EventIndices events_matching(const Profile& profile, std::string_view typed) {
  if (EventIndices exact = events_called(profile, typed); !exact.empty()) return exact;
  const EventNameParts wanted = caseless_parts(typed);
  const EventIndices loose = events_where(profile, [&](const ProfileEvent& event) {
    const EventNameParts parts = caseless_parts(event.name);
    return parts.base == wanted.base && (wanted.pmu.empty() || wanted.pmu == parts.pmu) &&
           (wanted.modifiers.empty() || wanted.modifiers == parts.modifiers);
  });
  return loose.empty() && wanted.base == "time" ? timers_of(profile) : loose;
}

std::vector<std::string> unique_event_names(const Profile& profile, const EventIndices& events) {
  std::vector<std::string> names;
  for (const std::size_t event : events) names.push_back(unique_event_name(profile.info, event));
  return names;
}

[[noreturn]] void throw_missing_event(const Profile& profile, std::string_view typed,
                                      Kernel* machine) {
  const EventIndices all = events_where(profile, [](const auto&) { return true; });
  std::vector<std::string> bases;
  for (const std::size_t event : all) {
    bases.push_back(split_event_name(profile.events[event].name).base);
  }
  const std::string cause = fmt::format("{} has no event '{}'; it has {}", profile.path, typed,
                                        join(unique_event_names(profile, all), ", "));
  const auto nearest = near_matches(typed, bases, 1);
  if (nearest.empty()) throw Error(cause, way_to_record(machine, profile, std::string(typed)));
  throw UsageError(cause, "Did you mean " + nearest.front() + "?");
}

/// "wall", "off-cpu", or the event of one state.
std::optional<Metric> wall_metric_named(const Profile& profile, std::string_view typed) {
  std::string name = in_lower_case(trim(typed));
  if (name == "offcpu" || name == "off_cpu") name = kOffCpuMetric;
  for (const Metric& metric : metrics_of(profile.info)) {
    if (metric.evidence != Evidence::kSwitches) continue;
    if (metric.name == name) return metric;
    for (const std::size_t event : metric.events) {
      if (profile.events[event].name == name)
        return Metric{name, metric.unit, 1, metric.evidence, false, {event}};
    }
  }
  if (name != kWallMetric && name != kOffCpuMetric) return std::nullopt;
  throw Error(fmt::format("{} has only the time that threads ran", profile.path),
              "Record with --wall.");
}

Measure default_measure(const Profile& profile) {
  const std::vector<Measure> all = measures_of(profile);
  const auto wall = std::ranges::find(all, Evidence::kSwitches, &Measure::evidence);
  if (wall != all.end()) return *wall;
  const auto sampled = std::ranges::find_if(
      all, [](const Measure& measure) { return measure.attributed.samples > 0; });
  if (sampled != all.end()) return *sampled;
  return all.empty() ? Measure{} : all.front();
}

}  // namespace

EventTally Measure::of(std::span<const EventTally> tallies) const {
  EventTally sum;
  for (const auto& [event, factor] : terms) sum += tallies[event].scaled(factor);
  return sum;
}

double Measure::percent(double weight) const { return total() > 0 ? 100 * weight / total() : 0; }

/// The variance is that of a ratio of two sums over the same samples. Wilson's correction keeps the
/// interval honest for shares near 0 or 1, where that variance vanishes.
double Measure::error(const EventTally& part) const {
  constexpr double kZ = 1.96;
  if (attributed.weight <= 0) return 0;
  const double share = part.weight / attributed.weight;
  const double squared_total = attributed.weight * attributed.weight;
  const double rest = std::max(0.0, attributed.squares - part.squares);
  const double variance =
      (part.squares * (1 - share) * (1 - share) + rest * share * share) / squared_total;
  const double correction = kZ * kZ * attributed.squares / squared_total;
  const double shift = correction * std::abs(0.5 - share);
  const double spread = std::sqrt(kZ * kZ * variance + correction * correction / 4);
  const double sampling = percent(attributed.weight) * (shift + spread) / (1 + correction);
  // Every share reads low by its part of what no sample covers.
  const double missing = share * percent(unattributed);
  return std::min(100.0, std::hypot(sampling, kZ * percent(part.standard_error)) + missing);
}

bool Measure::is_scaled() const {
  constexpr double kAsGoodAsAlways = 0.995;
  return ratio.value_or(1) < kAsGoodAsAlways;
}

std::string_view error_kind_name(ErrorKind kind) {
  return kind == ErrorKind::kInterval ? "interval" : "noise";
}

std::vector<Measure> measures_of(const Profile& profile) {
  std::vector<Measure> measures;
  for (const Metric& metric : metrics_of(profile.info))
    measures.push_back(measure_of(profile, metric));
  return measures;
}

Measure choose_measure(const Profile& profile, std::string_view typed, Kernel* machine) {
  if (typed.empty()) return default_measure(profile);
  if (const std::optional<Metric> wall = wall_metric_named(profile, typed))
    return measure_of(profile, *wall);
  const std::size_t mark = std::min(typed.rfind('#'), typed.size());
  EventIndices matches = events_matching(profile, typed.substr(0, mark));
  if (matches.empty()) throw_missing_event(profile, typed.substr(0, mark), machine);

  const std::string choices = "Choose from " + join(unique_event_names(profile, matches), ", ");
  if (mark < typed.size()) {
    const std::uint64_t place = parse_unsigned(typed.substr(mark + 1), 10).value_or(0);
    if (place == 0 || place > matches.size()) {
      throw UsageError(fmt::format("{} has no event '{}'", profile.path, typed), choices + ".");
    }
    matches = {matches[place - 1]};
  }
  const std::vector<Metric> metrics = metrics_within(profile, matches);
  if (metrics.empty()) {
    throw UsageError(fmt::format("'{}' only reads other counters in {}", typed, profile.path),
                     "Use --weight time.");
  }
  if (metrics.size() > 1) {
    throw UsageError(fmt::format("'{}' matches {} events", typed, matches.size()), choices + ".");
  }
  return measure_of(profile, metrics.front());
}

}  // namespace pmuprof
