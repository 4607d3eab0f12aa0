#include "core/plan/record_anchors.hpp"

#include <algorithm>
#include <map>

#include "core/probe/anchors.hpp"

namespace pmuprof {
namespace {

std::vector<Event> core_counters_of(const RecordPlan& plan, std::span<const std::size_t> groups) {
  std::vector<Event> events;
  for (const std::size_t group : groups)
    std::ranges::copy_if(plan.groups[group].events, std::back_inserter(events), uses_core_counter);
  return events;
}

bool is_free(const EventTrial& trial, const RecordPlan& plan, std::span<const std::size_t> groups,
             const Event& anchor) {
  const auto fits_beside = [&](std::vector<Event> events) {
    events.resize(trial.longest_fit(events));
    events.push_back(anchor);
    return trial.fit(events) == EventTrial::Fit::kRuns;
  };
  return fits_beside(core_counters_of(plan, groups)) &&
         std::ranges::all_of(groups, [&](const std::size_t& group) {
           return fits_beside(core_counters_of(plan, {&group, 1}));
         });
}

}  // namespace

void plan_anchors(Kernel& kernel, const EventTrial& trial, const Target& target, RecordPlan& plan) {
  if (plan.saves_descriptors || plan.follows_threads() || plan.is_trace()) return;
  std::map<std::string, std::vector<std::size_t>> by_pmu;
  for (std::size_t index = 0; index < plan.groups.size(); ++index) {
    const std::vector<Event>& events = plan.groups[index].events;
    // An anchor could take what a pinned or an exclusive group needs.
    if (events.front().attr.pinned || events.front().attr.exclusive) return;
    if (const auto event = std::ranges::find_if(events, uses_core_counter); event != events.end())
      by_pmu[event->pmu].push_back(index);
  }
  for (const auto& [pmu, groups] : by_pmu) {
    const std::vector<Event> events = core_counters_of(plan, groups);
    if (groups.size() == 1 || trial.fit(events) == EventTrial::Fit::kRuns) continue;
    for (Event& anchor : possible_anchors(EventCatalog(kernel), trial, events)) {
      if (!is_free(trial, plan, groups, anchor)) continue;
      // It joins the others' rings, so it needs their clock.
      anchor.attr.use_clockid = plan.tracker.attr.use_clockid;
      anchor.attr.clockid = plan.tracker.attr.clockid;
      anchor.attr.pinned = 1;
      target.prepare_leader(anchor.attr);
      for (const std::size_t group : groups) plan.groups[group].anchor = plan.groups.size();
      plan.groups.push_back({{.events = {anchor}, .cpus = anchor.cpus}});
      plan.groups.back().is_in_file = false;
      break;
    }
  }
}

}  // namespace pmuprof
