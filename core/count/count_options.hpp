#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/session/target.hpp"
#include "core/session/trial.hpp"

namespace pmuprof {

enum class Breakdown : std::uint8_t { kNone, kPerCpu, kPerThread };

struct CountOptions {
  TargetOptions target;
  Privilege privilege = Privilege::kAll;
  std::vector<std::string> events;  ///< Lists of events; none means the default set.
  unsigned detail = 0;              ///< How many levels of cache events to add.
  bool exact = false;               ///< Run the command once for each set of events that fits.
  Breakdown breakdown = Breakdown::kNone;
  std::optional<Nanos> interval;
};

inline bool watches_running_threads(const TargetOptions& target) {
  return !target.pids.empty() || !target.tids.empty();
}

inline bool watches_whole_cpus(const TargetOptions& target) {
  return !watches_running_threads(target) &&
         (target.all_cpus || !target.cpus.empty() || !target.cgroups.empty());
}

}  // namespace pmuprof
