#include "tests/fake/pmu_schedule.hpp"

#include <algorithm>

namespace pmuprof::test {
namespace {

/// One pass of putting groups on a PMU.
class PmuPass {
 public:
  PmuPass(const PmuModel& pmu, bool watchdog) : pool_(pmu) {
    if (watchdog) in_use_ = pool_.take({"cycles"});
  }

  bool admit(const GroupCopy& group) {
    const bool exclusive = group.leader().attr.exclusive != 0;
    if (held_exclusively_ || (exclusive && in_use_)) return false;
    std::vector<std::string> events;
    std::optional<std::uint64_t> threshold = load_threshold_;
    for (const CounterCopy& counter : group.members) {
      if (!counter.enabled || !counter.event->on_hardware()) continue;
      events.push_back(counter.event->source.name);
      if (events.back() != "mem-loads") continue;
      if (threshold && threshold != counter.event->attr.config1) return false;
      threshold = counter.event->attr.config1;
    }
    if (!pool_.take(events)) return false;
    load_threshold_ = threshold;
    in_use_ = true;
    held_exclusively_ = exclusive;
    return true;
  }

 private:
  CounterPool pool_;
  std::optional<std::uint64_t> load_threshold_;  ///< One register serves all counters.
  bool in_use_ = false;
  bool held_exclusively_ = false;
};

}  // namespace

CounterPool::CounterPool(const PmuModel& pmu)
    : general_(pmu.general_counters), fixed_(pmu.fixed_counters) {}

bool CounterPool::take(const std::vector<std::string>& events) {
  CounterPool rest = *this;
  for (const std::string& event : events) {
    const auto fixed = std::find(rest.fixed_.begin(), rest.fixed_.end(), event);
    if (fixed != rest.fixed_.end()) {
      rest.fixed_.erase(fixed);
    } else if (rest.general_ > 0) {
      --rest.general_;
    } else {
      return false;
    }
  }
  *this = std::move(rest);
  return true;
}

const PmuModel* core_pmu_of(const Machine& machine, Cpu cpu) {
  for (const PmuModel& pmu : machine.pmus) {
    if (pmu.kind == PmuModel::Kind::kCore && pmu.covers(cpu)) return &pmu;
  }
  return nullptr;
}

std::vector<GroupCopy*> schedule_groups(const Machine& machine, Cpu cpu,
                                        const std::vector<GroupCopy*>& groups) {
  std::vector<GroupCopy*> pinned;
  std::vector<GroupCopy*> flexible;
  for (GroupCopy* group : groups) {
    const PmuModel* needed = group->pmu();
    const bool belongs_here = group->allows(cpu) && (needed == nullptr || needed->covers(cpu));
    group->visited = group->visited || group->allows(cpu);
    group->on_pmu = belongs_here && needed == nullptr;
    if (belongs_here && needed != nullptr) {
      (group->leader().attr.pinned != 0 ? pinned : flexible).push_back(group);
    }
  }
  if (pinned.empty() && flexible.empty()) return {};

  PmuPass pass(*core_pmu_of(machine, cpu), machine.nmi_watchdog);
  for (GroupCopy* group : pinned) {
    group->on_pmu = pass.admit(*group);
    group->in_error = !group->on_pmu;
  }
  for (GroupCopy* group : flexible) {
    group->on_pmu = pass.admit(*group);
    if (!group->on_pmu) return flexible;  // Later ones are not tried, even if they would fit.
  }
  return {};
}

void rotate_groups(const std::vector<GroupCopy*>& contenders) {
  const GroupList* rotated = nullptr;
  for (const GroupCopy* group : contenders) {
    GroupList& list = *group->home;
    if (std::exchange(rotated, &list) == &list) continue;
    list.splice(list.end(), list, std::find_if(list.begin(), list.end(), [&](const GroupCopy& one) {
                  return &one == group;
                }));
  }
}

}  // namespace pmuprof::test
