#include "core/perfdata/info/timer_ticks.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/event/event.hpp"

namespace pmuprof {

double mean_interval(std::span<const Nanos> periods) {
  double rate = 0;
  for (const Nanos period : periods) {
    if (period > 0) rate += 1 / static_cast<double>(period);
  }
  return rate > 0 ? 1 / rate : 0;
}

TimerTicks ticks_in(std::uint64_t sample_period, std::span<const Nanos> periods) {
  for (std::size_t i = 0; i < periods.size(); ++i) {
    if (periods[i] == sample_period) return {i, 1};
  }
  for (std::size_t i = 0; i < periods.size(); ++i) {
    if (periods[i] != 0 && sample_period > periods[i] && sample_period % periods[i] == 0)
      return {i, sample_period / periods[i]};
  }
  return {std::min<std::size_t>(sample_period - period_of_tick(periods, 0), periods.size()), 1};
}

std::vector<Nanos> timer_periods_of(const RecordingInfo& info, std::size_t event) {
  const perf_event_attr& attr = info.events[event].attr;
  if (!is_clock(attr) || attr.sample_period == 0 || (attr.sample_type & PERF_SAMPLE_PERIOD) == 0)
    return {};
  if (info.plan && event < info.plan->timer_periods.size()) return info.plan->timer_periods[event];
  return {attr.freq != 0 ? kSecond / attr.sample_freq : attr.sample_period};
}

std::optional<Warning> skipped_ticks_warning(std::uint64_t skipped, std::uint64_t samples) {
  const auto ticks = static_cast<double>(skipped) + static_cast<double>(samples);
  if (static_cast<double>(skipped) <= ticks / 100) return std::nullopt;
  return Warning{
      WarningCode::kSkippedTicks,
      fmt::format("the timer fired late, and skipped {:.0f}% of its ticks; a lower -F avoids that",
                  100 * static_cast<double>(skipped) / ticks)};
}

}  // namespace pmuprof
