#include "core/plan/file_events.hpp"

#include <algorithm>

#include "core/perfdata/info/timer_ticks.hpp"
#include "core/perfdata/records/callchain.hpp"
#include "core/plan/memory_groups.hpp"

namespace pmuprof {
namespace {

void show_as_unwound(perf_event_attr& attr) {
  if ((attr.sample_type & PERF_SAMPLE_STACK_USER) == 0) return;
  attr.sample_type &= ~std::uint64_t{PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER};
  attr.sample_regs_user = 0;
  attr.sample_stack_user = 0;
  if (attr.sample_max_stack == 0) attr.sample_max_stack = kMostUnwoundFrames;
}

Nanos timer_period(const perf_event_attr& clock) {
  return clock.freq ? kSecond / clock.sample_freq : clock.sample_period;
}

/// Values become one running total for each id, so the file must not say that threads inherit.
RecordedEvent as_recorded(const PlannedGroup& group, std::size_t member) {
  const Event& event = group.events[member];
  RecordedEvent recorded{.attr = event.attr,
                         .ids = {file_event_id(group.file_event(member))},
                         .name = event.name,
                         .leader = group.first_file_event,
                         .unit = event.unit,
                         .scale = event.scale};
  recorded.attr.sample_type |= PERF_SAMPLE_PERIOD;
  recorded.attr.read_format = PERF_FORMAT_ID;
  if (group.sample_read) {
    const perf_event_attr& leader = group.events.front().attr;
    recorded.attr.sample_type = leader.sample_type | PERF_SAMPLE_PERIOD;
    recorded.attr.sample_regs_user = leader.sample_regs_user;
    recorded.attr.branch_sample_type = leader.branch_sample_type;
    recorded.attr.read_format |= PERF_FORMAT_GROUP;
    recorded.attr.inherit = 0;
  } else if (event.attr.sample_period == 0) {
    // perf prints a field only if every event has it, even a leader that never samples.
    recorded.attr.sample_type |= group.events.back().attr.sample_type & kAccessFields;
  }
  show_as_unwound(recorded.attr);
  return recorded;
}

}  // namespace

void add_file_events(const PlannedGroup& group, RecordingInfo& info) {
  for (std::size_t member = 0; member < group.events.size(); ++member) {
    const perf_event_attr& attr = group.events[member].attr;
    if (group.file_event(member) == info.events.size()) {
      info.events.push_back(as_recorded(group, member));
      info.plan->timer_periods.emplace_back();
    }
    if (!is_clock(attr) || attr.sample_period == 0) continue;
    std::vector<Nanos>& periods = info.plan->timer_periods.back();
    periods.push_back(timer_period(attr));
    if (periods.size() > 1) info.events.back().attr.sample_period = period_of_tick(periods, 0);
  }
}

std::vector<Metric> choose_metrics(const RecordingInfo& info) {
  std::vector<Metric> metrics = derive_metrics(info, event_roles(info));
  const auto reads_group = [&](std::size_t event) {
    return (info.events[event].attr.sample_type & PERF_SAMPLE_READ) != 0;
  };
  for (Metric& metric : metrics) {
    if (metric.is_time && !std::ranges::all_of(metric.events, reads_group))
      std::erase_if(metric.events, reads_group);
  }
  return metrics;
}

}  // namespace pmuprof
