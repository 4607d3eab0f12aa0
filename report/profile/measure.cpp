#include "report/profile/measure.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "core/base/text.hpp"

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

/// The name, with "#2" if it is the second of several alike.
std::string unique_event_name(const Profile& profile, std::size_t index) {
  const std::string_view name = trim(profile.events[index].name);
  const EventIndices alike = events_called(profile, name);
  if (alike.size() < 2) return std::string(name);
  return fmt::format("{}#{}", name,
                     std::find(alike.begin(), alike.end(), index) - alike.begin() + 1);
}

/// Whether `candidate` is what all of `copies` are, on yet another core type.
bool is_further_copy(const Profile& profile, std::span<const std::size_t> copies,
                     std::size_t candidate) {
  const ProfileEvent& event = profile.events[candidate];
  const EventNameParts name = split_event_name(event.name);
  return std::all_of(copies.begin(), copies.end(), [&](std::size_t index) {
    const ProfileEvent& copy = profile.events[index];
    const EventNameParts other = split_event_name(copy.name);
    return !event.core_type.empty() && !copy.core_type.empty() &&
           event.core_type != copy.core_type && name.base == other.base &&
           name.modifiers == other.modifiers;
  });
}

std::vector<EventIndices> gather_copies(const Profile& profile, const EventIndices& events) {
  std::vector<EventIndices> sets;
  for (const std::size_t event : events) {
    const auto set = std::find_if(sets.begin(), sets.end(), [&](const EventIndices& copies) {
      return is_further_copy(profile, copies, event);
    });
    (set == sets.end() ? sets.emplace_back() : *set).push_back(event);
  }
  return sets;
}

Measure sum_of_terms(const Profile& profile, std::string name, std::vector<Measure::Term> terms) {
  Measure measure{.name = std::move(name), .terms = std::move(terms), .never_ran = true};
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
  }
  if (enabled > 0) measure.ratio = running / enabled;
  measure.never_ran = measure.never_ran && measure.ratio == 0.0;
  for (std::size_t cell = 0; cell < profile.cells.size(); ++cell) {
    measure.attributed += measure.of(profile.tallies[cell]);
  }
  return measure;
}

Measure sum_of_copies(const Profile& profile, const EventIndices& copies) {
  std::vector<Measure::Term> terms;
  for (const std::size_t event : copies) terms.push_back({event, profile.events[event].scaling()});
  const ProfileEvent& first = profile.events[copies.front()];
  const EventNameParts parts = split_event_name(first.name);
  const std::string shared = parts.base + (parts.modifiers.empty() ? "" : ":" + parts.modifiers);
  Measure measure = sum_of_terms(
      profile, copies.size() > 1 ? shared : unique_event_name(profile, copies.front()), terms);
  measure.is_time = first.role == EventRole::kTimer;
  return measure;
}

/// Pools the samples of all timers, and counts time once: timers that run on one core type see the
/// same time, while those of different core types see different parts of it.
Measure pooled_time(const Profile& profile, const EventIndices& timers) {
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
  const double factor = pooled > 0 ? std::max(on_any_core, on_each_type) / pooled : 1;

  std::vector<Measure::Term> terms;
  for (const std::size_t timer : timers) terms.push_back({timer, factor});
  Measure measure = sum_of_terms(profile, profile.events[timers.front()].name, terms);
  measure.is_time = true;
  return measure;
}

/// Events of exactly that name or, failing those, with a PMU or modifiers that were not typed.
EventIndices events_matching(const Profile& profile, std::string_view typed) {
  if (EventIndices exact = events_called(profile, typed); !exact.empty()) return exact;
  const EventNameParts wanted = split_event_name(typed);
  const EventIndices loose = events_where(profile, [&](const ProfileEvent& event) {
    const EventNameParts parts = split_event_name(event.name);
    return parts.base == wanted.base && (wanted.pmu.empty() || wanted.pmu == parts.pmu) &&
           (wanted.modifiers.empty() || wanted.modifiers == parts.modifiers);
  });
  return loose.empty() && typed == "time" ? timers_of(profile) : loose;
}

std::vector<std::string> unique_event_names(const Profile& profile, const EventIndices& events) {
  std::vector<std::string> names;
  for (const std::size_t event : events) names.push_back(unique_event_name(profile, event));
  return names;
}

[[noreturn]] void throw_missing_event(const Profile& profile, std::string_view typed) {
  const EventIndices all = events_where(profile, [](const auto&) { return true; });
  std::vector<std::string> bases;
  for (const std::size_t event : all) {
    bases.push_back(split_event_name(profile.events[event].name).base);
  }
  const std::string cause = fmt::format("{} has no event '{}'; it has {}", profile.path, typed,
                                        join(unique_event_names(profile, all), ", "));
  std::vector<std::string> words = {"pmuprof", "record", "--weight", std::string(typed), "--"};
  const std::vector<std::string> command = profile.info.plan.value_or(RecordingPlan{}).command;
  words.insert(words.end(), command.begin(), command.end());
  if (command.empty()) words.emplace_back("COMMAND");
  const std::string cure = "To record it: " + shell_words(words);
  const auto nearest = near_matches(typed, bases, 1);
  if (nearest.empty()) throw Error(cause, cure);
  throw UsageError(cause, "Did you mean " + nearest.front() + "?");
}

Measure default_measure(const Profile& profile) {
  const std::vector<Measure> all = measures_of(profile);
  const auto sampled = std::find_if(all.begin(), all.end(), [](const Measure& measure) {
    return measure.attributed.samples > 0;
  });
  if (sampled != all.end()) return *sampled;
  return all.empty() ? Measure{} : all.front();
}

}  // namespace

EventTally Measure::of(std::span<const EventTally> tallies) const {
  EventTally sum;
  for (const auto& [event, factor] : terms) {
    const EventTally& tally = tallies[event];
    sum += {tally.samples, tally.weight * factor, tally.squares * factor * factor,
            tally.doubt * factor};
  }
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
  const double pull = kZ * kZ * attributed.squares / squared_total;
  const double shift = pull * std::abs(0.5 - share);
  const double spread = std::sqrt(kZ * kZ * variance + pull * pull / 4);
  const double sampling = percent(attributed.weight) * (shift + spread) / (1 + pull);
  return std::min(100.0, std::hypot(sampling, kZ * percent(part.doubt)));
}

std::vector<Measure> measures_of(const Profile& profile) {
  std::vector<Measure> measures;
  if (const EventIndices timers = timers_of(profile); !timers.empty()) {
    measures.push_back(pooled_time(profile, timers));
  }
  const EventIndices others =
      events_where(profile, [](const auto& event) { return event.role != EventRole::kTimer; });
  for (const EventIndices& copies : gather_copies(profile, others)) {
    measures.push_back(sum_of_copies(profile, copies));
  }
  return measures;
}

Measure choose_measure(const Profile& profile, std::string_view typed) {
  if (typed.empty()) return default_measure(profile);
  const std::size_t mark = std::min(typed.rfind('#'), typed.size());
  const EventIndices matches = events_matching(profile, typed.substr(0, mark));
  if (matches.empty()) throw_missing_event(profile, typed.substr(0, mark));

  const std::string choices = "Choose from " + join(unique_event_names(profile, matches), ", ");
  if (mark < typed.size()) {
    const std::uint64_t place = parse_unsigned(typed.substr(mark + 1), 10).value_or(0);
    if (place == 0 || place > matches.size()) {
      throw UsageError(fmt::format("{} has no event '{}'", profile.path, typed), choices + ".");
    }
    return sum_of_copies(profile, {matches[place - 1]});
  }
  if (matches == timers_of(profile)) return pooled_time(profile, matches);
  if (gather_copies(profile, matches).size() > 1) {
    throw UsageError(fmt::format("'{}' matches {} events", typed, matches.size()), choices + ".");
  }
  return sum_of_copies(profile, matches);
}

}  // namespace pmuprof
