#include "report/diff/change.hpp"

#include <algorithm>
#include <cmath>

#include "report/metrics/statistics.hpp"

namespace pmuprof {
namespace {

/// Sampling gives a weight a variance of this much for each of its units.
double weight_of_a_sample(const EventTally& tally, double otherwise) {
  return tally.weight > 0 && tally.squares > 0 ? tally.squares / tally.weight : otherwise;
}

/// Bonferroni's correction: each comparison gets an equal part of the chance of a false alarm.
double deviations_for(std::size_t comparisons) {
  constexpr double kChanceInEachTail = 0.025;
  constexpr double kAsGoodAsNormal = 1e4;
  const auto parts = static_cast<double>(std::max<std::size_t>(comparisons, 1));
  return student_t_quantile(1 - (kChanceInEachTail / parts), kAsGoodAsNormal);
}

}  // namespace

std::optional<double> WeightChange::percent() const {
  if (before.weight <= 0) return std::nullopt;
  return 100 * delta() / before.weight;
}

ChangeJudge::ChangeJudge(const Measure& before, const Measure& after, std::size_t comparisons)
    : usual_before_(weight_of_a_sample(before.attributed, weight_of_a_sample(after.attributed, 1))),
      usual_after_(weight_of_a_sample(after.attributed, usual_before_)),
      deviations_(deviations_for(comparisons)) {}

/// The samples' own variance is 0 for a side that saw nothing, however coarsely it looked. So the
/// variance is also worked out as if nothing had changed, and the larger is taken.
WeightChange ChangeJudge::judge(const EventTally& before, const EventTally& after) const {
  const double if_unchanged = (before.weight * weight_of_a_sample(after, usual_after_)) +
                              (after.weight * weight_of_a_sample(before, usual_before_));
  const double sampling = std::max(before.squares + after.squares, if_unchanged);
  const double attribution = (before.standard_error * before.standard_error) +
                             (after.standard_error * after.standard_error);
  return {before, after, deviations_ * std::sqrt(sampling + attribution)};
}

}  // namespace pmuprof
