// What `stat` found, as every format shows it.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/ids.hpp"
#include "core/base/warnings.hpp"
#include "report/saved/run_setting.hpp"

namespace pmuprof {

enum class CountStatus : std::uint8_t { kExact, kScaled, kNotCounted, kNotSupported };

/// One event over one stretch of time, CPU or thread. Over several runs, the means.
struct Count {
  CountStatus status = CountStatus::kNotCounted;
  std::uint64_t raw = 0;  ///< The kernel's integer.
  /// In the event's unit, and scaled up to the whole time. Nothing where there is no count.
  std::optional<double> value;
  /// How long it should have counted. Time on CPUs that its PMU does not cover is left out.
  Nanos enabled = 0;
  Nanos running = 0;
  /// The 95% interval of `value`, where one can be given. For one exact count, `value` itself.
  std::optional<double> low;
  std::optional<double> high;
  bool is_anchored = false;  ///< It was scaled by an anchor, and not by time.

  /// Running over enabled, from 0 to 1.
  [[nodiscard]] double ratio() const {
    if (enabled == 0) return value ? 1 : 0;
    return static_cast<double>(running) / static_cast<double>(enabled);
  }
};

/// A row of the result. A hybrid CPU has one for each type of core, such as "cpu_atom/cycles/"; the
/// instances of an uncore PMU are summed into one.
struct StatEvent {
  std::string name;
  perf_event_attr attr{};  ///< Its type, configs and exclude bits.
  std::string pmu;
  std::string unit;    ///< "ns" for clocks, and empty for plain counts.
  double scale = 1;    ///< From `raw` to `unit`; already applied to `value`.
  std::string anchor;  ///< The event that it may be scaled by.
  std::string cgroup;  ///< Under `-G`.
  /// Events with the same number were one group of one pass, and so on the PMU together.
  std::size_t group = 0;
  std::optional<std::size_t> pass;  ///< Under `--exact`, from 1.
  bool is_simulated = false;

  Count total;
  std::string reason;  ///< Why it is not counted or not supported.
  std::string cure;
  /// Its value in each run that counted it, in order.
  std::vector<double> run_values;
};

/// The CPUs of one core, socket or the like.
struct CpuAggregate {
  std::string_view kind;  ///< "core"; empty for any other part.
  std::string label;      ///< "S0-D0-C3".
  std::vector<std::int64_t> cpus;
  std::vector<std::size_t> counters;  ///< For each event, how many of the CPUs it was on.
};

/// The counts of one interval, CPU or thread, or of one CPU or thread in one interval.
struct PartCounts {
  Nanos start = 0;  ///< Since counting began.
  Nanos end = 0;
  Cpu cpu = kAnyCpu;
  Tid tid = kNoTid;
  std::string comm;
  std::vector<Count> counts;  ///< Parallel to StatResult::events.
  CpuAggregate aggregate;
};

/// How alike the passes of `--exact` were, by a counter that all of them had.
struct PassAgreement {
  std::size_t passes = 0;
  std::string counter;
  std::vector<double> values;  ///< One for each pass.
  double spread = 0;           ///< The largest less the smallest, over their mean.
};

struct StatResult {
  std::vector<std::string> command;  ///< Empty if there was none.
  /// What was counted, for a heading: the command as typed, "CPU 0,1", "process 12", ...
  std::string subject;
  bool whole_cpus = false;  ///< CPUs were counted, not threads.
  std::size_t runs = 1;
  Nanos elapsed = 0;  ///< The mean of the runs, as are the next two.
  /// Of the command and the children that it waited for; nothing for other targets.
  std::optional<Nanos> user_time;
  std::optional<Nanos> system_time;
  std::vector<Nanos> run_elapsed;  ///< One for each run.
  /// The same, where they are known. The last is in bytes.
  std::vector<double> run_user;
  std::vector<double> run_system;
  std::vector<double> run_peak_rss;
  bool peak_rss_is_bound = false;  ///< In some run, the true one may be lower.
  RunSetting setting;
  std::string cache_model;  ///< Of the simulated CPU; empty if the counts are real.

  std::vector<StatEvent> events;  ///< In the order asked for.
  std::vector<PartCounts> intervals;
  std::vector<PartCounts> parts;  ///< Each CPU or thread, over the whole time.
  std::optional<PassAgreement> agreement;
  Warnings warnings;
};

}  // namespace pmuprof
