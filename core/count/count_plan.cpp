#include "core/count/count_plan.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/count/anchor_plan.hpp"
#include "core/count/passes.hpp"
#include "core/count/wanted_events.hpp"
#include "core/event/run_times.hpp"

namespace pmuprof {
namespace {

/// "uncore_imc_0/cas_count_read/" without the "_0".
std::string without_instance(std::string name) {
  const std::size_t slash = name.find('/');
  if (slash == std::string::npos || slash == 0) return name;
  const std::size_t mark = name.find_last_not_of("0123456789", slash - 1);
  if (mark < slash - 1 && name[mark] == '_') name.erase(mark, slash - mark);
  return name;
}

bool is_same_row(const Event& a, const Event& b) {
  return a.typed_index == b.typed_index && (!uses_core_counter(a) || a.pmu == b.pmu);
}

/// The members at `places`, as a group that is pinned or exclusive if `whole` is.
CountGroup part_of(const CountGroup& whole, std::span<const std::size_t> places) {
  CountGroup part;
  for (const std::size_t place : places) {
    part.events.push_back(whole.events[place]);
    part.rows.push_back(whole.rows[place]);
  }
  part.events.front().attr.pinned = whole.leader().attr.pinned;
  part.events.front().attr.exclusive = whole.leader().attr.exclusive;
  return part;
}

class CountPlanner {
 public:
  CountPlanner(EventTrial& trial, CountPlan& plan) : trial_(&trial), plan_(&plan) {}

  std::vector<CountGroup> place(const std::vector<EventGroup>& wanted) {
    make_rows(wanted);
    for (const EventGroup& group : wanted) add_group(group);
    // A row that one instance of its PMU cannot count would be too low.
    std::erase_if(groups_, [&](const CountGroup& group) {
      return std::ranges::all_of(
          group.rows, [&](std::size_t row) { return plan_->rows[row].refusal.has_value(); });
    });
    return std::move(groups_);
  }

 private:
  [[nodiscard]] std::size_t row_of(const Event& event) const {
    const auto row = std::ranges::find_if(
        plan_->rows, [&](const CountRow& known) { return is_same_row(known.event, event); });
    return static_cast<std::size_t>(row - plan_->rows.begin());
  }

  void make_rows(const std::vector<EventGroup>& wanted) {
    for (const EventGroup& group : wanted) {
      for (const Event& event : group.events) {
        if (row_of(event) == plan_->rows.size()) plan_->rows.push_back({.event = event});
      }
    }
    std::ranges::stable_sort(plan_->rows, {},
                             [](const CountRow& row) { return row.event.typed_index; });
    plan_->rows_asked_for = plan_->rows.size();
    times_seen_.resize(plan_->rows.size());
  }

  /// The event as it can be counted behind `so_far`. A refusal goes to its row.
  std::optional<Event> admit(const Event& event, std::span<const Event> so_far) {
    EventTrial::Admission admission = trial_->admit(as_counter(event));
    if (admission.forbidden) throw Error(*admission.refusal);
    if (admission.refusal && is_topdown_share(event)) {
      admission.refusal = Error(event.name + " counts only in a group that slots leads",
                                "Add slots to the events.");
      if (!so_far.empty() &&
          trial_->fit(std::vector{so_far.front(), admission.event}) != EventTrial::Fit::kRefused) {
        admission.refusal.reset();
      }
    }
    const std::size_t index = row_of(event);
    CountRow& row = plan_->rows[index];
    row.event = admission.event;
    if (++times_seen_[index] > 1) row.event.name = without_instance(row.event.name);
    if (!admission.refusal) return std::move(admission.event);
    row.refusal = admission.refusal;
    return std::nullopt;
  }

  void add_group(const EventGroup& wanted) {
    CountGroup group;
    for (const Event& event : wanted.events) {
      if (run_time_of(event.attr)) continue;  // Its row needs no counter.
      if (auto admitted = admit(event, group.events)) {
        group.events.push_back(std::move(*admitted));
        group.rows.push_back(row_of(event));
      }
    }
    if (group.events.empty()) return;
    group.events.front().attr.pinned = wanted.events.front().attr.pinned;
    group.events.front().attr.exclusive = wanted.events.front().attr.exclusive;
    if (group.events.size() == 1 || trial_->fit(group.events) == EventTrial::Fit::kRuns) {
      groups_.push_back(std::move(group));
    } else if (wanted.weak) {
      split_weak(group);
    } else {
      throw trial_->explain_misfit(group.events);
    }
  }

  void split_weak(const CountGroup& group) {
    const auto parts = trial_->pack(group.events, {});
    for (const auto& places : parts) groups_.push_back(part_of(group, places));
    warn(plan_->warnings, WarningCode::kGroupSplit,
         "the weak group {} does not fit the counters, and was split in {}",
         group_name(group.events), parts.size());
  }

  EventTrial* trial_;
  CountPlan* plan_;
  std::vector<CountGroup> groups_;
  std::vector<std::size_t> times_seen_;  ///< For each row.
};

void warn_of_socket_wide_rows(CountPlan& plan) {
  for (const CountRow& row : plan.rows) {
    if (!row.event.system_wide_only || row.refusal) continue;
    plan.warnings.push_back({WarningCode::kSocketWide,
                             row.event.name + " counts whole sockets, whatever runs on them"});
  }
}

void refuse_unknown_times(const TargetOptions& target, CountPlan& plan) {
  if (watches_its_command(target)) return;
  for (CountRow& row : plan.rows) {
    if (run_time_of(row.event.attr).value_or(RunTime::kElapsed) == RunTime::kElapsed) continue;
    row.refusal = Error("user and system times are known only when the target is the command",
                        "Count task-clock, which is their sum.");
  }
}

}  // namespace

bool needs_counter(const Event& event) {
  return event.attr.type != PERF_TYPE_SOFTWARE && event.attr.type != PERF_TYPE_TRACEPOINT;
}

const Event& CountGroup::pmu_member() const {
  const auto bound = std::ranges::find_if(events, [](const Event& event) {
    return uses_core_counter(event) || event.system_wide_only;
  });
  return bound == events.end() ? leader() : *bound;
}

CountPlan plan_counting(Kernel& kernel, const CountOptions& options) {
  const EventCatalog catalog(kernel);
  const std::vector<EventGroup> wanted = wanted_events(catalog, options);
  EventTrial trial(kernel, options.privilege);
  CountPlan plan;
  std::vector<CountGroup> groups = CountPlanner(trial, plan).place(wanted);
  refuse_unknown_times(options.target, plan);
  const Warnings fallbacks = trial.warnings();
  plan.warnings.insert(plan.warnings.begin(), fallbacks.begin(), fallbacks.end());
  if (!options.target.all_cpus || !options.target.cgroups.empty()) warn_of_socket_wide_rows(plan);

  const bool multiplexed = !fit_together(trial, groups);
  if (multiplexed && options.exact) {
    divide_into_passes(catalog, trial, groups, plan);
  } else {
    plan.passes.push_back({.groups = std::move(groups), .multiplexed = multiplexed});
    if (multiplexed && !options.scales_by_time) add_anchors(catalog, trial, plan);
  }
  return plan;
}

}  // namespace pmuprof
