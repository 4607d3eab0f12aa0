// A timer that fires late skips ticks. Recent kernels count those among its lost records and,
// unless its samples read a group, add them to the period of the next.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/perfdata/info/recording_info.hpp"

namespace pmuprof {

struct TimerTicks {
  std::size_t timer = 0;  ///< An index into the periods; past their end if none fits.
  std::uint64_t count = 1;
};

/// The mean time between the ticks of all these timers; 0 if there are none.
double mean_interval(std::span<const Nanos> periods);

/// What the file's PERIOD field holds for a tick of one of several timers: the time that it stands
/// for, since other readers add these up, plus the timer's index in ns.
inline Nanos period_of_tick(std::span<const Nanos> periods, std::size_t timer) {
  return static_cast<Nanos>(mean_interval(periods)) + timer;
}

/// Which of the timers with these periods took a sample, and how many of its ticks that stands for.
/// `sample_period` is from period_of_tick(), or is the kernel's.
TimerTicks ticks_in(std::uint64_t sample_period, std::span<const Nanos> periods);

/// Those of the timers that an event stands for; empty if it is no clock, or its samples have none.
std::vector<Nanos> timer_periods_of(const RecordingInfo& info, std::size_t event);

/// Nothing for a share too small to matter.
std::optional<Warning> skipped_ticks_warning(std::uint64_t skipped, std::uint64_t samples);

}  // namespace pmuprof
