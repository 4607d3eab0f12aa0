// What core/count does with a PMU, on a simulated CPU.
#pragma once

#include "core/count/counting.hpp"

namespace pmuprof {

/// Throws UsageError for an option that needs the real CPU.
CountPlan plan_simulated_counting(const Kernel& kernel, const CountOptions& options);

CountedRun simulate_once(Kernel& kernel, SignalCatcher& signals, const CountOptions& options,
                         const CountPlan& plan);

}  // namespace pmuprof
