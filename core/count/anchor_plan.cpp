#include "core/count/anchor_plan.hpp"

#include <algorithm>
#include <map>

#include "core/count/passes.hpp"
#include "core/count/wanted_events.hpp"
#include "core/probe/anchors.hpp"

namespace pmuprof {
namespace {

using Groups = std::vector<CountGroup>;

std::vector<Event> events_in(const Groups& groups) {
  std::vector<Event> events;
  for (const CountGroup& group : groups)
    std::ranges::copy_if(group.events, std::back_inserter(events), uses_core_counter);
  return events;
}

/// The groups of one core PMU.
class AnchorPlanner {
 public:
  AnchorPlanner(const EventTrial& trial, CountPlan& plan, Groups groups)
      : trial_(&trial), plan_(&plan) {
    for (CountGroup& group : groups)
      (group.leader().attr.pinned ? pinned_ : rotating_).push_back(std::move(group));
  }

  Groups plan(const EventCatalog& catalog) && {
    if (!rotating_.empty() && !fits(rotating_))
      choose(possible_anchors(catalog, *trial_, events_in(rotating_)));
    pinned_.insert(pinned_.end(), rotating_.begin(), rotating_.end());
    return std::move(pinned_);
  }

 private:
  [[nodiscard]] bool fits(Groups groups) const {
    groups.insert(groups.end(), pinned_.begin(), pinned_.end());
    return fit_together(*trial_, groups);
  }

  [[nodiscard]] bool fits_with(const Event& anchor, Groups groups, bool may_share) const {
    const auto is_anchor = [&](const Event& event) { return counts_the_same(event, anchor); };
    if (!may_share || std::ranges::none_of(events_in(groups), is_anchor))
      groups.push_back({.events = {anchor}});
    return fits(std::move(groups));
  }

  /// Runs of groups for which `has_room` holds. None if it fails for a group alone.
  template <typename Test>
  [[nodiscard]] std::vector<Groups> pack(Test has_room) const {
    std::vector<Groups> packs;
    for (const CountGroup& group : rotating_) {
      Groups larger = packs.empty() ? Groups() : packs.back();
      larger.push_back(group);
      if (larger.size() > 1 && has_room(larger)) {
        packs.back() = std::move(larger);
      } else if (has_room(Groups{group})) {
        packs.push_back({group});
      } else {
        return {};
      }
    }
    return packs;
  }

  void choose(std::span<const Event> anchors) {
    const std::vector<Groups> plain = pack([&](const Groups& groups) { return fits(groups); });
    if (plain.empty() || anchors.empty()) return;
    // An estimate's variance follows its time off the PMU over its time on it. That may double.
    const auto at_once = static_cast<double>(events_in(plain.front()).size());
    const double usual_odds = (static_cast<double>(events_in(rotating_).size()) / at_once) - 1;
    const auto packs =
        pack([&](const Groups& groups) { return fits_with(anchors.front(), groups, true); });
    if (packs.size() > 1 && static_cast<double>(packs.size() - 1) <= 2 * usual_odds) {
      join(anchors.front(), packs);
      return;
    }
    for (const Event& anchor : anchors) {
      if (!std::ranges::all_of(
              plain, [&](const Groups& groups) { return fits_with(anchor, groups, false); }))
        continue;
      pin(anchor);
      return;
    }
  }

  std::size_t add_row(const Event& anchor) {
    plan_->rows.push_back({.event = anchor});
    return plan_->rows.size() - 1;
  }

  void join(const Event& anchor, std::vector<Groups> packs) {
    rotating_.clear();
    std::vector<std::size_t> anchor_rows;
    for (Groups& pack : packs) {
      // Intel's slots has to lead.
      std::ranges::stable_partition(pack, [](const CountGroup& group) {
        return std::ranges::any_of(group.events, is_topdown_share);
      });
      CountGroup& joined = rotating_.emplace_back();
      for (const CountGroup& group : pack) {
        joined.events.insert(joined.events.end(), group.events.begin(), group.events.end());
        joined.rows.insert(joined.rows.end(), group.rows.begin(), group.rows.end());
      }
      const auto place = static_cast<std::size_t>(
          std::ranges::find_if(joined.events,
                               [&](const Event& event) { return counts_the_same(event, anchor); }) -
          joined.events.begin());
      if (place == joined.events.size()) {
        joined.events.push_back(anchor);
        joined.rows.push_back(add_row(anchor));
      }
      anchor_rows.push_back(joined.rows[place]);
    }
    for (std::size_t index = 0; index < rotating_.size(); ++index) {
      AnchorRows rows{anchor_rows[index], anchor_rows};
      std::erase(rows.others, anchor_rows[index]);
      for (const std::size_t row : rotating_[index].rows) plan_->rows[row].anchors = rows;
    }
  }

  void pin(Event anchor) {
    const std::size_t anchor_row = add_row(anchor);
    for (const CountGroup& group : rotating_) {
      for (const std::size_t row : group.rows) plan_->rows[row].anchors.others = {anchor_row};
    }
    anchor.attr.pinned = 1;
    pinned_.push_back({{std::move(anchor)}, {anchor_row}});
  }

  const EventTrial* trial_;
  CountPlan* plan_;
  Groups pinned_;
  Groups rotating_;
};

}  // namespace

void add_anchors(const EventCatalog& catalog, const EventTrial& trial, CountPlan& plan) {
  Groups& groups = plan.passes.front().groups;
  std::map<std::string, Groups> by_pmu;
  for (const CountGroup& group : groups) {
    if (uses_core_counter(group.pmu_member())) by_pmu[group.pmu_member().pmu].push_back(group);
  }
  std::erase_if(groups,
                [](const CountGroup& group) { return uses_core_counter(group.pmu_member()); });
  for (auto& [pmu, own] : by_pmu) {
    const Groups planned = AnchorPlanner(trial, plan, std::move(own)).plan(catalog);
    groups.insert(groups.end(), planned.begin(), planned.end());
  }
}

}  // namespace pmuprof
