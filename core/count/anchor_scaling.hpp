// Estimates what a multiplexed event counted while it was off the PMU.
//
// An anchor is an event, such as instructions, that some counter has at all times. The event's rate
// is regressed on the anchor's where both were seen, and predicted from the anchor's elsewhere.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/count/slice_log.hpp"

namespace pmuprof {

/// The rows of a SliceLog that count an event's anchor.
struct AnchorRows {
  std::optional<std::size_t> own;   ///< In its group.
  std::vector<std::size_t> others;  ///< Those that run while it does not.
};

struct AnchorEstimate {
  double unseen = 0;
  /// For each slice, its count less what the other active periods predict for it.
  std::vector<double> residuals;
  /// How far off `unseen` may be for want of a model, or of slices like the unseen ones.
  double model_error = 0;
};

/// For each slice, the number of its active period, in which the counter was on the PMU without a
/// break. One begins where coverage rises again.
std::vector<std::size_t> active_periods_of(std::span<const Reading> slices);

/// Several regressions, one of which is scaling by time, are weighted by how well they predict
/// active periods that they were not fitted to. Nothing if there are too few periods to tell.
std::optional<AnchorEstimate> estimate_by_anchor(const SliceLog& log, std::size_t row,
                                                 const AnchorRows& anchors);

}  // namespace pmuprof
