// One run of a counting session.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "core/count/count_plan.hpp"
#include "core/count/slice_log.hpp"

namespace pmuprof {

/// The whole run, or one interval of it.
struct CountedSpan {
  Nanos start = 0;  ///< Since counting began.
  Nanos end = 0;
  Tallies tallies;
  SliceLog slices;
  std::map<Tid, std::string> thread_names;  ///< Under Breakdown::kPerThread.
};

struct CountedRun {
  CountedSpan whole;
  TargetEnd end;
  bool from_exec = false;  ///< A command was counted from its start.
  Nanos rotation = 0;      ///< How often perf_mux_hrtimer_handler() rotates the groups.
};

using IntervalListener = std::function<void(const CountedSpan&)>;

/// Counts `pass`, which is one of the plan's, until the target ends or the time is up.
CountedRun count_once(Kernel& kernel, SignalCatcher& signals, const CountOptions& options,
                      const CountPlan& plan, const CountPass& pass,
                      const IntervalListener& on_interval);

}  // namespace pmuprof
