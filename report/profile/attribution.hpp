// How the amounts in samples become weights on cells.
#pragma once

#include <cstdint>
#include <vector>

#include "core/perfdata/amounts.hpp"
#include "core/perfdata/sample.hpp"
#include "report/profile/profile.hpp"

namespace pmuprof {

/// Charges each sample's period, or each of its deltas, to the sample's own cell. A timer's weight
/// is its interval and not its delta, which would also hold any time that it could not sample.
class Attribution {
 public:
  /// Writes to the profile's tallies and events.
  explicit Attribution(Profile& profile);

  /// Takes every sample, in time order. `event` is the one that took it.
  void add(CellId cell, std::size_t event, const Sample& sample, const SampleAmounts& amounts);
  /// Records were lost or sampling was paused, so the next deltas span unknown code.
  void note_gap() { ++gaps_; }
  /// Call it once the profile has its frames and its final counts.
  void finish();

 private:
  /// Whether a gap has come since the stream's last sample.
  bool follows_gap(const SampleAmounts& amounts);

  Profile* profile_;
  /// For each event, the mean time between the samples of all the timers that it stands for; 0 if
  /// only the samples' periods tell.
  std::vector<double> intervals_;
  std::uint64_t gaps_ = 0;
  std::vector<std::uint64_t> gaps_seen_;  ///< By stream.
};

}  // namespace pmuprof
