// What `stat` does: runs, passes and comparisons.
#pragma once

#include <functional>
#include <span>

#include "core/count/count_plan.hpp"
#include "report/counts/comparison.hpp"
#include "report/counts/stat_result.hpp"

namespace pmuprof {

/// Where a measurement has got to. Both count from 1; run 0 is the warm-up of a comparison.
struct MeasureProgress {
  std::size_t run = 1;
  std::size_t runs = 1;
  std::size_t pass = 1;
  std::size_t passes = 1;
};

struct MeasureListener {
  /// Before each start of the command.
  std::function<void(const MeasureProgress&)> progress = [](const MeasureProgress&) {};
  /// Takes each interval as it ends, and then the result keeps only the last. It may be empty.
  std::function<void(const StatResult&, std::span<const PartCounts>)> interval;
  /// Turns the parts of a run or an interval into those to keep. It may be empty.
  std::function<std::vector<PartCounts>(const StatResult&, const std::vector<PartCounts>&)> regroup;
  /// Asked once the runs are done, with each command's; `a` is empty if there is one command. It
  /// may be empty.
  std::function<bool(std::span<const StatResult> a, std::span<const StatResult> b)> wants_more;
};

struct Measured {
  StatResult result;
  int exit_code = 0;
  std::optional<StatResult> other;  ///< Of the second command, in a comparison.
  Judgement judgement;
};

/// On the real CPU or a simulated one.
CountPlan plan_measurement(Kernel& kernel, const CountOptions& options);

/// Counts `runs` times, or until a run fails or is stopped. Such a run is left out of the means if
/// there are others.
Measured measure_counts(Kernel& kernel, const CountOptions& options, std::size_t runs,
                        const MeasureListener& listener);

/// Runs both commands once to warm up, and then each `fixed_runs` times, interleaved. Without that,
/// it goes on until the times are precise enough, within a limit. If a command fails or is stopped
/// before each has two runs, the result is that run, with no other.
Measured measure_pair(Kernel& kernel, const CountOptions& options, const Command& a,
                      const Command& b, std::optional<std::size_t> fixed_runs,
                      const MeasureListener& listener);

}  // namespace pmuprof
