// Whether two sampled weights differ by more than their noise.
#pragma once

#include <cstddef>
#include <optional>

#include "report/profile/model/profile.hpp"

namespace pmuprof {

/// Something's weight in each run of a side. A run that lacks it need not be added.
struct RunSums {
  EventTally sum;
  double squares = 0;  ///< Of each run's weight.

  void add_run(const EventTally& tally) {
    sum += tally;
    squares += tally.weight * tally.weight;
  }
};

struct WeightChange {
  EventTally before;  ///< The mean of the runs, but with all their samples.
  EventTally after;
  double error = 0;  ///< The half-width of the interval around delta().

  [[nodiscard]] double delta() const { return after.weight - before.weight; }
  [[nodiscard]] bool is_significant() const { return delta() > error || -delta() > error; }
  /// Nothing if there was no weight before.
  [[nodiscard]] std::optional<double> percent() const;
};

/// An interval for the weight after over that before.
struct RatioBounds {
  double low = 0;
  std::optional<double> high;  ///< Nothing if the weight before may be 0.
};

/// Makes intervals that hold all together 95 times in 100. Each is the wider of those that
/// sampling noise and the differences between runs give.
class ChangeJudge {
 public:
  struct Side {
    EventTally whole;  ///< The mean of all that its runs sampled.
    std::size_t runs = 1;
    /// Its runs may have sampled the same places, so more of them lessen no sampling noise.
    bool repeats_samples = false;

    [[nodiscard]] EventTally mean(const EventTally& sum) const;
  };

  ChangeJudge(const Side& before, const Side& after, std::size_t comparisons);

  /// For totals that were counted, and not estimated from samples.
  [[nodiscard]] ChangeJudge without_sampling() const {
    ChangeJudge exact = *this;
    exact.deviations_ = 0;
    return exact;
  }

  [[nodiscard]] WeightChange judge(const RunSums& before, const RunSums& after) const;
  [[nodiscard]] RatioBounds bound_ratio(const RunSums& before, const RunSums& after) const;

 private:
  struct Errors {
    double before = 0;
    double after = 0;
  };

  /// Each mean's part of the half-width, by Welch's method.
  [[nodiscard]] Errors between_runs(const RunSums& before, const RunSums& after) const;

  Side before_;
  Side after_;
  double runs_before_;
  double runs_after_;
  double usual_before_;  ///< What one sample typically adds to the mean.
  double usual_after_;
  double confidence_;  ///< That the truth is below an interval's top.
  double deviations_;
};

}  // namespace pmuprof
