#include "core/plan/wall_plan.hpp"

#include <algorithm>

#include "core/event/catalog.hpp"
#include "core/perfdata/info/wall_time.hpp"
#include "core/perfdata/records/callchain.hpp"
#include "core/perfdata/records/read_block.hpp"
#include "core/plan/sample_fields.hpp"

namespace pmuprof {

void plan_wall_time(Kernel& kernel, const RecordOptions& options, const Target& target,
                    EventTrial& trial, RecordPlan& plan) {
  if (plan.aux)
    throw UsageError("--wall cannot be combined with a hardware trace", "Make two recordings.");
  std::vector<RecordedEvent>& events = plan.info.events;
  const auto timer = std::ranges::find_if(events, [](const RecordedEvent& event) {
    return is_clock(event.attr) && event.attr.sample_period != 0;
  });
  WallPlan& wall =
      plan.wall.emplace(WallPlan{.first_file_event = events.size(),
                                 .timer = static_cast<std::size_t>(timer - events.begin()),
                                 .stack_bytes = options.stack_bytes});
  for (const ThreadState state :
       {ThreadState::kRunning, ThreadState::kRunnable, ThreadState::kBlocked}) {
    RecordedEvent event = wall_event(state);
    set_common_fields(event.attr, {});
    event.attr.read_format = PERF_FORMAT_ID;
    event.attr.sample_type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_WEIGHT;
    event.attr.sample_max_stack = kMostUnwoundFrames;
    event.ids = {file_event_id(event.leader = events.size())};
    events.push_back(std::move(event));
    plan.info.plan->timer_periods.emplace_back();
  }
  if (plan.saves_descriptors) {
    plan.tracker.attr.context_switch = 1;
    return;
  }
  const KernelFeatures features{.lost_counts = (plan.tracker.attr.read_format & kFormatLost) != 0};
  Event reporter = dummy_event();
  set_common_fields(reporter.attr, features);
  reporter.attr.context_switch = 1;
  target.prepare_leader(reporter.attr);
  wall.report_group = plan.groups.size();
  plan.groups.push_back({{.events = {std::move(reporter)}}, wall.first_file_event});
  plan.groups.back().is_in_file = false;

  std::optional<Event> switches = trial.admit_if_possible(
      EventCatalog(kernel).parse("context-switches").front().events.front());
  if (!switches) return;
  PlannedGroup group{{.events = {std::move(*switches)}}, wall.first_file_event};
  perf_event_attr& attr = group.events.front().attr;
  attr.sample_period = 1;
  set_common_fields(attr, features);
  choose_sample_fields(kernel, {.call_graph = options.call_graph}, plan, group);
  target.prepare_leader(attr);
  group.is_in_file = false;
  wall.switch_group = plan.groups.size();
  plan.groups.push_back(std::move(group));
}

}  // namespace pmuprof
