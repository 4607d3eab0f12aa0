#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/event/event.hpp"
#include "core/sys/system_files.hpp"

namespace pmuprof {

enum class SimulatedEvent : std::uint8_t {
  kInstructions,
  kBranches,
  kBranchMisses,
  kCacheReferences,
  kCacheMisses,
  kLoads,
  kLoadMisses,
  kStores,
  kStoreMisses,
  kFetchMisses,
};

inline constexpr std::size_t kSimulatedEvents = 10;

std::optional<SimulatedEvent> simulated_event_of(const perf_event_attr& attr);

/// Those that the lists of `-e` name, or all if there are none. Throws UsageError for any other.
std::vector<Event> simulated_events(const SystemFiles& files, std::span<const std::string> lists);

}  // namespace pmuprof
