// The drivers' part of perf_event_open. The names are spelt out here, and not taken from the event
// parser, so that a mistake in its tables shows.
#include <algorithm>
#include <array>
#include <cerrno>

#include <fmt/core.h>

#include "tests/fake/memory_rules.hpp"
#include "tests/fake/open_rules.hpp"
#include "tests/fake/pmu_schedule.hpp"

namespace pmuprof::test {
namespace {

constexpr unsigned kPmuTypeShift = 32;

/// Empty for a config that names nothing.
std::string generic_event_name(std::uint32_t type, std::uint32_t config) {
  constexpr std::array kHardware{"cycles",
                                 "instructions",
                                 "cache-references",
                                 "cache-misses",
                                 "branches",
                                 "branch-misses",
                                 "bus-cycles",
                                 "stalled-cycles-frontend",
                                 "stalled-cycles-backend",
                                 "ref-cycles"};
  constexpr std::array kCaches{"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"};
  constexpr std::array kAccesses{"loads", "stores", "prefetches"};
  constexpr std::array kMisses{"load-misses", "store-misses", "prefetch-misses"};
  if (type == PERF_TYPE_HARDWARE) return config < kHardware.size() ? kHardware.at(config) : "";
  const std::uint32_t cache = config & 0xffU;
  const std::uint32_t operation = (config >> 8U) & 0xffU;
  const std::uint32_t result = config >> 16U;
  if (cache >= kCaches.size() || operation >= kAccesses.size() || result > 1) return "";
  return std::string(kCaches.at(cache)) + "-" + (result == 0 ? kAccesses : kMisses).at(operation);
}

OpenVerdict software_source(const perf_event_attr& attr) {
  // Every simulated fault is a minor one.
  constexpr std::array kNames{"cpu-clock",        "task-clock",  "page-faults",  "context-switches",
                              "cpu-migrations",   "page-faults", "major-faults", "alignment-faults",
                              "emulation-faults", "dummy",       "bpf-output",   "cgroup-switches"};
  if (attr.config >= kNames.size()) return {.error = ENOENT};
  if ((attr.sample_type & PERF_SAMPLE_BRANCH_STACK) != 0) return {.error = EOPNOTSUPP};
  const bool is_clock = attr.config <= PERF_COUNT_SW_TASK_CLOCK;
  return {.source = {.kind = is_clock ? CountSource::Kind::kClock : CountSource::Kind::kSoftware,
                     .name = kNames.at(attr.config)}};
}

OpenVerdict free_running_source(const PmuModel& pmu, const perf_event_attr& attr) {
  const auto known = pmu.raw_events.find(attr.config);
  const bool excludes = attr.exclude_user != 0 || attr.exclude_kernel != 0 ||
                        attr.exclude_hv != 0 || attr.exclude_idle != 0 || attr.exclude_host != 0 ||
                        attr.exclude_guest != 0;
  if (known == pmu.raw_events.end() || attr.sample_period != 0 || excludes) {
    return {.error = EINVAL};
  }
  return {.source = {.kind = CountSource::Kind::kFreeRunning, .name = known->second, .pmu = &pmu}};
}

OpenVerdict core_source(const PmuModel& pmu, const perf_event_attr& attr, bool generic) {
  std::string name;
  if (generic) {
    name = generic_event_name(attr.type, static_cast<std::uint32_t>(attr.config));
    if (name.empty()) return {.error = EINVAL};
    const auto& known = pmu.generic_events;
    if (std::find(known.begin(), known.end(), name) == known.end()) return {.error = ENOENT};
  } else {
    const auto known = pmu.raw_events.find(attr.config);
    name = known != pmu.raw_events.end() ? known->second : fmt::format("r{:x}", attr.config);
  }
  const bool samples = attr.sample_period != 0;
  if (attr.precise_ip > pmu.max_precise || (samples && !pmu.can_interrupt) ||
      (attr.exclude_idle != 0 && !pmu.can_exclude_idle) ||
      (attr.exclude_guest == 0 && pmu.must_exclude_guests) ||
      (attr.branch_sample_type != 0 && pmu.branch_stack_depth == 0)) {
    return {.error = EOPNOTSUPP};
  }
  if (attr.precise_ip != 0 && !samples) return {.error = EINVAL};
  CountSource source{.kind = CountSource::Kind::kHardware, .name = name, .pmu = &pmu};
  const bool every_branch = name == "branches" && attr.freq == 0 && attr.sample_period == 1;
  if (every_branch && pmu.every_branch != PmuModel::EveryBranch::kInterrupts) {
    if (pmu.every_branch == PmuModel::EveryBranch::kRefused || attr.exclude_kernel == 0 ||
        attr.precise_ip != 0) {
      return {.error = EOPNOTSUPP};
    }
    source.trace = CountSource::Trace::kSamples;
  }
  return {.source = source};
}

OpenVerdict bts_source(const Machine& machine, const PmuModel& pmu) {
  // Kernel addresses leak into its data, whatever the event excludes.
  if (!machine.privileged && machine.paranoid >= 2) return {.error = EACCES};
  return {.source = {.kind = CountSource::Kind::kFreeRunning,
                     .name = "branches",
                     .pmu = &pmu,
                     .trace = CountSource::Trace::kAuxArea}};
}

const PmuModel* pmu_for_attr(const Machine& machine, const perf_event_attr& attr, bool generic,
                             Cpu cpu) {
  const auto named = generic ? static_cast<std::uint32_t>(attr.config >> kPmuTypeShift) : attr.type;
  const std::uint32_t type = named == 0 ? std::uint32_t{PERF_TYPE_RAW} : named;
  for (const PmuModel& pmu : machine.pmus) {
    if (pmu.type != type) continue;
    return !generic || type == PERF_TYPE_RAW || pmu.extended_type ? &pmu : nullptr;
  }
  // With no PMU of the raw type, as on Arm, the kernel offers the event to each driver in turn.
  return type == PERF_TYPE_RAW ? core_pmu_of(machine, cpu == kAnyCpu ? Cpu{0} : cpu) : nullptr;
}

}  // namespace

OpenVerdict find_count_source(const Machine& machine, const perf_event_attr& attr, Cpu cpu) {
  if (attr.type == PERF_TYPE_SOFTWARE) return software_source(attr);
  const bool generic = attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;
  const PmuModel* pmu = pmu_for_attr(machine, attr, generic, cpu);
  if (pmu == nullptr || (cpu != kAnyCpu && !pmu->covers(cpu))) return {.error = ENOENT};
  switch (pmu->kind) {
    case PmuModel::Kind::kCore:
      return core_source(*pmu, attr, generic);
    case PmuModel::Kind::kFreeRunning:
      return free_running_source(*pmu, attr);
    case PmuModel::Kind::kBts:
      return bts_source(machine, *pmu);
    case PmuModel::Kind::kIbs:
      return ibs_source(*pmu, attr);
    case PmuModel::Kind::kSpe:
      return spe_source(*pmu, attr);
  }
  return {.error = ENOENT};
}

}  // namespace pmuprof::test
