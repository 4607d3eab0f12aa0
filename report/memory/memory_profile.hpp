// One pass over a recording's memory accesses, into as many tables as a view needs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/memory/access_names.hpp"
#include "report/memory/access_table.hpp"
#include "report/profile/query/measure.hpp"
#include "report/resolve/filter.hpp"

namespace pmuprof {

struct MemoryOptions {
  std::vector<AccessKeys> tables;
  std::string event;  ///< As `--weight` takes it; empty for all.
  Filter filter;
  std::uint64_t min_latency = 0;
  bool wants_stacks = false;
};

struct MemoryEvent {
  MemorySource source = MemorySource::kNone;
  std::uint64_t accesses = 0;
  /// It is sampled so much less often than another that its stores' latencies are left out.
  bool is_sparse = false;
};

struct MemoryProfile {
  /// The file, its events, its counts of records and the warnings. It has no stacks.
  Profile recording;
  std::vector<MemoryEvent> events;  ///< Parallel to the recording's.
  AccessWeight weight = AccessWeight::kLatency;
  AccessTally whole;  ///< Before the filters: the base of percentages.
  AccessTally kept;
  /// Of the accesses that have a latency.
  std::uint64_t shortest_period = UINT64_MAX;
  std::uint64_t longest_period = 0;
  std::vector<AccessTable> tables;  ///< As asked for.
  AccessNames names;
  /// The same weights by call stack, if that was asked for and the samples have stacks.
  std::optional<Profile> stacks;

  [[nodiscard]] double percent(const AccessTally& part) const;
  /// The 95% half-width of that, in points.
  [[nodiscard]] double error(const AccessTally& part) const;
};

/// Throws Error if no event of the file can have sampled memory.
MemoryProfile load_memory_profile(const ReplayOptions& input, const MemoryOptions& options,
                                  const SystemFiles& system);

/// What a reader must know not to be misled by a memory profile's figures.
Warnings memory_caveats(const MemoryProfile& profile, const MemoryOptions& options);

}  // namespace pmuprof
