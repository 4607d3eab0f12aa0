#include "core/target/cpu_clock.hpp"

#include <algorithm>

namespace pmuprof {

Target::WantedGroup CpuClock::group_for(const Target& target, Target::Spread spread) {
  Event clock = dummy_event();  // A clock counts kernel time even when it excludes the kernel.
  const bool whole_cpus = target.kind() == Target::Kind::kCpus;
  clock.name = whole_cpus ? "cpu-clock" : "task-clock";
  clock.attr.config = whole_cpus ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_TASK_CLOCK;
  target.prepare_leader(clock.attr);
  return {.events = {clock}, .spread = spread};
}

void CpuClock::enable() {
  for (const OpenGroup& clock : clocks_) clock.leader().enable();
}

void CpuClock::disable() {
  for (const OpenGroup& clock : clocks_) clock.leader().disable();
}

Nanos CpuClock::read(std::span<const Cpu> cpus, Tid tid) const {
  Nanos time = 0;
  for (const OpenGroup& clock : clocks_) {
    const bool wanted = cpus.empty() || std::ranges::find(cpus, clock.scope().cpu) != cpus.end();
    if (!wanted || (tid != kNoTid && clock.scope().tid != tid)) continue;
    if (const auto reading = clock.read()) time += reading->running;
  }
  return time;
}

Nanos expected_running_time(Nanos running, Nanos cpu_time) {
  constexpr double kAgreement = 0.995;
  return static_cast<double>(running) >= kAgreement * static_cast<double>(cpu_time) ? running
                                                                                    : cpu_time;
}

}  // namespace pmuprof
