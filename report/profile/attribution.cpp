#include "report/profile/attribution.hpp"

#include <algorithm>
#include <utility>

namespace pmuprof {
namespace {

double mean_timer_interval(const RecordingInfo& info, std::size_t event) {
  if (!info.plan || event >= info.plan->timer_periods.size()) return 0;
  double rate = 0;
  for (const Nanos period : info.plan->timer_periods[event]) {
    if (period > 0) rate += 1 / static_cast<double>(period);
  }
  return rate > 0 ? 1 / rate : 0;
}

/// A clock's frequency becomes a fixed period when it is opened.
double timer_period(const perf_event_attr& attr, const Sample& sample) {
  if ((attr.sample_type & PERF_SAMPLE_PERIOD) == 0 && attr.freq != 0 && attr.sample_freq > 0) {
    return static_cast<double>(kSecond) / static_cast<double>(attr.sample_freq);
  }
  return static_cast<double>(sample.period);
}

}  // namespace

Attribution::Attribution(Profile& profile) : profile_(&profile) {
  profile.tallies = TallyTable(profile.events.size());
  for (std::size_t i = 0; i < profile.events.size(); ++i) {
    intervals_.push_back(mean_timer_interval(profile.info, i));
  }
}

bool Attribution::follows_gap(const SampleAmounts& amounts) {
  if (!amounts.has_deltas) return false;
  if (amounts.stream >= gaps_seen_.size()) gaps_seen_.resize(amounts.stream + 1);
  const bool gap = std::exchange(gaps_seen_[amounts.stream], gaps_) != gaps_;
  return gap && !amounts.starts_stream;
}

void Attribution::add(CellId cell, std::size_t event, const Sample& sample,
                      const SampleAmounts& amounts) {
  const std::span<EventTally> tallies = profile_->tallies.row(raw(cell));
  const bool is_tick = profile_->events[event].role == EventRole::kTimer;
  if (is_tick) {
    const double interval = intervals_[event];
    tallies[event].add_sample(
        interval > 0 ? interval : timer_period(profile_->info.events[event].attr, sample));
  }
  if (follows_gap(amounts)) return;
  for (const Amount& amount : amounts.amounts) {
    if (is_tick && amount.event == event) continue;
    tallies[amount.event].add_sample(static_cast<double>(amount.value));
  }
}

void Attribution::finish() {
  std::vector<EventTally> sums(profile_->events.size());
  for (std::size_t cell = 0; cell < profile_->cells.size(); ++cell) {
    add_tallies(sums, profile_->tallies[cell]);
  }
  for (std::size_t i = 0; i < sums.size(); ++i) {
    ProfileEvent& event = profile_->events[i];
    event.attributed = sums[i].weight;
    if (event.role == EventRole::kRead) event.attribution = AttributionKind::kDelta;
    if (event.role == EventRole::kTimer || event.role == EventRole::kSideBand) continue;
    const std::uint64_t counted = std::max(event.total, event.count.value_or(FinalCount{}).value);
    event.unattributed = std::max(0.0, static_cast<double>(counted) - event.attributed);
  }
}

}  // namespace pmuprof
