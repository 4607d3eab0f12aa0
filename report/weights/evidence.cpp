#include "report/weights/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "report/metrics/statistics.hpp"

namespace pmuprof {
namespace {

constexpr std::array<double, kGapBins - 1> kBinEdges = {40e3,  70e3,  110e3,  170e3, 260e3,
                                                        400e3, 650e3, 1000e3, 1700e3};
/// The bins that are short enough to hold one function even when its visits are brief.
constexpr std::size_t kShortBins = 3;
constexpr double kFewestWindows = 8;
constexpr double kLongestDeadTime = 50e3;

using GapHistogram = std::array<GapSums, kGapBins>;

GapHistogram histogram_of(const GapEvidence& evidence, GapSums GapEvidence::Bin::* which,
                          SampleCost cost) {
  GapHistogram histogram;
  for (std::size_t i = 0; i < kGapBins; ++i) histogram[i] = (evidence.bins[i].*which).net_of(cost);
  return histogram;
}

GapSums sum_of(std::span<const GapSums> bins) {
  GapSums sum;
  for (const GapSums& bin : bins) sum += bin;
  return sum;
}

GapSums short_windows(const GapEvidence& evidence, GapSums GapEvidence::Bin::* which) {
  return sum_of(std::span<const GapSums>(histogram_of(evidence, which, {})).first(kShortBins));
}

/// Few windows can all miss a rare burst, and then their scatter says nothing. So the variance is
/// also at least what bursts would give if the true rate were `alternative`.
double rate_variance(const GapSums& sums, const RateModel& model, double alternative) {
  constexpr double kDeadTimeSpread = 0.15;  // It differs a little from one function to the next.
  if (sums.gaps < 2 || sums.length <= 0) return std::numeric_limits<double>::infinity();
  const double seen = sums.residual_squares() * sums.gaps / (sums.gaps - 1);
  const double bursts = model.burst * std::max(alternative * sums.length, model.burst);
  const double distortion = kDeadTimeSpread * model.cost.dead_time * sums.gaps * sums.rate();
  return (std::max(seen, bursts) + squared(distortion)) / squared(sums.length);
}

struct PooledBins {
  GapSums sums;
  std::size_t bins = 0;
  double last_step = 0;  ///< How far the last bin moved the rate: a measure of the bias left.
};

/// Longer gaps are more precise, until they are long enough to take in other functions. So add
/// bins for as long as each agrees with those below it (Lepski's method).
PooledBins pool_bins(const GapHistogram& histogram, const RateModel& model) {
  constexpr double kSigmas = 2.5;
  constexpr double kNegligible = 0.02;
  PooledBins result;
  for (const GapSums& bin : histogram) {
    const GapSums& below = result.sums;
    GapSums both = below;
    both += bin;
    if (below.gaps >= kFewestWindows && bin.gaps >= 2) {
      const double noise = std::sqrt(rate_variance(below, model, both.rate()) +
                                     rate_variance(bin, model, both.rate()));
      if (std::abs(bin.rate() - below.rate()) > (kSigmas * noise) + (kNegligible * both.rate()))
        break;
      result.last_step = std::abs(both.rate() - below.rate());
    }
    result.sums = both;
    ++result.bins;
  }
  return result;
}

struct Share {
  double value = 1;
  double variance = 0;
};

/// The share of a bin's gaps that start in the part and also end there.
double staying(const GapEvidence::Bin& bin) {
  return bin.touching.gaps > 0 ? 2 * bin.inside.gaps / bin.touching.gaps : 0;
}

/// Extends the share of gaps that stay in the part, which falls with their length, back to a gap of
/// no length. Only a shortfall beyond the noise counts.
double contamination_of(const GapEvidence& evidence) {
  GapSums line;  // Of staying against length, with one point for each gap.
  for (std::size_t i = 0; i < kGapBins && (i < kShortBins || line.gaps < 4 * kFewestWindows); ++i) {
    const GapEvidence::Bin& bin = evidence.bins[i];
    line += {.gaps = bin.touching.gaps / 2,
             .length = bin.touching.length / 2,
             .length_squared = bin.touching.length_squared / 2,
             .delta = bin.inside.gaps,
             .length_delta = bin.inside.length};
  }
  const double mean_length = line.length / line.gaps;
  const double mean = line.delta / line.gaps;
  const double spread = line.length_squared - (line.gaps * squared(mean_length));
  if (!(spread > 0)) return 1;
  const double slope = std::min(0.0, (line.length_delta - (mean_length * line.delta)) / spread);
  const double noise =
      std::sqrt(mean * (1 - mean) * ((1 / line.gaps) + (squared(mean_length) / spread)));
  return std::max(0.0, 1 - (mean - (slope * mean_length)) - noise);
}

/// The share of a part's ticks that give samples. A tick that was due soon after a sample in the
/// part tells of the part; a later one tells of it as far as the thread tends to be still there,
/// and otherwise of the program at large.
Share visible_share(const GapEvidence& evidence, const RateModel& model, double time_share,
                    double contamination) {
  constexpr double kPriorTicks = 5;
  double information = kPriorTicks;
  double excess = 0;
  for (std::size_t i = 0; i < kGapBins; ++i) {
    const GapEvidence::Bin& bin = evidence.bins[i];
    const double memory = 1 - contamination - time_share;
    double relevance = i <= kShortBins ? 1 : 0;
    if (memory > 0.1) relevance = std::clamp((staying(bin) - time_share) / memory, 0.0, 1.0);
    information += squared(relevance) * bin.ticks_due;
    excess += relevance * (bin.ticks_skipped - (model.skipped * bin.ticks_due));
  }
  constexpr double kLeastVisible = 0.05;
  const double value = std::clamp(1 - model.skipped - (excess / information), kLeastVisible, 1.0);
  return {value, value * (1 - value) / information};
}

/// One function's windows, and the weight of its squared residuals in a fit.
struct FitTerm {
  GapSums sums;
  double weight = 0;
};

FitTerm fit_term(const GapSums& sums) {
  const double spread = sums.length_squared - (squared(sums.length) / sums.gaps);
  const double covariation = sums.length_delta - (sums.length * sums.delta / sums.gaps);
  const double residual = sums.delta_squared - (squared(sums.delta) / sums.gaps) -
                          (spread > 0 ? squared(covariation) / spread : 0);
  constexpr double kRoundingNoise = 0.1;
  return {sums, 1 / ((std::max(0.0, residual) / sums.gaps) + kRoundingNoise)};
}

/// Least squares with a rate for each function and one cost for all. For a given dead time the
/// rest is linear, so try each.
SampleCost fit_cost(std::span<const FitTerm> terms) {
  constexpr int kSteps = 100;
  constexpr double kUsualDeadTime = 20e3;  // Decides only between fits that are as good.
  SampleCost best;
  double least = std::numeric_limits<double>::max();
  for (int step = 0; step <= kSteps; ++step) {
    SampleCost cost{.dead_time = kLongestDeadTime * step / kSteps};
    double excess = 0;
    double freedom = 0;
    for (const auto& [raw_sums, weight] : terms) {
      const GapSums sums = raw_sums.net_of(cost);
      excess += weight * (sums.delta - (sums.length_delta * sums.length / sums.length_squared));
      freedom += weight * (sums.gaps - (squared(sums.length) / sums.length_squared));
    }
    if (freedom > 0) cost.count = std::max(0.0, excess / freedom);
    double residual = squared(cost.dead_time / kUsualDeadTime);
    for (const auto& [raw_sums, weight] : terms) {
      const GapSums sums = raw_sums.net_of(cost);
      residual +=
          weight * (sums.delta_squared - (squared(sums.length_delta) / sums.length_squared));
    }
    if (residual < least) {
      least = residual;
      best = cost;
    }
  }
  return best;
}

double burst_of(std::span<const GapEvidence> functions, SampleCost cost) {
  double scatter = 0;
  double count = 0;
  for (const GapEvidence& function : functions) {
    const GapSums inside = short_windows(function, &GapEvidence::Bin::inside);
    const GapSums sums = inside.gaps >= kFewestWindows
                             ? inside
                             : short_windows(function, &GapEvidence::Bin::touching);
    scatter += sums.net_of(cost).residual_squares();
    count += sums.delta;
  }
  return count > 0 ? std::max(1.0, scatter / count) : 1;
}

}  // namespace

void GapSums::add(double gap_length, double gap_delta) {
  *this +=
      {1, gap_length, squared(gap_length), gap_delta, squared(gap_delta), gap_length * gap_delta};
}

GapSums& GapSums::operator+=(const GapSums& other) {
  gaps += other.gaps;
  length += other.length;
  length_squared += other.length_squared;
  delta += other.delta;
  delta_squared += other.delta_squared;
  length_delta += other.length_delta;
  return *this;
}

GapSums GapSums::net_of(SampleCost cost) const {
  const auto [dead, count] = cost;
  return {.gaps = gaps,
          .length = length - (gaps * dead),
          .length_squared = length_squared - (2 * dead * length) + (gaps * squared(dead)),
          .delta = delta - (gaps * count),
          .delta_squared = delta_squared - (2 * count * delta) + (gaps * squared(count)),
          .length_delta = length_delta - (dead * delta) - (count * length) + (gaps * dead * count)};
}

double GapSums::residual_squares() const {
  return std::max(0.0,
                  delta_squared - (2 * rate() * length_delta) + (squared(rate()) * length_squared));
}

std::size_t bin_of(double length) {
  return static_cast<std::size_t>(std::ranges::lower_bound(kBinEdges, length) - kBinEdges.begin());
}

GapEvidence& GapEvidence::operator+=(const GapEvidence& other) {
  for (std::size_t i = 0; i < kGapBins; ++i) {
    bins[i].inside += other.bins[i].inside;
    bins[i].touching += other.bins[i].touching;
    bins[i].ticks_due += other.bins[i].ticks_due;
    bins[i].ticks_skipped += other.bins[i].ticks_skipped;
  }
  return *this;
}

/// The first fit rests on short windows alone. It tells which longer ones are clean, and those
/// sharpen the second.
RateModel fit_rate_model(const GapEvidence& whole, std::span<const GapEvidence> functions,
                         double interval) {
  RateModel model{.interval = interval};
  double ticks_due = 1;
  for (const GapEvidence::Bin& bin : whole.bins) {
    ticks_due += bin.ticks_due;
    model.skipped += bin.ticks_skipped;
  }
  model.skipped /= ticks_due;
  for (const bool first : {true, false}) {
    std::vector<FitTerm> terms;
    for (const GapEvidence& function : functions) {
      const std::size_t clean =
          first ? 0
                : pool_bins(histogram_of(function, &GapEvidence::Bin::inside, model.cost), model)
                      .bins;
      // The last bin to be accepted is the likeliest to hide a small bias.
      const GapHistogram histogram = histogram_of(function, &GapEvidence::Bin::inside, {});
      const GapSums sums = sum_of(std::span(histogram).first(std::max(kShortBins + 1, clean) - 1));
      if (sums.gaps >= 2 * kFewestWindows) terms.push_back(fit_term(sums));
    }
    model.cost = fit_cost(terms);
    model.cost.dead_time = std::min(model.cost.dead_time, interval / 2);
    model.burst = burst_of(functions, model.cost);
  }
  return model;
}

std::optional<WindowEstimate> estimate_from_windows(const GapEvidence& evidence,
                                                    const RateModel& model, double time_share,
                                                    double plain_per_sample) {
  const GapHistogram inside = histogram_of(evidence, &GapEvidence::Bin::inside, model.cost);
  const GapHistogram touching = histogram_of(evidence, &GapEvidence::Bin::touching, model.cost);
  // A function that is left within microseconds has hardly any gap with both ends in it. The gaps
  // that touch it still tell the rate of the code around it.
  constexpr double kFewStay = 0.05;
  const bool stays = short_windows(evidence, &GapEvidence::Bin::inside).gaps >=
                     kFewStay * short_windows(evidence, &GapEvidence::Bin::touching).gaps;
  const PooledBins result = pool_bins(stays ? inside : touching, model);
  if (result.sums.gaps < kFewestWindows || result.sums.length <= 0) return std::nullopt;

  const double contamination = contamination_of(evidence);
  const Share visible = visible_share(evidence, model, time_share, contamination);
  const double running = (model.interval - model.cost.dead_time) / visible.value;
  const double rate = std::max(0.0, result.sums.rate());
  const double alternative = std::max(rate, plain_per_sample / running);
  const double per_sample = (rate * running) + (model.cost.count / visible.value);
  return WindowEstimate{
      .per_sample = per_sample,
      .variance = (squared(running) *
                   (rate_variance(result.sums, model, alternative) + squared(result.last_step))) +
                  (squared(per_sample / visible.value) * visible.variance),
      .hidden = 1 - visible.value,
      .contamination = contamination};
}

}  // namespace pmuprof
