#include "report/weights/attribution.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/perfdata/info/timer_ticks.hpp"

namespace pmuprof {
namespace {

double mean_timer_interval(const RecordingInfo& info, std::size_t event) {
  if (!info.plan || event >= info.plan->timer_periods.size()) return 0;
  return mean_interval(info.plan->timer_periods[event]);
}

/// A clock's frequency becomes a fixed period when it is opened.
double timer_period(const perf_event_attr& attr, std::uint64_t period) {
  if ((attr.sample_type & PERF_SAMPLE_PERIOD) == 0 && attr.freq != 0 && attr.sample_freq > 0) {
    return static_cast<double>(kSecond) / static_cast<double>(attr.sample_freq);
  }
  return static_cast<double>(period);
}

/// Counts that follow the clock are right even when smeared.
bool follows_the_clock(const ProfileEvent& event) {
  const std::string base = split_event_name(event.name).base;
  return base == "cycles" || base == "ref-cycles" || base == "bus-cycles" || base == "tsc" ||
         base.ends_with("-clock");
}

/// How much of a function's weight would be its neighbours', if they took `contamination` of the
/// time around it at several times its rate.
double share_at_risk(double contamination) {
  constexpr double kRateRatio = 4;
  return kRateRatio * contamination / ((kRateRatio * contamination) + 1 - contamination);
}

AttributionKind kind_of_estimate(const WeightEstimate& estimate) {
  constexpr double kNearlyAll = 0.95;
  if (estimate.from_windows == 0) return AttributionKind::kDelta;
  return estimate.from_windows >= kNearlyAll ? AttributionKind::kWindow : AttributionKind::kMixed;
}

}  // namespace

Attribution::Attribution(const RecordingInfo& info, AttributionMode mode)
    : info_(&info), roles_(event_roles(info)), tallies_(info.events.size()), mode_(mode) {
  for (std::size_t i = 0; i < info.events.size(); ++i) {
    periods_.push_back(timer_periods_of(info, i));
    intervals_.push_back(mean_timer_interval(info, i));
    if ((info.events[i].attr.sample_type & PERF_SAMPLE_READ) != 0 && roles_[i] != EventRole::kRead)
      logs_.try_emplace(i, info, i);
  }
}

void Attribution::note_loss(Cpu cpu) {
  for (auto& [leader, log] : logs_) log.note_loss(cpu);
}

void Attribution::end_thread(Tid tid) {
  for (auto& [leader, log] : logs_) log.end_thread(tid);
}

double Attribution::time_of_tick(std::size_t timer, std::uint64_t period) const {
  const double interval = intervals_[timer];
  return interval > 0 ? interval * static_cast<double>(ticks_in(period, periods_[timer]).count)
                      : timer_period(info_->events[timer].attr, period);
}

void Attribution::add_period(CellId cell, std::size_t event, std::uint64_t period) {
  const bool is_tick = roles_[event] == EventRole::kTimer;
  tallies_.row(raw(cell))[event].add_sample(is_tick ? time_of_tick(event, period)
                                                    : static_cast<double>(period));
}

bool Attribution::add_deltas(CellId cell, std::size_t event, const Sample& sample,
                             const SampleAmounts& amounts) {
  const std::span<EventTally> tallies = tallies_.row(raw(cell));
  const bool is_tick = roles_[event] == EventRole::kTimer;
  if (is_tick) tallies[event].add_sample(time_of_tick(event, sample.period));
  const auto log = logs_.find(event);
  if (log != logs_.end() && !log->second.add(cell, sample, amounts)) return false;
  for (const Amount& amount : amounts.amounts) {
    if (!is_tick || amount.event != event)
      tallies[amount.event].add_sample(static_cast<double>(amount.value));
  }
  return true;
}

void Attribution::estimate_group(const GapLog& log) {
  const std::size_t cells = profile_->cells.size();
  const WeightEstimator estimator(*profile_, log);
  const bool replaces = log.has_windows() && mode_ != AttributionMode::kDelta;
  for (std::size_t counter = 0; counter < log.counters().size(); ++counter) {
    const std::size_t index = log.counters()[counter];
    std::vector<double> plain(cells);
    for (std::size_t cell = 0; cell < cells; ++cell)
      plain[cell] = profile_->tallies.row(cell)[index].weight;
    const double total = std::accumulate(plain.begin(), plain.end(), 0.0);
    ProfileEvent& event = profile_->events[index];
    event.exact_for_threads = log.follows_threads();
    if (total <= 0) continue;

    WeightEstimate estimate = estimator.estimate(counter, plain, mode_ == AttributionMode::kWindow);
    if (follows_the_clock(event)) std::ranges::fill(estimate.contaminations, 0);
    if (replaces) event.attribution = kind_of_estimate(estimate);
    std::vector<double> estimated(profile_->frames.size());
    std::vector<double> shown(profile_->frames.size());
    for (std::size_t cell = 0; cell < cells; ++cell) {
      EventTally& tally = profile_->tallies.row(cell)[index];
      if (replaces) {
        const double factor = plain[cell] > 0 ? estimate.weights[cell] / plain[cell] : 0;
        tally.weight = estimate.weights[cell];
        tally.squares *= std::min(factor * factor, factor);
      }
      const std::uint32_t frame = raw(profile_->leaf_of(profile_->cells[cell].stack));
      estimated[frame] += estimate.weights[cell];
      shown[frame] += tally.weight;
    }
    // The interval has to span what may be another function's, and for plain deltas also how far
    // they are from the estimate.
    std::vector<double> errors;
    double smear = 0;
    for (std::size_t frame = 0; frame < shown.size(); ++frame) {
      const double at_risk = estimated[frame] * share_at_risk(estimate.contaminations[frame]);
      const double off = std::abs(shown[frame] - estimated[frame]);
      errors.push_back(std::hypot(estimate.errors[frame], at_risk / 2) + (off / 2));
      smear += ((estimate.contaminations[frame] * estimated[frame]) + (off / 2)) / total;
    }
    if (log.has_windows() && (follows_the_clock(event) || estimator.resolves_functions(counter)))
      event.smear = smear;
    share_out_errors(index, errors, log.leader());
  }
}

/// By time, since a function may have an error and no weight.
void Attribution::share_out_errors(std::size_t event, const std::vector<double>& errors,
                                   std::size_t timer) {
  const auto frame_of = [&](std::size_t cell) {
    return raw(profile_->leaf_of(profile_->cells[cell].stack));
  };
  std::vector<double> times(errors.size());
  for (std::size_t cell = 0; cell < profile_->cells.size(); ++cell) {
    times[frame_of(cell)] += profile_->tallies[cell][timer].weight;
  }
  for (std::size_t cell = 0; cell < profile_->cells.size(); ++cell) {
    const std::span<EventTally> tallies = profile_->tallies.row(cell);
    if (tallies[timer].weight <= 0) continue;
    tallies[event].standard_error =
        errors[frame_of(cell)] * tallies[timer].weight / times[frame_of(cell)];
  }
}

/// Periods can add up to more than was counted: Intel's are those of the next sample, and a thinned
/// sample stands for a block that may not have been completed. Files that store no metrics keep the
/// totals that they have always had.
void Attribution::limit_to_count(std::size_t index) {
  ProfileEvent& event = profile_->events[index];
  const auto counted = static_cast<double>(event.count.value_or(FinalCount{}).value);
  if (profile_->info.metrics.empty() || counted == 0 || event.attributed <= counted) return;
  const double factor = counted / std::exchange(event.attributed, counted);
  for (std::size_t cell = 0; cell < profile_->cells.size(); ++cell) {
    EventTally& tally = profile_->tallies.row(cell)[index];
    tally.weight *= factor;
    tally.squares *= factor * factor;
  }
}

void Attribution::finish(Profile& profile) && {
  profile_ = &profile;
  profile.tallies = std::move(tallies_);
  std::vector<EventTally> sums(profile_->events.size());
  for (std::size_t cell = 0; cell < profile_->cells.size(); ++cell) {
    add_tallies(sums, profile_->tallies[cell]);
  }
  for (std::size_t i = 0; i < sums.size(); ++i) {
    ProfileEvent& event = profile_->events[i];
    event.attributed = sums[i].weight;
    if (event.role == EventRole::kRead) event.attribution = AttributionKind::kDelta;
    if (event.role == EventRole::kTimer || event.role == EventRole::kSideBand) continue;
    if (wall_state_of(info_->events[i])) continue;
    const std::uint64_t counted = std::max(event.total, event.count.value_or(FinalCount{}).value);
    event.unattributed = std::max(0.0, static_cast<double>(counted) - event.attributed);
    if (event.role == EventRole::kSampled) limit_to_count(i);
  }
  for (const auto& [leader, log] : logs_) {
    if (profile_->events[leader].role == EventRole::kTimer) estimate_group(log);
  }
}

}  // namespace pmuprof
