#include "core/count/counters.hpp"

#include <algorithm>

namespace pmuprof {
namespace {

/// An uncore PMU names one CPU for each socket, whatever the target is.
std::vector<EventScope> socket_scopes(const Event& event) {
  std::vector<EventScope> scopes;
  scopes.reserve(event.cpus.size());
  for (const Cpu cpu : event.cpus) scopes.push_back({.cpu = cpu});
  if (scopes.empty()) scopes.push_back({.cpu = Cpu{0}});
  return scopes;
}

std::optional<std::vector<Cpu>> clock_cpus_for(const CountGroup& group, const EventScope& scope) {
  if (scope.tid == kNoTid) return std::nullopt;
  if (scope.cpu != kAnyCpu) return std::vector{scope.cpu};
  const bool can_be_evicted = group.leader().attr.pinned && uses_core_counter(group.pmu_member());
  if (group.pmu_member().cpus.empty() && !can_be_evicted) return std::nullopt;
  return group.pmu_member().cpus;
}

/// Nothing if no clock is needed.
std::optional<Target::Spread> clock_spread_for(const Target& target, const CountPass& pass,
                                               Target::Spread spread) {
  std::optional<Target::Spread> clock_spread;
  // It shows what the user and system times leave out.
  if (target.kind() == Target::Kind::kCommand && !pass.groups.empty())
    clock_spread = Target::Spread::kOnce;
  for (const CountGroup& group : pass.groups) {
    if (group.pmu_member().system_wide_only) continue;
    for (const EventScope& scope : target.scopes(spread, group.pmu_member().cpus)) {
      const auto cpus = clock_cpus_for(group, scope);
      if (cpus && !cpus->empty()) return Target::Spread::kEachCpu;
      if (cpus) clock_spread = Target::Spread::kOnce;
    }
  }
  return clock_spread;
}

std::uint64_t growth(std::uint64_t from, std::uint64_t to) { return to > from ? to - from : 0; }

}  // namespace

Counters::Counters(Kernel& kernel, Target& target, const CountPass& pass, std::size_t rows,
                   Breakdown breakdown)
    : rows_(rows), breakdown_(breakdown), starts_at_exec_(target.kind() == Target::Kind::kCommand) {
  using Spread = Target::Spread;
  const Spread spread = breakdown == Breakdown::kPerCpu ? Spread::kEachCpu : Spread::kOnce;
  std::vector<Target::WantedGroup> wanted;
  for (const CountGroup& group : pass.groups) {
    if (group.pmu_member().system_wide_only) continue;
    wanted.push_back({group.events, spread, group.pmu_member().cpus});
    target.prepare_leader(wanted.back().events.front().attr);
  }
  const std::optional<Spread> clock_spread = clock_spread_for(target, pass, spread);
  if (clock_spread) wanted.push_back(CpuClock::group_for(target, *clock_spread));

  OpenCopies copies = target.open(wanted);
  if (clock_spread) clock_.emplace(std::move(copies.back()));
  std::size_t next = 0;
  for (const CountGroup& group : pass.groups) {
    if (group.pmu_member().system_wide_only) {
      std::vector<Event> events = group.events;
      events.front().attr.disabled = 1;
      adopt(group, open_in_scopes(kernel, events, socket_scopes(group.pmu_member())));
    } else {
      adopt(group, std::move(copies[next++]));
    }
  }
}

void Counters::adopt(const CountGroup& group, std::vector<OpenGroup> copies) {
  for (OpenGroup& opened : copies) {
    auto clock_cpus = clock_cpus_for(group, opened.scope());
    counters_.push_back({.plan = &group,
                         .open = std::move(opened),
                         .clock_cpus = std::move(clock_cpus),
                         .last = {.values = std::vector<std::uint64_t>(group.events.size())}});
  }
}

void Counters::enable() {
  for (const Counter& counter : counters_) {
    if (!starts_at_exec_ || counter.open.scope().tid == kNoTid) counter.open.leader().enable();
  }
  if (clock_ && !starts_at_exec_) clock_->enable();
}

void Counters::resume() {
  for (const Counter& counter : counters_) counter.open.leader().enable();
  if (clock_) clock_->enable();
}

void Counters::disable() {
  if (clock_) clock_->disable();
  for (const Counter& counter : counters_) counter.open.leader().disable();
}

Counters::Snapshot Counters::read() {
  // The clocks come first, so that a target that runs on meanwhile does not look multiplexed.
  std::map<std::pair<Tid, std::vector<Cpu>>, Nanos> clock_times;
  for (const Counter& counter : counters_) {
    if (!clock_ || !counter.clock_cpus) continue;
    const Tid tid = counter.open.scope().tid;
    const auto [time, is_new] = clock_times.try_emplace({tid, *counter.clock_cpus});
    if (is_new) time->second = clock_->read(*counter.clock_cpus, tid);
  }
  Snapshot snapshot;
  snapshot.reserve(counters_.size());
  for (Counter& counter : counters_) {
    if (auto reading = counter.open.read()) {
      counter.last = std::move(*reading);
    } else {
      counter.unreadable = true;
    }
    if (counter.clock_cpus) {
      counter.last.enabled = expected_running_time(
          counter.last.running, clock_times.at({counter.open.scope().tid, *counter.clock_cpus}));
    }
    snapshot.push_back(counter.last);
  }
  return snapshot;
}

std::optional<Nanos> Counters::command_time() const {
  return starts_at_exec_ && clock_ ? std::optional(clock_->read()) : std::nullopt;
}

Place Counters::place_of(const EventScope& scope) const {
  return breakdown_ == Breakdown::kPerCpu ? Place{.cpu = scope.cpu} : Place{.tid = scope.tid};
}

Tallies Counters::between(const Snapshot& from, const Snapshot& to) const {
  Tallies tallies{.totals = Readings(rows_)};
  for (std::size_t index = 0; index < counters_.size(); ++index) {
    const Counter& counter = counters_[index];
    const GroupReading* const before = from.empty() ? nullptr : &from[index];
    const GroupReading& after = to[index];
    Reading reading{.enabled = growth(before ? before->enabled : 0, after.enabled),
                    .running = growth(before ? before->running : 0, after.running)};

    reading.enabled = std::max(reading.enabled, reading.running);
    // A thread's exit clears the error state, and leaves only the missing time to show for it.
    reading.evicted = counter.unreadable ||
                      (counter.plan->leader().attr.pinned && reading.running < reading.enabled);

    const Place place = place_of(counter.open.scope());
    const bool has_place = breakdown_ != Breakdown::kNone && place != Place{};
    for (std::size_t member = 0; member < after.values.size(); ++member) {
      const std::size_t row = counter.plan->rows[member];
      reading.count = growth(before ? before->values[member] : 0, after.values[member]);
      tallies.totals[row] += reading;
      if (has_place) tallies.places.try_emplace(place, rows_).first->second[row] += reading;
    }
  }
  return tallies;
}

}  // namespace pmuprof
