// Splits a known total between parts, each of which has two estimates.
#pragma once

#include <optional>
#include <span>

namespace pmuprof {

struct BlendPart {
  struct Windows {
    double weight = 0;
    double variance = 0;
    double hidden = 0;  ///< The share of the part's time that no window can see into.
  };

  /// From all the deltas: precise, but biased if visits to the part are short.
  double plain = 0;
  /// The events in gaps with only one end in the part, which bound that bias.
  double bias_bound = 0;
  /// From short gaps: unbiased, but noisy.
  std::optional<Windows> windows;
  double contamination = 0;  ///< The share of even its shortest gaps that hold other parts' code.

  // The results.
  double weight = 0;
  double variance = 0;
  double window_share = 0;  ///< From 0 for the plain estimate to 1 for the windows'.
};

/// Moves each part towards its windows as far as they prove the plain estimate wrong, or all the
/// way if `windows_only`. The weights add up to what the plain estimates do.
void blend(std::span<BlendPart> parts, bool windows_only);

}  // namespace pmuprof
