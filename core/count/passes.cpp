#include "core/count/passes.hpp"

#include <algorithm>
#include <map>

#include "core/count/wanted_events.hpp"
#include "core/probe/anchors.hpp"

namespace pmuprof {
namespace {

/// The row in `groups` that counts what `control` does, and so saves a counter.
std::optional<std::size_t> equivalent_row(std::span<const CountGroup> groups,
                                          const Event& control) {
  for (const CountGroup& group : groups) {
    for (std::size_t i = 0; i < group.events.size(); ++i) {
      if (counts_the_same(group.events[i], control)) return group.rows[i];
    }
  }
  return std::nullopt;
}

/// `controls` has a group for each type of core.
CountPass with_controls(std::vector<CountGroup> groups, std::span<const CountGroup> controls) {
  CountPass pass{.groups = std::move(groups)};
  for (const CountGroup& control : controls) {
    const auto row = equivalent_row(pass.groups, control.leader());
    if (!row) pass.groups.push_back(control);
    pass.controls.push_back(row.value_or(control.rows.front()));
  }
  return pass;
}

std::vector<CountGroup> admit_controls(const EventCatalog& catalog, EventTrial& trial,
                                       std::string_view name, std::size_t first_row) {
  std::vector<CountGroup> controls;
  for (const EventGroup& group : catalog.parse(name)) {
    EventTrial::Admission admission = trial.admit(group.events.front());
    if (admission.refusal) return {};
    controls.push_back({{std::move(admission.event)}, {first_row + controls.size()}});
  }
  return controls;
}

std::vector<CountGroup> choose_controls(const EventCatalog& catalog, EventTrial& trial,
                                        std::span<const CountGroup> groups, CountPlan& plan) {
  plan.control_name = "instructions:u";
  auto controls = admit_controls(catalog, trial, plan.control_name, plan.rows.size());
  const auto leaves_room = [&](const CountGroup& group) {
    return fit_together(trial, with_controls({group}, controls).groups);
  };
  if (controls.empty() || !std::ranges::all_of(groups, leaves_room)) {
    plan.control_name = "page-faults:u";
    controls = admit_controls(catalog, trial, plan.control_name, plan.rows.size());
  }
  for (const CountGroup& control : controls) plan.rows.push_back({.event = control.leader()});
  return controls;
}

/// The groups that add up to the same rows, which have to be in one pass.
std::vector<std::vector<CountGroup>> inseparable_sets(std::span<const CountGroup> groups) {
  std::vector<std::vector<CountGroup>> sets;
  for (const CountGroup& group : groups) {
    const auto shares_a_row = [&](const CountGroup& other) {
      return std::ranges::find_first_of(other.rows, group.rows) != other.rows.end();
    };
    const auto set = std::ranges::find_if(
        sets, [&](const auto& members) { return std::ranges::any_of(members, shares_a_row); });
    (set == sets.end() ? sets.emplace_back() : *set).push_back(group);
  }
  return sets;
}

/// Tries groups of one PMU as a single group.
bool share_their_pmu(const EventTrial& trial, std::span<const CountGroup* const> groups) {
  if (groups.size() == 1) return true;
  std::vector<Event> events;
  for (const CountGroup* const group : groups) {
    if (group->leader().attr.exclusive) return false;
    const bool must_lead = std::ranges::any_of(group->events, is_topdown_share);
    std::ranges::copy_if(group->events,
                         std::inserter(events, must_lead ? events.begin() : events.end()),
                         needs_counter);
  }
  events.front().attr.pinned = 0;
  return trial.fit(events) == EventTrial::Fit::kRuns;
}

}  // namespace

bool fit_together(const EventTrial& trial, std::span<const CountGroup> groups) {
  std::map<std::string, std::vector<const CountGroup*>> by_pmu;
  for (const CountGroup& group : groups) {
    if (needs_counter(group.pmu_member())) by_pmu[group.pmu_member().pmu].push_back(&group);
  }
  return std::ranges::all_of(
      by_pmu, [&](const auto& entry) { return share_their_pmu(trial, entry.second); });
}

void divide_into_passes(const EventCatalog& catalog, EventTrial& trial,
                        std::span<const CountGroup> groups, CountPlan& plan) {
  const std::vector<CountGroup> controls = choose_controls(catalog, trial, groups, plan);
  std::vector<std::vector<CountGroup>> passes;
  for (const std::vector<CountGroup>& set : inseparable_sets(groups)) {
    const auto home = std::ranges::find_if(passes, [&](std::vector<CountGroup> members) {
      members.insert(members.end(), set.begin(), set.end());
      return fit_together(trial, with_controls(std::move(members), controls).groups);
    });
    auto& members = home == passes.end() ? passes.emplace_back() : *home;
    members.insert(members.end(), set.begin(), set.end());
  }
  for (auto& members : passes) plan.passes.push_back(with_controls(std::move(members), controls));
}

}  // namespace pmuprof
