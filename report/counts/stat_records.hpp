// The records of a `perf stat record` file.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/perfdata/read/reader.hpp"

namespace pmuprof {

/// One counter of the file.
struct StoredCounter {
  std::size_t event = 0;
  Cpu cpu = kAnyCpu;
  std::size_t thread = 0;  ///< An index into the threads.

  auto operator<=>(const StoredCounter&) const = default;
};

/// The readings so far: they are running totals.
using StoredReadings = std::map<StoredCounter, FinalCount>;

struct StoredRound {
  Nanos time = 0;
  StoredReadings readings;
};

struct StoredThread {
  Tid tid = kNoTid;  ///< None where whole CPUs were counted.
  std::string comm;
};

enum class StoredBreakdown : std::uint8_t { kNone, kCpu, kThread, kTopology };

struct StatRecords {
  std::vector<StoredThread> threads;
  StoredBreakdown breakdown = StoredBreakdown::kNone;
  std::vector<StoredRound> intervals;
  StoredRound last;  ///< The last whole round, be it an interval or the final one.
};

/// Reads to the end. Damaged records are left out.
StatRecords read_stat_records(Reader& reader);

}  // namespace pmuprof
