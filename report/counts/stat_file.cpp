#include "report/counts/stat_file.hpp"

#include <algorithm>
#include <set>

#include "core/base/text.hpp"
#include "core/event/event.hpp"
#include "report/counts/stat_records.hpp"
#include "report/metrics/profile_event.hpp"

namespace pmuprof {
namespace {

/// The counters that one line sums: all of them, unless it names a CPU or a thread.
struct StoredScope {
  std::optional<Cpu> cpu;
  std::optional<std::size_t> thread;

  [[nodiscard]] bool holds(const StoredCounter& counter) const {
    return cpu.value_or(counter.cpu) == counter.cpu &&
           thread.value_or(counter.thread) == counter.thread;
  }
};

std::uint64_t growth(std::uint64_t before, std::uint64_t after) {
  return after - std::min(before, after);
}

StatEvent stored_event(const RecordedEvent& recorded) {
  const bool clock = is_clock(recorded.attr);
  return {.name = recorded.name,
          .attr = recorded.attr,
          .pmu = split_event_name(recorded.name).pmu,
          .unit = clock ? "ns" : recorded.unit,
          .scale = clock ? 1 : recorded.scale,
          .group = recorded.leader};
}

Count stored_count(const FinalCount& sum, double scale) {
  Count count{.raw = sum.value, .enabled = sum.enabled, .running = sum.running};
  if (sum.running == 0) return count;
  count.value = static_cast<double>(sum.value) * scale;
  if (sum.running < sum.enabled) {
    count.status = CountStatus::kScaled;
    count.value = *count.value / count.ratio();
  } else {
    count.status = CountStatus::kExact;
    count.low = count.high = count.value;
  }
  return count;
}

class StatFileBuilder {
 public:
  StatFileBuilder(const RecordingInfo& info, StatRecords records)
      : records_(std::move(records)), opened_(info.events.size()) {
    for (const RecordedEvent& event : info.events) result_.events.push_back(stored_event(event));
    for (const auto& [counter, count] : records_.last.readings) opened_[counter.event] = true;
    result_.whole_cpus = records_.threads.empty() || records_.threads.front().tid == kNoTid;
    result_.subject = shell_words(info.host.command_line);
    result_.elapsed = records_.last.time;
    result_.run_elapsed = {result_.elapsed};
  }

  StatResult build(const StatFileOptions& options) && {
    add_totals();
    const std::vector<StoredScope> scopes = scopes_for(options);
    const StoredRound start;
    for (const StoredScope& scope : scopes) {
      if (scope.cpu || scope.thread)
        result_.parts.push_back(part_between(start, records_.last, scope));
    }
    const StoredRound* before = &start;
    for (const StoredRound& round : records_.intervals) {
      for (const StoredScope& scope : scopes)
        result_.intervals.push_back(part_between(*before, round, scope));
      before = &round;
    }
    return std::move(result_);
  }

 private:
  void warn(const Warning& warning) { add_warnings(result_.warnings, {warning}); }

  std::vector<StoredScope> scopes_for(const StatFileOptions& options) {
    std::vector<StoredScope> scopes;
    const bool by_topology = records_.breakdown == StoredBreakdown::kTopology;
    if (options.per_thread || records_.breakdown == StoredBreakdown::kThread) {
      for (std::size_t i = 0; i < records_.threads.size() && !result_.whole_cpus; ++i)
        scopes.push_back({.thread = i});
    } else if (options.per_cpu || by_topology || records_.breakdown == StoredBreakdown::kCpu) {
      std::set<Cpu> cpus;
      for (const auto& [counter, count] : records_.last.readings) cpus.insert(counter.cpu);
      cpus.erase(kAnyCpu);
      for (const Cpu cpu : cpus) scopes.push_back({.cpu = cpu});
    } else {
      return {StoredScope()};
    }
    if (by_topology)
      warn({WarningCode::kNoBreakdown, "counts are not summed by core, socket or node"});
    if (!scopes.empty()) return scopes;
    warn({WarningCode::kNoBreakdown, "the file has no such breakdown, so these are its totals"});
    return {StoredScope()};
  }

  /// A thread's event on one type of core also stands still while the thread is on another. Only
  /// the time that no type of core accounts for is multiplexing.
  void discount_other_cores(std::vector<FinalCount>& sums) {
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const StatEvent& event = result_.events[i];
      if (!event.pmu.starts_with("cpu_") || sums[i].running >= sums[i].enabled) continue;
      const std::optional<Nanos> elsewhere = time_on_other_cores(event, sums);
      if (!elsewhere) {
        warn({WarningCode::kNotScaled,
              "the file does not tell multiplexing from time on other types of "
              "core, so " +
                  event.name + " is not scaled"});
      }
      const Nanos anywhere = sums[i].running + elsewhere.value_or(sums[i].enabled);
      const double share = static_cast<double>(anywhere) / static_cast<double>(sums[i].enabled);
      constexpr double kWholeTime = 0.99;  // The counters are not read at one instant.
      if (share >= kWholeTime) {
        sums[i].enabled = sums[i].running;
      } else if (sums[i].running > 0) {
        sums[i].enabled = static_cast<Nanos>(static_cast<double>(sums[i].running) / share);
      }
    }
  }

  [[nodiscard]] std::optional<Nanos> time_on_other_cores(
      const StatEvent& event, const std::vector<FinalCount>& sums) const {
    const std::string base = split_event_name(event.name).base;
    std::set<std::string_view> seen = {event.pmu};
    std::optional<Nanos> time;
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const StatEvent& other = result_.events[i];
      if (other.pmu.starts_with("cpu_") && split_event_name(other.name).base == base &&
          seen.insert(other.pmu).second) {
        time = time.value_or(0) + sums[i].running;
      }
    }
    return time;
  }

  std::vector<Count> counts_between(const StoredReadings& before, const StoredReadings& after,
                                    const StoredScope& scope) {
    std::vector<FinalCount> sums(result_.events.size());
    for (const auto& [counter, count] : after) {
      if (!scope.holds(counter)) continue;
      const auto earlier = before.find(counter);
      const FinalCount from = earlier == before.end() ? FinalCount() : earlier->second;
      sums[counter.event].value += growth(from.value, count.value);
      sums[counter.event].enabled += growth(from.enabled, count.enabled);
      sums[counter.event].running += growth(from.running, count.running);
    }
    if (!result_.whole_cpus) discount_other_cores(sums);
    std::vector<Count> counts;
    for (std::size_t i = 0; i < sums.size(); ++i) {
      Count& count = counts.emplace_back(stored_count(sums[i], result_.events[i].scale));
      if (!opened_[i]) count.status = CountStatus::kNotSupported;
    }
    return counts;
  }

  void add_totals() {
    const std::vector<Count> totals = counts_between({}, records_.last.readings, {});
    for (std::size_t i = 0; i < totals.size(); ++i) {
      StatEvent& event = result_.events[i];
      event.total = totals[i];
      if (event.total.status == CountStatus::kScaled) {
        warn({WarningCode::kMultiplexed,
              "some events took turns on the counters, and the file does not tell "
              "how far off their estimates are; count again with stat --exact"});
      }
      if (event.total.value) {
        event.run_values = {*event.total.value};
      } else if (!opened_[i]) {
        event.reason = "the recorder could not open it";
      } else if (event.total.enabled == 0) {
        event.reason = "the target never ran where it counts";
      } else {
        event.reason = "it never had a turn on a counter";
        event.cure = "Count again with stat --exact.";
      }
    }
  }

  PartCounts part_between(const StoredRound& before, const StoredRound& after,
                          const StoredScope& scope) {
    const StoredThread thread = scope.thread ? records_.threads[*scope.thread] : StoredThread();
    return {.start = before.time,
            .end = after.time,
            .cpu = scope.cpu.value_or(kAnyCpu),
            .tid = thread.tid,
            .comm = thread.comm,
            .counts = counts_between(before.readings, after.readings, scope)};
  }

  StatRecords records_;
  std::vector<bool> opened_;  ///< The recorder stores no reading of an event that it cannot open.
  StatResult result_;
};

}  // namespace

StatResult read_stat_file(const std::string& path, const StatFileOptions& options) {
  Reader reader(path);
  StatRecords records = read_stat_records(reader);
  const std::string name = path == "-" ? "standard input" : path;
  if (records.last.readings.empty()) {
    throw Error(name + " holds no counts", reader.summary().samples > 0
                                               ? "It holds samples; use `pmuprof report`."
                                               : "stat -i reads what `stat record` writes.");
  }
  StatResult result = StatFileBuilder(reader.info(), std::move(records)).build(options);
  if (result.subject.empty()) result.subject = name;
  for (const Warning& warning : reader.warnings()) result.warnings.push_back(warning);
  return result;
}

}  // namespace pmuprof
