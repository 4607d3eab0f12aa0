#include "report/diff/change.hpp"

#include <algorithm>
#include <cmath>

#include "report/metrics/statistics.hpp"

namespace pmuprof {
namespace {

constexpr double kAsGoodAsNormal = 1e4;

/// Sampling gives a weight a variance of this much for each of its units.
double weight_of_a_sample(const EventTally& tally, double otherwise) {
  return tally.weight > 0 && tally.squares > 0 ? tally.squares / tally.weight : otherwise;
}

/// Bonferroni's correction: each comparison gets an equal part of the chance of a false alarm.
double confidence_for(std::size_t comparisons) {
  constexpr double kChanceInEachTail = 0.025;
  return 1 - (kChanceInEachTail / static_cast<double>(std::max<std::size_t>(comparisons, 1)));
}

double variance_of_runs(const RunSums& sums, double runs) {
  if (runs < 2) return 0;
  return std::max(0.0, sums.squares - (squared(sums.sum.weight) / runs)) / (runs - 1);
}

/// Fieller's: the ratios r for which `after - r * before` is within its error of 0.
RatioBounds fieller_bounds(double before, double before_error, double after, double after_error) {
  const double root =
      std::sqrt(std::max(0.0, squared(after * before_error) + squared(before * after_error) -
                                  squared(before_error * after_error)));
  const double sum = (before * after) + root;
  RatioBounds bounds;
  if (after > after_error && sum > 0) bounds.low = (squared(after) - squared(after_error)) / sum;
  if (before > before_error) bounds.high = sum / (squared(before) - squared(before_error));
  return bounds;
}

}  // namespace

std::optional<double> WeightChange::percent() const {
  if (before.weight <= 0) return std::nullopt;
  return 100 * delta() / before.weight;
}

EventTally ChangeJudge::Side::mean(const EventTally& sum) const {
  EventTally mean = sum.scaled(1 / static_cast<double>(runs));
  if (repeats_samples) mean.squares *= static_cast<double>(runs);
  return mean;
}

ChangeJudge::ChangeJudge(const Side& before, const Side& after, std::size_t comparisons)
    : before_(before),
      after_(after),
      runs_before_(static_cast<double>(before.runs)),
      runs_after_(static_cast<double>(after.runs)),
      usual_before_(weight_of_a_sample(before.whole, weight_of_a_sample(after.whole, 1))),
      usual_after_(weight_of_a_sample(after.whole, usual_before_)),
      confidence_(confidence_for(comparisons)),
      deviations_(student_t_quantile(confidence_, kAsGoodAsNormal)) {}

ChangeJudge::Errors ChangeJudge::between_runs(const RunSums& before, const RunSums& after) const {
  double first = variance_of_runs(before, runs_before_);
  double second = variance_of_runs(after, runs_after_);
  if (first + second <= 0) return {};
  // A lone run is taken to vary as those of the other side do.
  const bool has_lone_run = std::min(runs_before_, runs_after_) < 2;
  if (has_lone_run) first = second = first + second;
  first /= runs_before_;
  second /= runs_after_;
  const double freedom = has_lone_run
                             ? std::max(runs_before_, runs_after_) - 1
                             : squared(first + second) / ((squared(first) / (runs_before_ - 1)) +
                                                          (squared(second) / (runs_after_ - 1)));
  const double deviations = student_t_quantile(confidence_, std::max(freedom, 1.0));
  return {deviations * std::sqrt(first), deviations * std::sqrt(second)};
}

/// The samples' own variance is 0 for a side that saw nothing, however coarsely it looked. So the
/// variance is also worked out as if nothing had changed, and the larger is taken.
WeightChange ChangeJudge::judge(const RunSums& before, const RunSums& after) const {
  const EventTally first = before_.mean(before.sum);
  const EventTally second = after_.mean(after.sum);
  const double if_unchanged = (first.weight * weight_of_a_sample(second, usual_after_)) +
                              (second.weight * weight_of_a_sample(first, usual_before_));
  const double sampling = std::max(first.squares + second.squares, if_unchanged);
  const double attribution = squared(first.standard_error) + squared(second.standard_error);
  const Errors runs = between_runs(before, after);
  return {first, second,
          std::max(deviations_ * std::sqrt(sampling + attribution),
                   std::hypot(runs.before, runs.after))};
}

RatioBounds ChangeJudge::bound_ratio(const RunSums& before, const RunSums& after) const {
  const EventTally first = before_.mean(before.sum);
  const EventTally second = after_.mean(after.sum);
  const auto sampling_error = [&](const EventTally& mean, double usual) {
    // A side that saw nothing may have missed a few samples' worth.
    constexpr double kFewestSamples = 4;
    return deviations_ * std::sqrt(std::max(mean.squares, kFewestSamples * squared(usual)) +
                                   squared(mean.standard_error));
  };
  const Errors runs = between_runs(before, after);
  return fieller_bounds(first.weight, std::max(runs.before, sampling_error(first, usual_before_)),
                        second.weight, std::max(runs.after, sampling_error(second, usual_after_)));
}

}  // namespace pmuprof
