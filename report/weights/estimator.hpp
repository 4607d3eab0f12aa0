// Weights that stay right when functions alternate faster than the timers tick.
#pragma once

#include <optional>
#include <vector>

#include "report/weights/evidence.hpp"
#include "report/weights/partition.hpp"

namespace pmuprof {

struct WeightEstimate {
  std::vector<double> weights;  ///< By cell.
  /// By frame: the standard error of the function's weight, apart from sampling error.
  std::vector<double> errors;
  /// By frame: how much of its weight may belong to functions that it alternates with, from 0
  /// to 1.
  std::vector<double> contaminations;
  double from_windows = 0;  ///< The share of the weight that rests on windows.
};

/// Estimates the counters of one timer-led group. pmuprof-weights(7) outlines the method.
class WeightEstimator {
 public:
  /// The profile has its frames, and its tallies have the group's ticks.
  WeightEstimator(const Profile& profile, const GapLog& log);

  /// `plain` is each cell's share of the deltas of the log's `counter`th counter.
  [[nodiscard]] WeightEstimate estimate(std::size_t counter, const std::vector<double>& plain,
                                        bool windows_only) const;
  /// Whether short gaps hold enough of that counter's events, and mostly inside one function, to
  /// show that the functions which cause them are long enough to tell apart.
  [[nodiscard]] bool resolves_functions(std::size_t counter) const;

 private:
  /// A partition, with what all counters share about it.
  struct Level {
    Partition partition;
    std::vector<double> samples;             ///< By part.
    std::vector<Partition::Part> gap_parts;  ///< By gap: the smallest part with both of its ends.
    /// By part: the index of the GapEvidence that takes its gaps. A part with too few samples for
    /// any of its own passes them up.
    std::vector<std::uint32_t> evidence_index;
    std::vector<std::uint32_t> evidence_parents;
  };

  /// What one counter's gaps say about each part of a Level.
  struct Findings {
    std::vector<GapEvidence> evidence;
    std::vector<double> bias_bound;
  };

  [[nodiscard]] Level make_level(Partition partition) const;
  [[nodiscard]] Findings gather(const Level& level, std::size_t counter, double shortest) const;
  [[nodiscard]] RateModel fit_model(std::size_t counter) const;
  /// Shares each part's weight out among its children, from the top down.
  [[nodiscard]] WeightEstimate refine(const Level& level, const Findings& findings,
                                      const RateModel& model, std::vector<double> weights,
                                      bool windows_only) const;
  void keep_thread_totals(const std::vector<double>& plain, std::vector<double>& weights) const;

  const Profile* profile_;
  const GapLog* log_;
  std::vector<double> ticks_;  ///< By cell.
  double interval_ = 0;
  Level functions_;
  std::optional<Level> call_paths_;
};

}  // namespace pmuprof
