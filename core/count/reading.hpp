// What counters have counted, before any scaling.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <vector>

#include "core/base/ids.hpp"

namespace pmuprof {

struct Reading {
  std::uint64_t count = 0;
  /// How long it should have counted. Time on CPUs that it does not cover is left out.
  Nanos enabled = 0;
  Nanos running = 0;
  bool evicted = false;  ///< It is pinned, did not get its counter, and was switched off for good.

  Reading& operator+=(const Reading& other) {
    count += other.count;
    enabled += other.enabled;
    running += other.running;
    evicted = evicted || other.evicted;
    return *this;
  }
};

/// One for each row of the plan.
using Readings = std::vector<Reading>;

/// A CPU or a thread.
struct Place {
  Cpu cpu = kAnyCpu;
  Tid tid = kNoTid;

  auto operator<=>(const Place&) const = default;
};

/// All that was counted between two moments.
struct Tallies {
  Readings totals;
  std::map<Place, Readings> places;  ///< Only under a breakdown.
};

}  // namespace pmuprof
