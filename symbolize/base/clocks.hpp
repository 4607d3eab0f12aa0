#pragma once

#include <ctime>

#include "core/base/ids.hpp"

namespace pmuprof {

/// For comparing with the times of real files, so it is the host's even under a simulated kernel.
inline Nanos host_clock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<Nanos>(now.tv_sec) * kSecond + static_cast<Nanos>(now.tv_nsec);
}

/// What the wall clock showed when `clock` showed `time`.
inline Nanos wall_time_of(Nanos time, clockid_t clock) {
  return time + host_clock(CLOCK_REALTIME) - host_clock(clock);
}

}  // namespace pmuprof
