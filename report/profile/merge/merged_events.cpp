#include "report/profile/merge/merged_events.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace pmuprof {
namespace {

/// Alike for two spellings of an event, and for any precision.
std::string matching_key(const ProfileEvent& event, const perf_event_attr& attr) {
  if (event.role == EventRole::kTimer) return "time";
  const EventNameParts name = split_event_name(event.name);
  return fmt::format("{}/{}/{}{}{}", name.pmu == "cpu" ? "" : name.pmu, name.base, event.core_type,
                     attr.exclude_user != 0 ? ":k" : "", attr.exclude_kernel != 0 ? ":u" : "");
}

/// 0 for an event that is no part of the measure.
double factor_in(const Measure& measure, std::size_t event) {
  const auto term = std::ranges::find(measure.terms, event, &Measure::Term::event);
  return term == measure.terms.end() ? 0 : term->factor;
}

std::optional<FinalCount> sum_of_counts(const std::optional<FinalCount>& a,
                                        const std::optional<FinalCount>& b) {
  if (!a || !b) return std::nullopt;
  FinalCount sum{a->value + b->value, a->enabled + b->enabled, a->running + b->running};
  const auto unseen = [](const FinalCount& count) {
    return static_cast<std::uint64_t>(static_cast<double>(count.value) * (count.scaling() - 1));
  };
  if (a->unseen > 0 || b->unseen > 0) sum.unseen = unseen(*a) + unseen(*b);
  return sum;
}

}  // namespace

std::vector<MergedEvents::Placement> MergedEvents::add(const Profile& part) {
  const std::vector<Measure> measures = measures_of(part);
  std::map<std::string, int> namesakes;
  std::vector<Placement> placements;
  for (std::size_t i = 0; i < part.events.size(); ++i) {
    const ProfileEvent& event = part.events[i];
    const bool is_timer = event.role == EventRole::kTimer;
    std::string key = matching_key(event, part.info.events[i].attr);
    if (!is_timer) key += fmt::format("#{}", ++namesakes[key]);
    const double factor = is_timer ? factor_in(measures.front(), i) : event.scaling();
    placements.push_back({find_or_add(key, part, i), factor});
    if (factor > 0) add_event(sums_[placements.back().event], part, i, factor);
  }
  ++files_;
  return placements;
}

std::size_t MergedEvents::find_or_add(const std::string& key, const Profile& part,
                                      std::size_t index) {
  const auto found = std::ranges::find(sums_, key, &Sum::key);
  if (!sums_.empty() && sums_.front().recorded.cache_model != part.info.events[index].cache_model) {
    throw Error(part.path + " is not from the same CPU, real or simulated, as the files before it",
                "Report them apart, or record all with the same --simulate and --cache-model.");
  }
  if (found != sums_.end()) return static_cast<std::size_t>(found - sums_.begin());
  const ProfileEvent& event = part.events[index];
  Sum sum{.key = key,
          .recorded = part.info.events[index],
          .event = {.name = event.name,
                    .role = event.role,
                    .core_type = event.role == EventRole::kTimer ? "" : event.core_type,
                    .count = event.count}};
  sum.recorded.leader = sums_.size();
  // What several timers read does not add up to the CPU time.
  sum.recorded.attr.sample_type &= ~std::uint64_t{PERF_SAMPLE_READ};
  sums_.push_back(std::move(sum));
  return sums_.size() - 1;
}

void MergedEvents::add_event(Sum& sum, const Profile& part, std::size_t index,
                             double factor) const {
  const ProfileEvent& more = part.events[index];
  if (more.never_ran()) return;
  ProfileEvent& event = sum.event;
  const bool is_first = sum.counted_in.empty();
  if (is_first || sum.counted_in.back() != SourceId{files_}) {
    sum.counted_in.push_back(SourceId{files_});
  }
  event.count = is_first ? more.count : sum_of_counts(event.count, more.count);
  if (event.attributed == 0) {
    event.attribution = more.attribution;
  } else if (more.attributed > 0 && more.attribution != event.attribution) {
    event.attribution = AttributionKind::kMixed;
  }
  if (more.role == EventRole::kRead) event.role = EventRole::kRead;
  const double weight = more.attributed * factor;
  const double smear = more.role == EventRole::kRead ? more.smear : 0;
  if (weight > 0) event.smear += (smear - event.smear) * weight / (event.attributed + weight);
  event.samples += more.samples;
  event.total += more.total;
  event.attributed += weight;
  event.unattributed += more.unattributed * factor;
  event.is_aliased = event.is_aliased || more.is_aliased;
  event.exact_for_threads = event.exact_for_threads && more.exact_for_threads;
  sum.was_scaled = sum.was_scaled || more.scaling() > 1;
  sum.levels_differ = sum.levels_differ || sum.recorded.attr.exclude_kernel !=
                                               part.info.events[index].attr.exclude_kernel;
}

void MergedEvents::note_gaps(const Sum& sum, Profile& merged) {
  if (sum.event.role == EventRole::kSideBand || sum.counted_in.empty()) return;
  const std::string name = sum.event.role == EventRole::kTimer ? "time" : sum.event.name;
  std::vector<SourceId> lacking;
  for (std::uint32_t i = 0; i < merged.sources.size(); ++i) {
    if (!std::ranges::binary_search(sum.counted_in, SourceId{i})) lacking.push_back(SourceId{i});
  }
  if (!lacking.empty()) {
    warn(merged.warnings, WarningCode::kEventMissing,
         "{} was not counted in {}, so its total and its ratios leave that work out", name,
         name_sources(merged, lacking));
  }
  if (sum.levels_differ) {
    merged.warnings.push_back(
        {WarningCode::kLevelsDiffer, name + " includes the kernel in only some of the files"});
  }
  if (sum.was_scaled && !sum.event.count) {
    merged.warnings.push_back(
        {WarningCode::kMultiplexed,
         name + " is scaled up in the files that counted it for part of the time"});
  }
}

void MergedEvents::finish(Profile& merged) const {
  std::vector<EventRole> roles;
  for (const Sum& sum : sums_) {
    roles.push_back(sum.event.role);
    merged.info.events.push_back(sum.recorded);
    ProfileEvent& event = merged.events.emplace_back(sum.event);
    event.attributed /= event.scaling();
    event.unattributed /= event.scaling();
    note_gaps(sum, merged);
  }
  merged.info.metrics = derive_metrics(merged.info, roles);
}

std::string name_sources(const Profile& profile, std::span<const SourceId> sources) {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> paths;
  for (const SourceId source : sources.first(std::min(kMostNamed, sources.size()))) {
    paths.push_back(profile[source].path);
  }
  const std::size_t rest = sources.size() - paths.size();
  return join(paths, ", ") + (rest > 0 ? fmt::format(" and {} more", rest) : "");
}

}  // namespace pmuprof
