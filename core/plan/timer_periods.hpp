#pragma once

#include <cstdint>
#include <vector>

#include "core/base/ids.hpp"

namespace pmuprof {

/// The kernel's timers repeat no faster, whatever they are asked for.
inline constexpr Nanos kShortestTimerPeriod = 10 * kMicrosecond;

/// The period of a timer that ticks alone: a little more than `interval`, which is often a round
/// number that programs repeat at too. Drawing it anew for each run keeps it from locking onto any.
Nanos draw_timer_period(Nanos interval, std::uint64_t seed);

/// Periods for the timers of one group, which together tick a little less than once in
/// `mean_interval`.
///
/// Unrelated periods drift past each other, so that gaps of every length occur, the short ones
/// that the weights rest on included. Drawing them anew for each run keeps them from locking onto
/// a periodic program.
std::vector<Nanos> draw_timer_periods(Nanos mean_interval, std::uint64_t seed);

}  // namespace pmuprof
