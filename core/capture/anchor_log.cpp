#include "core/capture/anchor_log.hpp"

#include <algorithm>
#include <cmath>

#include "core/count/anchor_scaling.hpp"

namespace pmuprof {

AnchorLog::AnchorLog(const RecordPlan& plan)
    : plan_(&plan), slices_(row_of_anchor(plan.groups.size())), last_(plan.groups.size()) {}

void AnchorLog::add(std::vector<GroupReading> readings, Nanos began, Nanos ended) {
  const auto growth = [&](std::size_t group, std::size_t member) {
    const auto value = [&](const GroupReading& reading) {
      return member < reading.values.size() ? reading.values[member] : 0;
    };
    const Nanos running =
        readings[group].running - std::min(readings[group].running, last_[group].running);
    return Reading{value(readings[group]) - std::min(value(readings[group]), value(last_[group])),
                   running, running};
  };
  Readings slice(row_of_anchor(plan_->groups.size()));
  for (std::size_t index = 0; index < plan_->groups.size(); ++index) {
    const PlannedGroup& group = plan_->groups[index];
    if (!group.anchor) continue;
    const Reading anchor = slice[row_of_anchor(*group.anchor)] = growth(*group.anchor, 0);
    for (std::size_t member = 0; member < group.events.size(); ++member) {
      Reading& reading = slice[group.file_event(member)] = growth(index, member);
      reading.enabled = std::max(reading.running, anchor.running);
    }
  }
  slices_.add(slice);
  last_ = std::move(readings);

  constexpr Nanos kUsualRotation = 4 * kMillisecond;
  constexpr Nanos kReadingShare = 50;
  read_cost_ = std::min(read_cost_, ended - began);
  due_ = began + std::max(kUsualRotation * std::min(slices_.stretch(), kSecond),
                          kReadingShare * read_cost_);
}

void AnchorLog::scale(RecordingTotals& totals) const {
  for (const PlannedGroup& group : plan_->groups) {
    for (std::size_t member = 0; group.anchor && member < group.events.size(); ++member) {
      const std::size_t event = group.file_event(member);
      std::optional<FinalCount>& count = totals.counts[event];
      if (!count || !uses_core_counter(group.events[member])) continue;
      Nanos covered = 0;
      for (const Reading& slice : slices_.of(event)) covered += slice.enabled;
      // An anchor that lost its counter to another user has stopped for good.
      if (covered < count->enabled - (count->enabled / 50)) continue;
      if (const auto estimate =
              estimate_by_anchor(slices_, event, {.others = {row_of_anchor(*group.anchor)}}))
        count->unseen = static_cast<std::uint64_t>(std::llround(estimate->unseen));
    }
  }
}

}  // namespace pmuprof
