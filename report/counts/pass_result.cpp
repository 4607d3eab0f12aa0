#include "report/counts/pass_result.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/event/run_times.hpp"
#include "core/probe/probe.hpp"
#include "report/counts/scaling.hpp"

namespace pmuprof {
namespace {

template <typename Id>
std::string id_list(const std::vector<Id>& ids) {
  std::vector<std::string> words;
  words.reserve(ids.size());
  for (const Id id : ids) words.push_back(std::to_string(raw(id)));
  return join(words, ",");
}

std::string subject_of(const TargetOptions& target) {
  if (target.user) return "user " + std::to_string(raw(*target.user));
  if (!target.pids.empty())
    return "process " + id_list(target.pids) + (target.with_children ? " with children" : "");
  if (!target.tids.empty()) return "thread " + id_list(target.tids);
  if (!target.cgroups.empty()) return "cgroup " + join(target.cgroups, ",");
  if (!target.cpus.empty()) return "CPU " + id_list(target.cpus);
  return target.all_cpus ? "the whole system" : shell_words(target.command.words);
}

/// Gives the same number to the events of one group. A row that several types of core add to was
/// together with none of them, and keeps a number of its own.
void number_groups(const CountPlan& plan, bool exact, std::vector<StatEvent>& events) {
  std::vector<bool> seen(events.size());
  std::size_t number = events.size();
  for (std::size_t pass = 0; pass < plan.passes.size(); ++pass) {
    for (const CountGroup& group : plan.passes[pass].groups) {
      ++number;
      for (const std::size_t row : group.rows) {
        if (row >= events.size()) continue;
        events[row].group = seen[row] && !group.pmu_member().system_wide_only ? row : number;
        if (exact) events[row].pass = pass + 1;
        seen[row] = true;
      }
    }
  }
}

/// Only totals have `slices`.
Count count_of_row(const CountPlan& plan, std::size_t index, const Reading& reading,
                   const SliceLog* slices) {
  const CountRow& row = plan.rows[index];
  if (row.refusal) return {.status = CountStatus::kNotSupported};
  if (slices == nullptr) return scale_reading(reading, row.event.scale);
  const std::optional<AnchorEstimate> anchored = estimate_by_anchor(*slices, index, row.anchors);
  return scale_reading(reading, row.event.scale, slices->of(index),
                       anchored ? &*anchored : nullptr);
}

Count count_of_time(Nanos time) {
  const auto value = static_cast<double>(time);
  return {.status = CountStatus::kExact,
          .raw = time,
          .value = value,
          .enabled = time,
          .running = time,
          .low = value,
          .high = value};
}

/// The counts that were asked for.
std::vector<Count> counts_of_rows(const CountPlan& plan, const Readings& readings,
                                  const SliceLog* slices, Nanos elapsed) {
  std::vector<Count> counts;
  counts.reserve(plan.rows_asked_for);
  for (std::size_t row = 0; row < plan.rows_asked_for; ++row) {
    counts.push_back(run_time_of(plan.rows[row].event.attr) == RunTime::kElapsed
                         ? count_of_time(elapsed)
                         : count_of_row(plan, row, readings[row], slices));
  }
  return counts;
}

std::string name_in(const CountedSpan& span, Tid tid) {
  const auto name = span.thread_names.find(tid);
  return name == span.thread_names.end() ? std::string() : name->second;
}

Error why_not_counted(const CountPass& pass, const CountGroup& group, const Reading& reading,
                      Nanos rotation) {
  if (reading.evicted) {
    return Error("it is pinned and found no free counter, so the kernel switched it off",
                 "Pin fewer events, or leave out :D.");
  }
  if (reading.enabled == 0) {
    if (group.pmu_member().cpus.empty()) {
      return Error("the target never ran while it was watched", "Watch it while it is busy.");
    }
    return Error(fmt::format("the target never ran on the CPUs of {}", group.pmu_member().pmu),
                 "To run it there, use taskset.");
  }
  if (pass.multiplexed && reading.enabled < 2 * rotation * pass.groups.size()) {
    return Error(fmt::format("the run ended before its turn on the counters, which rotate every {}",
                             human_duration(static_cast<double>(rotation))),
                 "Use --exact, count fewer events, or run for longer.");
  }
  if (group.leader().attr.exclusive) {
    return Error("it is exclusive, and the PMU was never empty",
                 "Leave out :e, or stop what else counts: sudo sysctl kernel.nmi_watchdog=0");
  }
  const bool beside_pinned = std::ranges::any_of(
      pass.groups, [](const CountGroup& other) { return other.leader().attr.pinned != 0; });
  if (beside_pinned) {
    return Error("pinned events held the counters that it needs",
                 "Use --exact, or pin fewer events.");
  }
  return Error("the NMI watchdog or another user of the PMU held the counters that it needs",
               "Stop other profilers, or: sudo sysctl kernel.nmi_watchdog=0");
}

std::vector<PartCounts> counts_by_place(const CountPlan& plan, const CountedSpan& span) {
  std::vector<PartCounts> parts;
  parts.reserve(span.tallies.places.size());
  for (const auto& [place, readings] : span.tallies.places) {
    parts.push_back({span.start, span.end, place.cpu, place.tid, name_in(span, place.tid),
                     counts_of_rows(plan, readings, nullptr, span.end - span.start)});
  }
  return parts;
}

/// Each pass fills in the rows that it counted.
void add_breakdown(const CountPlan& plan, const CountPass& pass, const CountedSpan& span,
                   std::vector<PartCounts>& parts) {
  const auto place_of = [](const PartCounts& part) { return Place{part.cpu, part.tid}; };
  for (const PartCounts& part : counts_by_place(plan, span)) {
    auto known = std::ranges::lower_bound(parts, place_of(part), {}, place_of);
    if (known == parts.end() || place_of(*known) != place_of(part))
      known = parts.insert(known, part);
    for (const CountGroup& group : pass.groups) {
      for (const std::size_t row : group.rows) {
        if (row < part.counts.size()) known->counts[row] = part.counts[row];
      }
    }
  }
}

}  // namespace

StatResult blank_result(const CountOptions& options, const CountPlan& plan) {
  const TargetOptions& target = options.target;
  StatResult result{.command = target.command.words,
                    .subject = subject_of(target),
                    .whole_cpus = watches_whole_cpus(target),
                    .cache_model = options.simulation ? options.simulation->text() : "",
                    .warnings = plan.warnings};
  for (const CountRow& row : std::span(plan.rows).first(plan.rows_asked_for)) {
    const Error why = row.refusal.value_or(
        Error("an earlier pass failed or was stopped", "Use a command that succeeds each time."));
    result.events.push_back({.name = row.event.name,
                             .attr = row.event.attr,
                             .pmu = row.event.pmu,
                             .unit = row.event.unit,
                             .scale = row.event.scale,
                             .anchor = row.anchors.others.empty()
                                           ? ""
                                           : plan.rows[row.anchors.others.front()].event.name,
                             .cgroup = join(target.cgroups, "+"),
                             .group = result.events.size(),
                             .is_simulated = options.simulation.has_value(),
                             .total = count_of_row(plan, result.events.size(), {}, nullptr),
                             .reason = why.what(),
                             .cure = why.cure()});
  }
  number_groups(plan, options.exact, result.events);
  return result;
}

std::vector<PartCounts> interval_counts(const CountPlan& plan, const CountedSpan& interval) {
  if (!interval.tallies.places.empty()) return counts_by_place(plan, interval);
  const Nanos length = interval.end - interval.start;
  return {{.start = interval.start,
           .end = interval.end,
           .counts = counts_of_rows(plan, interval.tallies.totals, &interval.slices, length)}};
}

void add_pass_counts(const CountPlan& plan, std::size_t pass, const CountedRun& run,
                     StatResult& result) {
  const CountPass& planned = plan.passes[pass];
  for (const CountGroup& group : planned.groups) {
    for (const std::size_t row : group.rows) {
      if (row >= result.events.size() || plan.rows[row].refusal) continue;
      const Reading& reading = run.whole.tallies.totals[row];
      StatEvent& event = result.events[row];
      if (!event.is_simulated && is_stuck_at_zero(event.attr, reading.count, reading.enabled,
                                                  reading.running, run.from_exec)) {
        event.total = {.status = CountStatus::kNotSupported};
        event.reason = fmt::format("it {}", kStuckAtZero);
        event.cure = "`pmuprof doctor --check` says which counters can be trusted.";
        continue;
      }
      event.total = count_of_row(plan, row, reading, &run.whole.slices);
      const Error why =
          event.total.value ? Error("") : why_not_counted(planned, group, reading, run.rotation);
      event.reason = why.what();
      event.cure = why.cure();
      if (event.total.value) event.run_values = {*event.total.value};
    }
  }
  add_breakdown(plan, planned, run.whole, result.parts);
}

void add_run_times(StatResult& result) {
  const std::array times = {std::optional(result.elapsed), result.user_time, result.system_time};
  for (StatEvent& event : result.events) {
    const std::optional<RunTime> which = run_time_of(event.attr);
    if (!which || event.total.status == CountStatus::kNotSupported) continue;
    const std::optional<Nanos> time = times.at(raw(*which));
    event.reason = time ? "" : "the command did not run to its end";
    event.cure.clear();
    if (!time) continue;
    event.total = count_of_time(*time);
    event.run_values = {static_cast<double>(*time)};
  }
}

}  // namespace pmuprof
