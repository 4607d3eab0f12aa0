// What a recording says about itself, apart from its records.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/build_id.hpp"
#include "core/base/bytes.hpp"
#include "core/base/error.hpp"
#include "core/base/ids.hpp"
#include "core/base/warnings.hpp"
#include "core/perfdata/info/metric.hpp"
#include "core/perfdata/info/stored_names.hpp"

namespace pmuprof {

/// One attr of a file.
struct RecordedEvent {
  perf_event_attr attr{};
  std::vector<EventId> ids;
  std::string name;
  /// The index of its group's leader; its own if it leads or stands alone. Members are adjacent.
  std::size_t leader = 0;
  std::string unit;
  double scale = 1;
  std::string cache_model;  ///< Of the CPU that it was simulated on; empty if it is real.
};

struct PmuMapping {
  std::uint32_t type = 0;
  std::string name;
};

/// The recorder's place in a parallel job, as its launcher told it.
struct JobPlace {
  std::int32_t rank = -1;  ///< Negative outside any job.
  std::uint32_t size = 0;  ///< How many ranks there are; 0 if the launcher does not say.
  std::string id;          ///< Alike for the ranks of one launch; may be empty.

  [[nodiscard]] bool has_rank() const { return rank >= 0; }
};

/// Where and how it was made. What a file does not say is empty.
struct HostInfo {
  std::string hostname;
  std::string os_release;
  std::string recorder_version;
  std::string architecture;
  std::string cpu_description;
  std::string cpu_id;
  std::uint32_t cpus_available = 0;
  std::uint32_t cpus_online = 0;
  std::uint64_t memory_kib = 0;
  std::vector<std::string> command_line;
  std::vector<PmuMapping> pmus;
  std::uint64_t branch_stack_depth = 0;  ///< How many branches the CPU remembers.
  JobPlace job;
};

/// What one counter of a timer-led group followed, and so what a delta spans.
enum class CounterSpan : std::uint8_t { kThreadOnCpu, kThread, kCpu };

/// How a branch trace was taken.
struct TraceNotes {
  std::string source;  ///< One of `trace_source`; empty if the recording is no trace.
  bool exact = false;  ///< The source gives every taken branch, in order. A gap still undoes that.
  std::string function;  ///< Only this and what it calls were traced; empty for the whole program.
};

/// pmuprof's own notes, written before the first sample.
struct RecordingSettings {
  std::vector<std::string> command;  ///< Empty when attached to something that was running.
  /// For each event of the file, the periods of the timers that it stands for; empty for an event
  /// that is no timer. A sample's PERIOD field tells which ticked: see timer_ticks.hpp.
  std::vector<std::vector<Nanos>> timer_periods;
  CounterSpan counter_span = CounterSpan::kThreadOnCpu;
  Warnings warnings;  ///< The fallbacks that were taken.
  TraceNotes trace;
};

/// An event's final reading, summed over threads and CPUs.
struct FinalCount {
  std::uint64_t value = 0;
  /// How long the target ran, and for how much of that the event was on the PMU. They differ only
  /// by multiplexing: time on other CPUs or core types is taken out.
  Nanos enabled = 0;
  Nanos running = 0;
  /// What an anchor says that it missed while it was off the PMU; 0 if it is to be scaled by time.
  std::uint64_t unseen = 0;

  /// From what it counted to what it would have counted all the time.
  [[nodiscard]] double scaling() const {
    if (unseen > 0 && value > 0)
      return 1 + (static_cast<double>(unseen) / static_cast<double>(value));
    return running > 0 && running < enabled
               ? static_cast<double>(enabled) / static_cast<double>(running)
               : 1;
  }
};

/// pmuprof's own notes, written after the last sample.
struct RecordingTotals {
  std::vector<std::optional<FinalCount>> counts;  ///< For each event of the file.
  Nanos elapsed = 0;
  std::optional<Nanos> cpu_time;     ///< Of the whole target, from a clock that is in no group.
  std::optional<Nanos> kernel_time;  ///< The part of it in the kernel, by the scheduler's count.
  /// Events whose period was too long for many brief threads, and so hit the same places in each.
  std::vector<std::size_t> aliased_events;
  Warnings warnings;
  std::optional<int> exit_code;  ///< The command's, if it was the target and ran to its end.
};

/// One instant on the records' clock and on the wall clock.
struct ClockReference {
  std::int32_t clock_id = 0;
  Nanos clock_time = 0;
  Nanos wall_time = 0;
};

struct FileBuildId {
  std::string path;
  BuildId build_id;
  bool is_kernel = false;
};

struct ListedSymbol {
  std::uint64_t start = 0;  ///< A FileOffset in a user file, a recorded Address in the kernel.
  std::uint64_t size = 0;
  std::string name;
};

/// The functions of one binary, where the recording itself names them.
struct ListedSymbols {
  std::string path;
  std::vector<ListedSymbol> symbols;
};

struct RecordingInfo {
  std::vector<RecordedEvent> events;
  std::vector<Metric> metrics;  ///< Empty if the file stores none: see metrics_of().
  HostInfo host;
  std::optional<RecordingSettings> plan;  ///< Absent in other recorders' files.
  std::optional<RecordingTotals> totals;  ///< Also absent if the recorder was killed.
  std::optional<ClockReference> clock;
  ByteBuffer tracing_data;  ///< The formats of its tracepoints, as perf stores them.
  /// Those that it lists apart from its MMAP2 records.
  std::vector<FileBuildId> build_ids;
  std::vector<ListedSymbols> listed_symbols;
  std::vector<StoredNames> names;  ///< They come among the samples, often after those they name.
  bool holds_counts = false;       ///< It is to be written as a file of `stat record`.

  /// Whether the samples of any event have one of these PERF_SAMPLE_* fields.
  [[nodiscard]] bool has_field(std::uint64_t fields) const {
    std::uint64_t selected = 0;
    for (const RecordedEvent& event : events) selected |= event.attr.sample_type;
    return (selected & fields) != 0;
  }
};

}  // namespace pmuprof
