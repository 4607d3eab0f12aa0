#include "core/session/probe.hpp"

#include <cerrno>

namespace pmuprof {

int probe_error(Kernel& kernel, perf_event_attr attr, const EventScope& scope) {
  attr.disabled = 1;
  attr.enable_on_exec = 0;
  return kernel.open_event(attr, scope, nullptr).error;
}

perf_event_attr plainest_attr() {
  perf_event_attr attr{};
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_DUMMY;
  attr.exclude_kernel = 1;
  attr.exclude_hv = 1;
  return attr;
}

EventScope probe_scope(const Event& event) {
  if (!event.system_wide_only) return {.tid = kThisThread};
  return {.cpu = event.cpus.empty() ? Cpu{0} : event.cpus.front()};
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
