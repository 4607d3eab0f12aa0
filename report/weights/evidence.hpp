// What the gaps of each length say about one function's rate.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>

#include "report/weights/gap_log.hpp"

namespace pmuprof {

/// What taking a sample adds to every gap: delta = rate × (length − dead_time) + count.
struct SampleCost {
  double dead_time = 0;
  double count = 0;
};

/// Sums over gaps, enough to fit a line to their deltas against their lengths.
struct GapSums {
  double gaps = 0;
  double length = 0;
  double length_squared = 0;
  double delta = 0;
  double delta_squared = 0;
  double length_delta = 0;

  void add(double gap_length, double gap_delta);
  GapSums& operator+=(const GapSums& other);
  /// The sums as they would be without the cost of sampling.
  [[nodiscard]] GapSums net_of(SampleCost cost) const;
  [[nodiscard]] double rate() const { return length > 0 ? delta / length : 0; }
  /// The sum of squares that rate() leaves unexplained.
  [[nodiscard]] double residual_squares() const;
};

/// Gaps are sorted by length into bins, each about half as long again as the one before.
inline constexpr std::size_t kGapBins = 10;
std::size_t bin_of(double length);

/// The gaps that bear on one part of a profile: a function, or a call path with all below it.
struct GapEvidence {
  struct Bin {
    GapSums inside;        ///< With both ends in the part.
    GapSums touching;      ///< Counted once for each end that is in the part.
    double ticks_due = 0;  ///< Ticks that were due this soon after a sample in the part.
    double ticks_skipped = 0;
  };

  std::array<Bin, kGapBins> bins;

  GapEvidence& operator+=(const GapEvidence& other);
};

/// What the windows make of one part.
struct WindowEstimate {
  double per_sample = 0;  ///< The events that each of its samples stands for.
  double variance = 0;
  double hidden = 0;  ///< The share of its ticks that gave no sample.
  /// How often even the shortest gap that starts in the part ends outside it. Near 1, its visits
  /// are too short to tell its rate from its neighbours'.
  double contamination = 0;
};

/// What all parts share, for one counter.
struct RateModel {
  double interval = 0;  ///< The mean time between ticks.
  double skipped = 0;   ///< The share of ticks that gave no sample.
  SampleCost cost;
  double burst = 1;  ///< How many events tend to come at once: a count's variance over its mean.
};

RateModel fit_rate_model(const GapEvidence& whole, std::span<const GapEvidence> functions,
                         double interval);

/// `plain_per_sample` is what plain deltas give each of the part's samples. Nothing if the part has
/// too few windows.
std::optional<WindowEstimate> estimate_from_windows(const GapEvidence& evidence,
                                                    const RateModel& model, double time_share,
                                                    double plain_per_sample);

}  // namespace pmuprof
