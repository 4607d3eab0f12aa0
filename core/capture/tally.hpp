#pragma once

#include <cstdint>

namespace pmuprof {

/// What has gone into a recording.
struct Tally {
  std::uint64_t samples = 0;
  std::uint64_t lost = 0;
  std::uint64_t skipped_ticks = 0;  ///< Of a timer that fired late: see timer_ticks.hpp.
  std::uint64_t throttles = 0;
  std::uint64_t truncations = 0;  ///< Stretches that are missing from AUX areas.
  std::uint64_t gaps = 0;         ///< Stretches that are missing, for any of the three reasons.
  std::uint64_t execs = 0;
  std::uint64_t branches = 0;  ///< Counted only in a branch trace.
};

}  // namespace pmuprof
