// Whether two sampled weights differ by more than their noise.
#pragma once

#include <cstddef>
#include <optional>

#include "report/profile/query/measure.hpp"

namespace pmuprof {

struct WeightChange {
  EventTally before;
  EventTally after;
  double error = 0;  ///< The half-width of the interval around delta().

  [[nodiscard]] double delta() const { return after.weight - before.weight; }
  [[nodiscard]] bool is_significant() const { return delta() > error || -delta() > error; }
  /// Nothing if there was no weight before.
  [[nodiscard]] std::optional<double> percent() const;
};

/// Makes intervals that hold all together 95 times in 100.
class ChangeJudge {
 public:
  ChangeJudge(const Measure& before, const Measure& after, std::size_t comparisons);

  [[nodiscard]] WeightChange judge(const EventTally& before, const EventTally& after) const;

 private:
  double usual_before_;  ///< What one sample typically weighs.
  double usual_after_;
  double deviations_;
};

}  // namespace pmuprof
