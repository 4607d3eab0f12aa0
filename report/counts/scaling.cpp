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

/// How much more of the count a part has than its share of the time would give it.
double residual(const Reading& part, const Reading& whole) {
  return whole.count == 0
             ? 0
             : share_of(part.count, whole.count) - share_of(part.running, whole.running);
}

/// The slices joined into active periods, in each of which the counter was on the PMU without a
/// break. One begins where coverage rises again.
std::vector<Reading> active_periods_of(std::span<const Reading> slices) {
  constexpr double kFullCoverage = 0.9;
  std::vector<Reading> periods(1);
  double previous = 0;
  bool has_fallen = false;
  for (const Reading& slice : slices) {
    if (slice.enabled == 0) continue;
    const double coverage = share_of(slice.running, slice.enabled);
    if (has_fallen && coverage > previous) {
      periods.emplace_back();
      has_fallen = false;
    }
    has_fallen = has_fallen || (coverage < previous && coverage < kFullCoverage);
    periods.back() += slice;
    previous = coverage;
  }
  return periods;
}

/// As if the slices were drawn at random. Uneven ones are worth fewer than their number.
RateSpread spread_of_slices(std::span<const Reading> slices, const Reading& whole) {
  double squares = 0;
  double weights = 0;
  for (const Reading& slice : slices) {
    squares += squared(residual(slice, whole));
    weights += squared(share_of(slice.running, whole.running));
  }
  const double freedom = std::max(1.0, (1 / weights) - 1);
  return {.variance = squares * (freedom + 1) / freedom, .freedom = freedom};
}

/// From the differences between neighbours, since evenly spaced periods follow a slow drift well.
RateSpread spread_of_periods(std::span<const Reading> periods, const Reading& whole) {
  if (periods.size() < 2) return {};
  double steps = 0;
  for (std::size_t i = 1; i < periods.size(); ++i) {
    steps += squared(residual(periods[i], whole) - residual(periods[i - 1], whole));
  }
  const auto freedom = static_cast<double>(periods.size() - 1);
  return {.variance = steps * (freedom + 1) / (2 * freedom), .freedom = freedom};
}

RateSpread rate_spread(std::span<const Reading> slices, const Reading& whole) {
  const std::vector<Reading> periods = active_periods_of(slices);
  const RateSpread by_slice = spread_of_slices(slices, whole);
  const RateSpread by_period = spread_of_periods(periods, whole);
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
std::pair<double, double> unseen_range(const Reading& whole, std::span<const Reading> slices) {
  const double unseen_per_seen = share_of(whole.enabled - whole.running, whole.running);
  // Having seen none, the rule of three.
  constexpr double kMostWhenNoneSeen = 3;
  if (whole.count == 0) return {0, kMostWhenNoneSeen * unseen_per_seen};

  // The seen part is known. The unseen part differs from its estimate both because the observed
  // rate is off and because it has ups and downs of its own.
  const RateSpread spread = rate_spread(slices, whole);
  const double half_width = student_t_quantile(kUpperTail, spread.freedom) *
                            std::sqrt(spread.variance * (1 + (1 / unseen_per_seen)));
  // Bursts skew the error: a counter that missed them reads both low and steady.
  const double stretch = std::exp(std::asinh(half_width));
  const double unseen = static_cast<double>(whole.count) * unseen_per_seen;
  return {unseen * std::max(0.0, 1 - half_width), unseen * stretch};
}

}  // namespace

Count scale_reading(const Reading& reading, double scale, std::span<const Reading> slices) {
  Count count{.raw = reading.count, .enabled = reading.enabled, .running = reading.running};
  if (reading.running == 0 || reading.evicted) return count;

  const auto seen = static_cast<double>(reading.count);
  if (reading.running >= reading.enabled) {
    count.status = CountStatus::kExact;
    count.value = count.low = count.high = seen * scale;
    return count;
  }
  count.status = CountStatus::kScaled;
  const double estimate = seen * share_of(reading.enabled, reading.running);
  count.value = std::round(estimate) * scale;
  const auto observed =
      std::ranges::count_if(slices, [](const Reading& slice) { return slice.running > 0; });
  if (static_cast<std::size_t>(observed) < kFewestSlices) return count;
  const auto [least, most] = unseen_range(reading, slices);
  count.low = std::floor(seen + least) * scale;
  count.high = std::ceil(seen + most) * scale;
  return count;
}

}  // namespace pmuprof
