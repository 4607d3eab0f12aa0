#include "core/probe/probe.hpp"

#include <algorithm>
#include <cerrno>

#include "core/base/text.hpp"
#include "core/procfs/procfs.hpp"

namespace pmuprof {

OpenResult open_on_host(Kernel& kernel, perf_event_attr& attr, const EventScope& scope,
                        EventHandle* leader) {
  OpenResult result = kernel.open_event(attr, scope, leader);
  if (result.error != EOPNOTSUPP || attr.exclude_guest || attr.exclude_host) return result;
  attr.exclude_guest = 1;
  OpenResult retried = kernel.open_event(attr, scope, leader);
  if (retried.handle) return retried;
  attr.exclude_guest = 0;
  return result;
}

bool is_stuck_at_zero(const perf_event_attr& attr, std::uint64_t count, Nanos enabled,
                      Nanos running, bool from_exec) {
  const auto config = static_cast<std::uint32_t>(attr.config);
  if (count != 0 || attr.type != PERF_TYPE_HARDWARE || attr.exclude_user || attr.exclude_host ||
      config > PERF_COUNT_HW_BRANCH_MISSES || running < 100 * kMicrosecond)
    return false;
  // No program starts without mispredictions, though it may without a miss in the last cache.
  const bool has_one_core_type = attr.config == config;
  if (from_exec && has_one_core_type && config != PERF_COUNT_HW_CACHE_MISSES && running >= enabled)
    return true;
  const bool counts_any_code = config == PERF_COUNT_HW_CPU_CYCLES ||
                               config == PERF_COUNT_HW_INSTRUCTIONS ||
                               config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
  return counts_any_code && !attr.exclude_kernel && !attr.exclude_idle;
}

int probe_error(Kernel& kernel, perf_event_attr attr, const EventScope& scope) {
  attr.disabled = 1;
  attr.enable_on_exec = 0;
  // Some cores refuse this field to any load event that is not behind its helper.
  attr.sample_type &= ~std::uint64_t{PERF_SAMPLE_DATA_SRC};
  return open_on_host(kernel, attr, scope, nullptr).error;
}

std::uint64_t plainest_period(const Event& event) {
  constexpr std::uint64_t kAnyPeriod = 0x10000;
  return event.pmu.starts_with("ibs_") ? kAnyPeriod : 0;
}

EventScope probe_scope(const Event& event) {
  if (!event.system_wide_only) return {.tid = kThisThread};
  return {.cpu = event.cpus.empty() ? Cpu{0} : event.cpus.front()};
}

std::optional<Cpu> probe_cpu(const SystemFiles& files, std::span<const Cpu> cpus) {
  if (cpus.empty()) return kAnyCpu;
  const auto allowed = parse_cpu_list(own_status_field(files, "Cpus_allowed_list"));
  if (!allowed || allowed->empty()) return cpus.front();
  const auto cpu = std::ranges::find_first_of(cpus, *allowed);
  return cpu != cpus.end() ? std::optional(*cpu) : std::nullopt;
}

Probe probe_event(Kernel& kernel, Event event) {
  const EventScope scope = probe_scope(event);
  int error = probe_error(kernel, event.attr, scope);
  const bool falls_back = error == EACCES && !event.privilege_given && !event.system_wide_only;
  if (falls_back) {
    event = user_only(std::move(event));
    error = probe_error(kernel, event.attr, scope);
  }
  return {.event = std::move(event), .error = error, .fell_back = falls_back};
}

}  // namespace pmuprof
