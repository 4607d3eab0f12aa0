#include "report/counts/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "report/metrics/statistics.hpp"

namespace pmuprof {
namespace {

constexpr std::size_t kFewestSlices = 3;
/// With this many active periods, the differences between them say all that is needed.
constexpr std::size_t kEnoughPeriods = 10;
constexpr double kUpperTail = 0.975;

/// How uncertain the observed rate is, as a share of that rate.
struct RateSpread {
  double variance = 0;
  double freedom = 0;
};

double share_of(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

/// A slice or an active period.
struct Part {
  double time = 0;      ///< Its share of the running time.
  double residual = 0;  ///< What the estimate does not explain of it, as a share of the count.
};

/// As if the slices were drawn at random. Uneven ones are worth fewer than their number.
RateSpread spread_of_slices(std::span<const Part> slices) {
  double squares = 0;
  double weights = 0;
  for (const Part& slice : slices) {
    squares += squared(slice.residual);
    weights += squared(slice.time);
  }
  const double freedom = std::max(1.0, (1 / weights) - 1);
  return {.variance = squares * (freedom + 1) / freedom, .freedom = freedom};
}

/// From the differences between neighbours, since evenly spaced periods follow a slow drift well.
RateSpread spread_of_periods(std::span<const Part> periods) {
  if (periods.size() < 2) return {};
  double steps = 0;
  for (std::size_t i = 1; i < periods.size(); ++i)
    steps += squared(periods[i].residual - periods[i - 1].residual);
  const auto freedom = static_cast<double>(periods.size() - 1);
  return {.variance = steps * (freedom + 1) / (2 * freedom), .freedom = freedom};
}

RateSpread rate_spread(std::span<const Reading> slices, const Reading& whole,
                       const AnchorEstimate* anchored) {
  const std::vector<std::size_t> period_of = active_periods_of(slices);
  std::vector<Part> parts;
  parts.reserve(slices.size());
  std::vector<Part> periods(period_of.back() + 1);
  for (std::size_t i = 0; i < slices.size(); ++i) {
    const double time = share_of(slices[i].running, whole.running);
    parts.push_back({time, anchored != nullptr
                               ? anchored->residuals[i] / static_cast<double>(whole.count)
                               : share_of(slices[i].count, whole.count) - time});
    periods[period_of[i]].residual += parts.back().residual;
  }
  const RateSpread by_slice = spread_of_slices(parts);
  const RateSpread by_period = spread_of_periods(periods);
  RateSpread spread = by_slice;
  if (periods.size() >= kEnoughPeriods) {
    spread = by_period;
  } else if (by_period.variance > by_slice.variance) {
    // Phases outlast a slice, so the slices of one period repeat each other.
    const double independent = (by_slice.freedom + 1) * by_slice.variance / by_period.variance;
    spread = {.variance = by_period.variance,
              .freedom = std::max(by_period.freedom, independent - 1)};
  }
  // A rate that looked steady may have had a burst or a lull unseen: allow for one slice of that.
  const double slice_share = 1 / (by_slice.freedom + 1);
  spread.variance += squared(slice_share);
  // One or two periods may have shown only one phase of the program, so allow for more.
  if (periods.size() <= 2) spread.variance = std::max(spread.variance, squared(4 * slice_share));
  return spread;
}

/// The 95% interval of what was counted while the counter was off.
std::pair<double, double> unseen_range(const Reading& whole, std::span<const Reading> slices,
                                       const AnchorEstimate* anchored) {
  const double unseen_per_seen = share_of(whole.enabled - whole.running, whole.running);
  // Having seen none, the rule of three.
  constexpr double kMostWhenNoneSeen = 3;
  if (whole.count == 0) return {0, kMostWhenNoneSeen * unseen_per_seen};

  // The seen part is known. The unseen part differs from its estimate both because the observed
  // rate is off and because it has ups and downs of its own.
  const RateSpread spread = rate_spread(slices, whole, anchored);
  const double by_time = static_cast<double>(whole.count) * unseen_per_seen;
  const double unseen = anchored != nullptr ? anchored->unseen : by_time;
  const double error = std::hypot(
      std::max(unseen, by_time) * std::sqrt(spread.variance * (1 + (1 / unseen_per_seen))),
      anchored != nullptr ? anchored->model_error : 0);
  const double half_width = student_t_quantile(kUpperTail, spread.freedom) * error;
  // Bursts skew the error: a counter that missed them reads both low and steady.
  return {std::max(0.0, unseen - half_width), half_width + std::hypot(half_width, unseen)};
}

}  // namespace

Count scale_reading(const Reading& reading, double scale, std::span<const Reading> slices,
                    const AnchorEstimate* anchored) {
  Count count{.raw = reading.count, .enabled = reading.enabled, .running = reading.running};
  if (reading.running == 0 || reading.evicted) return count;

  const auto seen = static_cast<double>(reading.count);
  if (reading.running >= reading.enabled) {
    count.status = CountStatus::kExact;
    count.value = count.low = count.high = seen * scale;
    return count;
  }
  count.status = CountStatus::kScaled;
  count.is_anchored = anchored != nullptr;
  const double estimate = anchored != nullptr ? seen + anchored->unseen
                                              : seen * share_of(reading.enabled, reading.running);
  count.value = std::round(estimate) * scale;
  const auto observed =
      std::ranges::count_if(slices, [](const Reading& slice) { return slice.running > 0; });
  if (static_cast<std::size_t>(observed) < kFewestSlices) return count;
  const auto [least, most] = unseen_range(reading, slices, anchored);
  count.low = std::floor(seen + least) * scale;
  count.high = std::ceil(seen + most) * scale;
  return count;
}

}  // namespace pmuprof
