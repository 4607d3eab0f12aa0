#include "core/rewrite/count_audit.hpp"

#include <algorithm>
#include <cstring>

#include "core/base/text.hpp"
#include "core/probe/probe.hpp"

namespace pmuprof {

CountAudit::CountAudit(const RecordPlan& plan) : plan_(&plan), events_(plan.info.events.size()) {
  // No trial could show this fault without doing harm.
  may_jump_ = plan.info.host.architecture == "x86_64" &&
              strverscmp(plan.info.host.os_release.c_str(), "6.16") >= 0 &&
              strverscmp(plan.info.host.os_release.c_str(), "7.0") < 0;
}

double CountAudit::most_in(const Sums& sums, Nanos span) const {
  constexpr double kFastestRate = 1000;  // For each ns. Some events add up a queue in every cycle.
  constexpr double kFastestUsualRate = 64;
  constexpr double kRateOfBurst = 0.1;
  constexpr double kOverMean = 4;
  double rate = may_jump_ ? kFastestUsualRate : kFastestRate;
  if (may_jump_ && sums.cpu_time > 0)
    rate = (kOverMean * static_cast<double>(sums.timed) / static_cast<double>(sums.cpu_time)) +
           kRateOfBurst;
  return rate * static_cast<double>(span);
}

std::uint64_t CountAudit::believe(std::size_t event, std::uint64_t delta, Nanos span,
                                  Nanos cpu_time, bool spans_throttle) {
  Sums& sums = events_[event];
  if (spans_throttle && static_cast<double>(delta) > most_in(sums, span)) {
    sums.dropped += delta;
    return 0;
  }
  sums.sampled += delta;
  if (spans_throttle || cpu_time == 0) return delta;
  sums.timed += delta;
  sums.cpu_time += cpu_time;
  return delta;
}

bool CountAudit::take_out_jumps(std::size_t event, FinalCount& count) const {
  const Sums& sums = events_[event];
  count.value -= std::min(count.value, sums.dropped);
  // A jump may have come after the last sample, or in a counter that no sample reads.
  const bool is_absurd =
      was_throttled_ && static_cast<double>(count.value) > most_in(sums, count.running);
  if (is_absurd) count.value = sums.sampled;
  return is_absurd || sums.dropped > 0;
}

void CountAudit::correct(RecordingTotals& totals) const {
  constexpr std::uint64_t kManyPeriods = 1000;
  std::vector<std::string> jumped;
  std::vector<std::string> stuck;
  std::vector<std::string> silent;
  for (const PlannedGroup& group : plan_->groups) {
    for (std::size_t member = 0; member < group.events.size(); ++member) {
      const Event& event = group.events[member];
      const std::size_t index = group.file_event(member);
      std::optional<FinalCount>& count = totals.counts.at(index);
      if (!count || !uses_core_counter(event) || plan_->is_trace()) continue;
      if (take_out_jumps(index, *count)) jumped.push_back(event.name);
      const bool from_exec = group.events.front().attr.enable_on_exec && !group.follows_threads;
      if (is_stuck_at_zero(event.attr, count->value, count->enabled, count->running, from_exec))
        stuck.push_back(event.name);
      // By frequency, the first period is 1.
      const std::uint64_t period = event.attr.freq ? 1 : event.attr.sample_period;
      if (period != 0 && events_[index].samples == 0 && count->value / period > kManyPeriods &&
          event.attr.precise_ip == 0)
        silent.push_back(event.name);
    }
  }
  if (!jumped.empty()) {
    warn(totals.warnings, WarningCode::kCounterJumped,
         "{} jumped when the kernel resumed sampling, so the counts of those pauses are left out; "
         "sample less often, or update the kernel",
         join(jumped, ", "));
  }
  if (!stuck.empty())
    warn(totals.warnings, WarningCode::kStuckAtZero, "{} {}", join(stuck, ", "), kStuckAtZero);
  if (!silent.empty()) {
    warn(totals.warnings, WarningCode::kNoInterrupt,
         "{} counted and never interrupted; `record --weight {}` has a timer read the counters",
         join(silent, ", "), silent.front());
  }
}

}  // namespace pmuprof
