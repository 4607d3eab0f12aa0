// Events as the user names them, ready for perf_event_open.
#pragma once

#include <linux/perf_event.h>

#include <string>
#include <vector>

#include "core/base/ids.hpp"

namespace pmuprof {

/// One event on one PMU.
struct Event {
  /// As reports show it: "cache-misses:u", or "cpu_atom/cache-misses/u" on a hybrid CPU.
  std::string name;
  /// What the name itself decides: type, configs, breakpoint, exclude bits, precise_ip, pinned,
  /// exclusive, and a period or frequency if a term gave one. A session fills in the rest.
  perf_event_attr attr{};
  /// The PMU's name in sysfs. Empty for a generic hardware event on a machine without a core PMU.
  std::string pmu;
  /// The CPUs that its PMU covers; empty for all.
  std::vector<Cpu> cpus;
  /// Its PMU counts whole CPUs or sockets (it has a `cpumask`) and cannot follow a thread.
  bool system_wide_only = false;
  /// Its PMU is the one in the CPU's cores, which on Arm and hybrid CPUs `attr.type` cannot tell.
  bool on_core_pmu = false;
  /// A count times `scale` is in `unit`. Clocks have "ns".
  std::string unit;
  double scale = 1;
  bool privilege_given = false;    ///< `:u`, `:k` or `:h` was typed, so no fallback may change it.
  bool most_precise = false;       ///< `:P`: the highest precise_ip that opens.
  std::uint64_t usual_period = 0;  ///< What its vendor suggests for sampling it, or 0.
  bool needs_precision = false;    ///< Its samples mean nothing without precise_ip.
  /// Which typed event this came from, counted from 0. The copies of one generic event for the core
  /// types of a hybrid CPU share it.
  std::size_t typed_index = 0;
  std::string filter;  ///< Which hits of a tracepoint count, in the kernel's syntax.
};

/// Events that are on the PMU together. A lone event is a group of one.
struct EventGroup {
  std::vector<Event> events;  ///< The leader first.
  bool braced = false;        ///< Typed as `{...}`.
  bool sample_read = false;   ///< `:S`: only the leader samples, and reads the rest.
  bool weak = false;          ///< `:W`: may be split if it does not fit.
};

constexpr bool is_clock(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_SOFTWARE &&
         (attr.config == PERF_COUNT_SW_CPU_CLOCK || attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

constexpr bool is_software(const perf_event_attr& attr, perf_sw_ids which) {
  return attr.type == PERF_TYPE_SOFTWARE && attr.config == which;
}

constexpr bool counts_page_faults(const perf_event_attr& attr) {
  return is_software(attr, PERF_COUNT_SW_PAGE_FAULTS) ||
         is_software(attr, PERF_COUNT_SW_PAGE_FAULTS_MIN) ||
         is_software(attr, PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

/// Whether it competes for a core's few hardware counters, unlike a software event, a tracepoint, a
/// breakpoint or an event of another PMU.
inline bool uses_core_counter(const Event& event) {
  return event.on_core_pmu || event.attr.type == PERF_TYPE_HARDWARE ||
         event.attr.type == PERF_TYPE_HW_CACHE || event.attr.type == PERF_TYPE_RAW;
}

/// The same event in user code alone, and named so: "cycles:u", "cpu/event=0x3c/u", "cycles:ppu".
Event user_only(Event event);

}  // namespace pmuprof
