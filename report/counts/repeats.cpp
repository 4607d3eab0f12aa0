#include "report/counts/repeats.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "report/metrics/statistics.hpp"

namespace pmuprof {
namespace {

/// The target never ran where this counter could see it, so it adds nothing to a mean. Leaving such
/// a run out would count twice the work that another CPU or type of core did in it.
bool was_idle(const Count& count) {
  return count.status == CountStatus::kNotCounted && count.enabled == 0;
}

std::vector<double> values_of(std::span<const Count> counts) {
  std::vector<double> values;
  if (std::ranges::none_of(counts, [](const Count& count) { return count.value.has_value(); })) {
    return values;
  }
  for (const Count& count : counts) {
    if (count.value || was_idle(count)) values.push_back(count.value.value_or(0));
  }
  return values;
}

/// The spread between runs already holds what scaling got wrong by chance. But a command that is
/// multiplexed the same way each time repeats its error, so the runs' own intervals are added
/// whole.
void set_interval_of_mean(std::span<const Count> counts, std::span<const double> values,
                          Count& mean) {
  std::vector<double> below;
  std::vector<double> above;
  for (const Count& count : counts) {
    if (!count.value) continue;
    if (!count.low || !count.high) return;
    below.push_back(*count.value - *count.low);
    above.push_back(*count.high - *count.value);
  }
  if (values.size() < 2) return;
  const double spread =
      student_t_quantile(0.975, static_cast<double>(values.size() - 1)) * standard_error_of(values);
  mean.low = std::max(0.0, mean_of(values) - std::hypot(spread, mean_of(below)));
  mean.high = mean_of(values) + std::hypot(spread, mean_of(above));
}

template <typename Range, typename Field>
std::uint64_t rounded_mean(const Range& items, Field field) {
  std::uint64_t sum = 0;
  for (const auto& item : items) sum += std::invoke(field, item);
  return (sum + (items.size() / 2)) / items.size();
}

Count mean_count(std::span<const Count> counts) {
  Count mean{.status = counts.front().status,
             .raw = rounded_mean(counts, &Count::raw),
             .enabled = rounded_mean(counts, &Count::enabled),
             .running = rounded_mean(counts, &Count::running)};
  const std::vector<double> values = values_of(counts);
  if (values.empty()) return mean;
  const bool exact = std::ranges::all_of(counts, [](const Count& count) {
    return count.status == CountStatus::kExact || was_idle(count);
  });
  mean.status = exact ? CountStatus::kExact : CountStatus::kScaled;
  mean.value = mean_of(values);
  mean.is_anchored = std::ranges::any_of(counts, &Count::is_anchored);
  set_interval_of_mean(counts, values, mean);
  return mean;
}

/// Averages one CPU or thread. If a run lacks it, it was idle in that run.
void average_part(std::span<const StatResult> runs, PartCounts& mean) {
  const auto is_same_place = [&](const PartCounts& part) {
    return part.cpu == mean.cpu && part.tid == mean.tid &&
           part.aggregate.cpus == mean.aggregate.cpus;
  };
  for (std::size_t event = 0; event < mean.counts.size(); ++event) {
    std::vector<Count> counts;
    for (const StatResult& run : runs) {
      const auto part = std::ranges::find_if(run.parts, is_same_place);
      counts.push_back(part == run.parts.end() ? Count{} : part->counts[event]);
    }
    mean.counts[event] = mean_count(counts);
  }
}

void average_event(std::span<const StatResult> runs, std::size_t index, StatResult& result) {
  std::vector<Count> counts;
  for (const StatResult& run : runs) counts.push_back(run.events[index].total);
  StatEvent& event = result.events[index];
  event.total = mean_count(counts);
  event.run_values = values_of(counts);
  if (!event.total.value) return;
  event.reason.clear();
  event.cure.clear();
  if (event.run_values.size() == runs.size()) return;
  warn(result.warnings, WarningCode::kSomeRunsNotCounted, "{} was counted in only {} of {} runs",
       event.name, event.run_values.size(), runs.size());
}

}  // namespace

StatResult combine_runs(std::span<const StatResult> runs) {
  StatResult result = runs.front();
  if (runs.size() == 1) return result;
  result.runs = runs.size();
  result.elapsed = rounded_mean(runs, &StatResult::elapsed);
  if (result.user_time) {
    result.user_time =
        rounded_mean(runs, [](const auto& run) { return run.user_time.value_or(0); });
    result.system_time =
        rounded_mean(runs, [](const auto& run) { return run.system_time.value_or(0); });
  }
  for (const StatResult& run : runs.subspan(1)) {
    result.run_elapsed.push_back(run.elapsed);
    for (const auto list :
         {&StatResult::run_user, &StatResult::run_system, &StatResult::run_peak_rss})
      (result.*list).insert((result.*list).end(), (run.*list).begin(), (run.*list).end());
    result.peak_rss_is_bound = result.peak_rss_is_bound || run.peak_rss_is_bound;
    if (run.agreement && result.agreement && run.agreement->spread > result.agreement->spread) {
      result.agreement = run.agreement;
    }
    for (const Warning& warning : run.warnings) {
      if (!has_warning(result.warnings, warning.code)) result.warnings.push_back(warning);
    }
  }
  for (std::size_t event = 0; event < result.events.size(); ++event) {
    average_event(runs, event, result);
  }
  for (PartCounts& part : result.parts) average_part(runs, part);
  return result;
}

}  // namespace pmuprof
