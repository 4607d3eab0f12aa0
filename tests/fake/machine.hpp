// The computer that a FakeKernel simulates. Start from a model and change what the test is about.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/ids.hpp"

namespace pmuprof::test {

/// Text by path, or by name within one directory.
using FileTree = std::map<std::string, std::string>;

struct PmuModel {
  enum class Kind : std::uint8_t {
    kCore,         ///< A CPU's own few counters, which groups compete for.
    kFreeRunning,  ///< Like msr: always there, with no interrupt and no exclude bits.
    kBts,          ///< intel_bts, which writes branches to an AUX area.
    kIbs,
    kSpe,
  };
  /// What becomes of a branch event with a period of 1.
  enum class EveryBranch : std::uint8_t { kInterrupts, kRefused, kUsesBts };

  std::string name;
  std::uint32_t type = 0;
  Kind kind = Kind::kCore;
  /// The CPUs that it covers. When empty it covers all, and has no `cpus` file.
  std::vector<Cpu> cpus;
  FileTree format;
  FileTree events;
  FileTree caps;
  /// The generic hardware and cache events that it has, by perf's names.
  std::vector<std::string> generic_events;
  /// What a raw config counts. Any other counts the rate named "r" and its hexadecimal digits.
  std::map<std::uint64_t, std::string> raw_events;
  unsigned general_counters = 0;
  /// The one event that each fixed counter can count.
  std::vector<std::string> fixed_counters;
  bool can_interrupt = true;
  bool loses_interrupts = false;  ///< It takes a period, and no overflow ever arrives.
  /// What a faulty or filtered counter counts for each true event.
  std::map<std::string, double> count_factors;
  bool times_stores = false;  ///< PEBS gives stores a latency.
  unsigned max_precise = 0;
  EveryBranch every_branch = EveryBranch::kInterrupts;
  unsigned branch_stack_depth = 0;
  bool can_exclude_idle = true;
  bool must_exclude_guests = false;
  /// Whether generic events may name it in the upper half of their config.
  bool extended_type = false;
  Nanos mux_interval = 4 * kMillisecond;

  [[nodiscard]] bool covers(Cpu cpu) const;
};

/// What differs between kernel releases.
struct KernelModel {
  std::string release;
  bool inherits_sample_read = true;
  bool has_format_lost = true;
  bool has_build_id = true;
  /// A group read fails once an inherited copy lacks a member that joined later.
  bool checks_group_copies = true;
  bool throttles_whole_group = false;
  /// x86_pmu_enable() restarts a stopped counter without giving it its value.
  bool counters_jump_at_unthrottle = false;
  /// cpu_clock_event_del() leaves out the time since the last read.
  bool cpu_clock_skips_last_update = false;
  bool ibs_follows_threads = true;
  /// IBS samples get an address, a source and a weight, and not only raw registers.
  bool decodes_ibs = true;
};

KernelModel linux_5_10();
KernelModel linux_6_1();
KernelModel linux_6_12();
KernelModel linux_6_16();
KernelModel linux_6_17_with_bugs();

/// What taking one sample does to the CPU that takes it.
struct SampleCost {
  Nanos dead_time = 0;        ///< Clocks run on while the program stands still.
  double hardware_count = 0;  ///< Added to each running hardware counter.
  double page_faults = 0;
};

struct Machine {
  std::string architecture = "x86_64";
  /// What /proc/cpuinfo says of each CPU, after its number.
  std::string cpu_description;
  int cpu_count = 4;
  /// The cpuset of the caller, but not of its command; empty for all.
  std::vector<Cpu> caller_cpus;
  std::vector<PmuModel> pmus;
  double tsc_per_nanosecond = 2.5;
  KernelModel kernel = linux_6_12();
  Nanos tick = 4 * kMillisecond;
  /// An idle CPU has no tick to reset the count of interrupts, so any timer there is throttled.
  bool stops_tick_when_idle = false;
  /// Takes one cycles counter on every CPU.
  bool nmi_watchdog = false;

  int paranoid = 2;
  bool privileged = false;
  /// A filter makes perf_event_open fail with EPERM, as in a container.
  bool seccomp = false;
  std::uint64_t mlock_kb = 516;                   ///< The sysctl, for each CPU.
  std::uint64_t locked_memory_limit = 8U << 20U;  ///< `ulimit -l`, in bytes.
  std::size_t descriptor_limit = 1024;            ///< How many events can be open at once.
  std::uint64_t max_sample_rate = 100'000;

  SampleCost sample_cost;
  /// How long the reader takes to get going after it is woken.
  Nanos wake_latency = 50 * kMicrosecond;
  /// Replaces or adds files in /proc and /sys; std::nullopt removes one.
  std::map<std::string, std::optional<std::string>> files;

  /// The PMU of that name, which must exist.
  PmuModel& pmu(const std::string& name);
};

inline constexpr std::size_t kFakePageSize = 4096;
inline constexpr std::uint32_t kMaxStackDepth = 127;

/// These have four CPUs, Linux 6.12 and an unprivileged user at paranoid 2.
Machine skylake_server();  ///< `cpu`: 4 general and 3 fixed counters.
Machine alder_lake();      ///< `cpu_core` on CPUs 0-1 with 8 and 3; `cpu_atom` on 2-3 with 6 and 3.
Machine amd_zen();         ///< `cpu`: 6 general counters.
Machine arm_neoverse();    ///< `armv8_pmuv3_0`: 6 general counters and one for cycles.
Machine vm_without_pmu();  ///< Software events and `msr` only.

/// An Intel machine with BTS, both ways, and 32 LBR entries. Those above have neither.
Machine with_branch_tracing(Machine machine);

}  // namespace pmuprof::test
