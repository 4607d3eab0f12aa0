#include "tests/fake/counters.hpp"

#include <algorithm>
#include <cerrno>

#include "core/base/error.hpp"

namespace pmuprof::test {
namespace {

CounterCopy fresh_counter(OpenEvent& event, GroupCopy& group, EventId stream_id) {
  const perf_event_attr& attr = event.attr;
  const bool is_clock = event.source.kind == CountSource::Kind::kClock;
  std::uint64_t period = attr.sample_period;
  if (attr.freq != 0 && event.samples()) period = is_clock ? kSecond / attr.sample_freq : 1;
  constexpr Nanos kFastestTimer = 10 * kMicrosecond;
  if (is_clock && event.samples()) period = std::max(period, kFastestTimer);
  // A software event that reports its period is sampled at every occurrence.
  if (event.source.kind == CountSource::Kind::kSoftware && event.samples() &&
      (attr.sample_type & PERF_SAMPLE_PERIOD) != 0) {
    period = 1;
  }
  constexpr std::uint64_t kBtsBatch = 2560;
  if (event.traces()) period = kBtsBatch;
  return {.event = &event,
          .group = &group,
          .stream_id = stream_id,
          .enabled = attr.disabled == 0,
          .enable_on_exec = attr.enable_on_exec != 0,
          .follows_time = is_clock || event.source.name == "tsc",
          .period = period,
          .running_period = period,
          .until_overflow = static_cast<double>(period)};
}

CounterCopy& counter_in(GroupCopy& group, const OpenEvent& event) {
  return *std::find_if(group.members.begin(), group.members.end(),
                       [&](const CounterCopy& counter) { return counter.event == &event; });
}

void dissolve_group(GroupCopy& group) {
  for (const CounterCopy& sibling : std::span(group.members).subspan(1)) {
    GroupCopy& single = group.home->emplace_back(group);
    single.members = {sibling};
    single.members.front().group = &single;
    std::replace(sibling.event->copies.begin(), sibling.event->copies.end(), &group, &single);
  }
  group.home->remove_if([gone = &group](const GroupCopy& other) { return &other == gone; });
}

ReadValue sum_of_copies(const OpenEvent& event, bool grouped) {
  ReadValue sum{.value = event.retired_value, .id = event.id, .lost = event.lost};
  for (GroupCopy* group : event.copies) {
    sum.value += counter_in(*group, event).reading();
    // A group read lets each live copy overwrite this word, and copies are never charged.
    if (grouped && group->inherited) sum.lost = 0;
  }
  return sum;
}

}  // namespace

std::uint64_t CounterCopy::reading() const {
  constexpr double kRoundingSlack = 1e-4;
  return static_cast<std::uint64_t>(value + kRoundingSlack);
}

bool GroupCopy::allows(Cpu cpu) const {
  const Cpu bound = leader().scope.cpu;
  return bound == kAnyCpu || bound == cpu;
}

const PmuModel* GroupCopy::pmu() const {
  for (const CounterCopy& counter : members) {
    if (counter.event->on_hardware()) return counter.event->source.pmu;
  }
  return nullptr;
}

void attach_event(OpenEvent& event, GroupList& home) {
  GroupCopy& group = event.leader == &event ? home.emplace_back(GroupCopy{.home = &home})
                                            : *event.leader->copies.front();
  group.members.push_back(fresh_counter(event, group, event.id));
  event.copies.push_back(&group);
  event.leader->members.push_back(&event);
}

void detach_event(OpenEvent& event) {
  if (event.leader != &event) {
    std::erase(event.leader->members, &event);
    for (GroupCopy* group : event.copies) {
      std::erase_if(group->members, [&](const CounterCopy& one) { return one.event == &event; });
    }
    return;
  }
  for (GroupCopy* group : event.copies) dissolve_group(*group);
  for (OpenEvent* sibling : std::span(event.members).subspan(1)) {
    sibling->leader = sibling;
    sibling->members = {sibling};
  }
}

void set_enabled(OpenEvent& event, bool enabled) {
  for (GroupCopy* group : event.copies) {
    counter_in(*group, event).enabled = enabled;
    if (enabled && event.leader == &event) group->in_error = false;
  }
}

void inherit_groups(World& world, const GroupList& parent, GroupList& child) {
  for (const GroupCopy& model : parent) {
    if (model.leader().attr.inherit == 0) continue;
    GroupCopy& group = child.emplace_back(GroupCopy{.home = &child, .inherited = true});
    for (const CounterCopy& original : model.members) {
      CounterCopy counter = fresh_counter(*original.event, group, world.new_event_id());
      counter.enabled = original.enabled;
      counter.enable_on_exec = original.enable_on_exec;
      counter.period = counter.running_period = original.period;
      counter.until_overflow = static_cast<double>(original.period);
      group.members.push_back(counter);
      original.event->copies.push_back(&group);
    }
  }
}

void enable_groups_on_exec(GroupList& groups) {
  for (GroupCopy& group : groups) {
    for (CounterCopy& counter : group.members) {
      if (std::exchange(counter.enable_on_exec, false)) counter.enabled = true;
    }
  }
}

void retire_groups(GroupList& groups) {
  for (GroupCopy& group : groups) {
    for (const CounterCopy& counter : group.members) {
      OpenEvent& event = *counter.event;
      event.retired_value += counter.reading();
      // As on real kernels, the enabled time of a thread-on-CPU event can fall short after exits.
      if (group.visited || !group.inherited) event.retired_enabled += group.enabled_time;
      event.retired_running += group.running_time;
      std::erase(event.copies, &group);
    }
  }
  groups.clear();
}

ReadBlock read_event(const OpenEvent& event, const KernelModel& kernel,
                     std::vector<std::uint64_t>& storage) {
  const bool grouped = (event.attr.read_format & PERF_FORMAT_GROUP) != 0;
  const OpenEvent& timed = grouped ? *event.leader : event;
  Nanos enabled = timed.retired_enabled;
  Nanos running = timed.retired_running;
  for (const GroupCopy* group : timed.copies) {
    if (group->in_error && !group->inherited && event.leader == &event) return {};
    if (grouped && kernel.checks_group_copies && group->members.size() != timed.members.size()) {
      throw Error("cannot read a counter: " + errno_text(ECHILD));
    }
    enabled += group->enabled_time;
    running += group->running_time;
  }
  std::vector<ReadValue> members;
  for (const OpenEvent* member : event.leader->members) {
    if (grouped || member == &event) members.push_back(sum_of_copies(*member, grouped));
  }
  return ReadBlock::build(event.attr.read_format, enabled, running, members, storage);
}

ReadBlock read_copy(const CounterCopy& counter, std::vector<std::uint64_t>& storage) {
  const OpenEvent& event = *counter.event;
  const GroupCopy& group = *counter.group;
  const bool grouped = (event.attr.read_format & PERF_FORMAT_GROUP) != 0;
  std::vector<ReadValue> members;
  members.reserve(group.members.size());
  for (const CounterCopy& member : group.members) {
    if (!grouped && &member != &counter) continue;
    members.push_back(
        {member.reading(), member.event->id, group.inherited ? 0 : member.event->lost});
  }
  // Outside the group format, the original's times include those of exited children.
  const bool with_retired = !grouped && !group.inherited;
  return ReadBlock::build(
      event.attr.read_format, group.enabled_time + (with_retired ? event.retired_enabled : 0),
      group.running_time + (with_retired ? event.retired_running : 0), members, storage);
}

}  // namespace pmuprof::test
