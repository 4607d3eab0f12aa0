#include "core/recorder/capture_warnings.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace pmuprof {
namespace {

double to_one_digit(double value) {
  const double unit = std::pow(10, std::floor(std::log10(std::max(value, 1.0))));
  return std::max(std::round(value / unit), 1.0) * unit;
}

}  // namespace

std::string way_to_lighter_load(const RecordOptions& options, const RecordPlan& plan,
                                const Tally& tally) {
  constexpr std::uint32_t kModestStackBytes = 8 << 10;
  const double excess = 2 * static_cast<double>(tally.samples + tally.lost + 1) /
                        static_cast<double>(tally.samples + 1);
  std::string flag = "-F";
  if (options.period) {
    flag = fmt::format("-c {:.0f}", to_one_digit(static_cast<double>(*options.period) * excess));
  } else if (const std::uint64_t rate = plan.sampling_rate()) {
    flag = fmt::format("-F {:.0f}", to_one_digit(static_cast<double>(rate) / excess));
  }
  return fmt::format("sample less often ({}){}", flag,
                     plan.stack_bytes > kModestStackBytes
                         ? " or copy less of each stack (--call-graph dwarf,8K)"
                         : "");
}

std::string way_to_larger_rings(std::size_t ring_bytes, bool memory_is_short) {
  if (memory_is_short) return "allow larger rings (ulimit -l)";
  return fmt::format("use larger rings (-m {}M)",
                     std::clamp<std::size_t>((4 * ring_bytes) >> 20U, 1, 4096));
}

Warnings loss_warnings(const Tally& tally, const std::string& advice) {
  Warnings warnings;
  if (tally.lost > 0) {
    const double share =
        100 * static_cast<double>(tally.lost) / static_cast<double>(tally.lost + tally.samples);
    warn(warnings, WarningCode::kLostRecords, "{} lost ({:.1f}%){}", count_of(tally.lost, "record"),
         share, advice);
  }
  if (tally.truncations > 0) {
    warnings.push_back({WarningCode::kTraceTruncated,
                        "the hardware trace has " + count_of(tally.truncations, "gap")});
  }
  if (tally.throttles > 0) {
    warn(warnings, WarningCode::kThrottled,
         "the kernel paused sampling {}; sample less often, or raise "
         "kernel.perf_event_max_sample_rate",
         count_of(tally.throttles, "time"));
  }
  return warnings;
}

Warnings gap_warnings(const Tally& tally, const RecordPlan& plan, bool memory_is_short) {
  Warnings warnings;
  const std::string advice =
      memory_is_short ? "allow larger buffers (ulimit -l)" : "use larger buffers (-m)";
  if (tally.lost > 0) {
    const bool in_batches = plan.groups.front().samples_bts;
    warn(warnings, WarningCode::kLostRecords, "{} lost{}; {}", count_of(tally.lost, "record"),
         in_batches ? ", each up to 2,560 branches" : "", advice);
  }
  if (tally.truncations > 0) {
    warn(warnings, WarningCode::kTraceTruncated,
         "the trace has {}, where a thread had just started or its buffer was full; for the "
         "latter, {}",
         count_of(tally.truncations, "gap"), advice);
  }
  if (tally.throttles > 0) {
    warn(warnings, WarningCode::kThrottled,
         "the kernel paused sampling {}; a longer period (-c) would cover the run evenly",
         count_of(tally.throttles, "time"));
  }
  return warnings;
}

Warnings trace_caveats(const Tally& tally, const RecordPlan& plan) {
  Warnings warnings;
  if (tally.branches == plan.max_branches) {
    warn(warnings, WarningCode::kMaxBranches, "the trace ends at {}; the command ran on",
         count_of(tally.branches, "branch"));
  }
  if (tally.execs > 1 && (plan.aux || plan.groups.front().samples_bts)) {
    warn(warnings, WarningCode::kTraceSpansExec,
         "BTS records have no time of their own, so the last branches before an exec may get the "
         "next program's names");
  }
  return warnings;
}

Warnings multiplexing_warnings(const RecordPlan& plan, const RecordingTotals& totals) {
  Warnings warnings;
  double lowest = 1;
  bool is_anchored = false;
  for (std::size_t event = 0; event < totals.counts.size(); ++event) {
    const std::optional<FinalCount>& count = totals.counts[event];
    if (!count || count->running == count->enabled || is_clock(plan.info.events[event].attr))
      continue;
    if (count->running == 0) {
      warnings.push_back(
          {WarningCode::kNeverRan, plan.info.events[event].name +
                                       " never got a counter; record for longer, or fewer events"});
    } else {
      is_anchored = is_anchored || count->unseen > 0;
      lowest = std::min(lowest,
                        static_cast<double>(count->running) / static_cast<double>(count->enabled));
    }
  }
  if (lowest < 1) {
    warn(warnings, WarningCode::kMultiplexed,
         "events shared the counters, some running for only {:.0f}% of the time; weights are "
         "scaled by {}",
         100 * lowest, is_anchored ? "an anchor" : "time");
  }
  return warnings;
}

}  // namespace pmuprof
