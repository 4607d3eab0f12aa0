#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/cpu_model/cache_model.hpp"
#include "core/probe/trial.hpp"
#include "core/sys/control_channel.hpp"
#include "core/target/target.hpp"

namespace pmuprof {

enum class Breakdown : std::uint8_t { kNone, kPerCpu, kPerThread };

struct CountOptions {
  TargetOptions target;
  Privilege privilege = Privilege::kAll;
  std::vector<std::string> events;       ///< Lists of events; none means the default set.
  bool times_only = false;               ///< No default set either.
  unsigned detail = 0;                   ///< How many levels of cache events to add.
  bool exact = false;                    ///< Run the command once for each set of events that fits.
  bool scales_by_time = false;           ///< Count no anchor.
  std::optional<CacheModel> simulation;  ///< Run the command on a simulated CPU.
  Breakdown breakdown = Breakdown::kNone;
  std::optional<Nanos> interval;
  Nanos delay = 0;  ///< How long after the target's start counting begins.
  /// Either ends counting, and with it the command.
  std::optional<Nanos> timeout;
  std::optional<std::uint64_t> most_intervals;
  std::optional<ControlOptions> control;
  std::string before_each_run;  ///< Shell commands, which are not counted.
  std::string after_each_run;
  bool syncs = false;  ///< Write out the file systems before each run.
};

}  // namespace pmuprof
