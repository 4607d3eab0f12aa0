// A timer that fires late skips ticks. Recent kernels count those among its lost records and,
// unless its samples read a group, add them to the period of the next.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/perfdata/recording_info.hpp"

namespace pmuprof {

struct TimerTicks {
  std::size_t timer = 0;  ///< An index into the periods; past their end if none fits.
  std::uint64_t count = 1;
};

/// Which of the timers with these periods took a sample, and how many of its ticks that stands for.
inline TimerTicks ticks_in(std::uint64_t sample_period, std::span<const Nanos> periods) {
  for (std::size_t i = 0; i < periods.size(); ++i) {
    if (periods[i] == sample_period) return {i, 1};
  }
  for (std::size_t i = 0; i < periods.size(); ++i) {
    if (periods[i] != 0 && sample_period > periods[i] && sample_period % periods[i] == 0)
      return {i, sample_period / periods[i]};
  }
  return {periods.size(), 1};
}

/// Those of the timers that an event stands for; empty if it is no clock, or its samples have none.
std::vector<Nanos> timer_periods_of(const RecordingInfo& info, std::size_t event);

/// Nothing for a share too small to matter.
std::optional<Warning> skipped_ticks_warning(std::uint64_t skipped, std::uint64_t samples);

}  // namespace pmuprof
