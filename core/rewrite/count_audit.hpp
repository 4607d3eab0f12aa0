#pragma once

#include <cstdint>
#include <vector>

#include "core/plan/record_plan.hpp"

namespace pmuprof {

/// Holds the hardware's counts against its samples, and so finds counters that cannot be believed.
///
/// From Linux 6.16 until March 2026, x86 can restart a throttled counter with another's value.
class CountAudit {
 public:
  explicit CountAudit(const RecordPlan& plan);

  void note_throttle() { was_throttled_ = true; }
  void note_sample(std::size_t event, std::uint64_t period) {
    ++events_[event].samples;
    events_[event].sampled += period;
  }
  /// Takes how far a counter that is read moved in `span`, and returns how much of that to believe.
  /// `cpu_time` is the part of that in which its thread ran, or 0 if no clock tells.
  std::uint64_t believe(std::size_t event, std::uint64_t delta, Nanos span, Nanos cpu_time,
                        bool spans_throttle);
  /// Mends the final counts, and warns of what it has found.
  void correct(RecordingTotals& totals) const;

 private:
  struct Sums {
    std::uint64_t samples = 0;
    std::uint64_t sampled = 0;  ///< Periods, or deltas that were believed.
    std::uint64_t timed = 0;    ///< The deltas whose CPU time is known...
    Nanos cpu_time = 0;         ///< ...and that time.
    std::uint64_t dropped = 0;
  };

  /// The most that the event can have counted in that time.
  [[nodiscard]] double most_in(const Sums& sums, Nanos span) const;
  /// True if it had to.
  bool take_out_jumps(std::size_t event, FinalCount& count) const;

  const RecordPlan* plan_;
  std::vector<Sums> events_;
  bool may_jump_ = false;  ///< Elsewhere only what no core can count is left out.
  bool was_throttled_ = false;
};

}  // namespace pmuprof
