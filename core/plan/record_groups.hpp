// Which groups a recording opens, and how often they sample.
#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "core/plan/record_options.hpp"

namespace pmuprof {

struct SampledGroup {
  /// The leader first. Those with a period or a frequency sample.
  std::vector<Event> events;
  /// Each sample reads the whole group.
  bool sample_read = false;
  /// How many of the first events are clocks that the file presents as one event.
  std::size_t timers = 0;
  /// The CPUs that it can run on; empty for all.
  std::vector<Cpu> cpus;
  /// The members whose samples are kept only if they are of a memory access, and the least latency.
  std::map<std::size_t, std::uint64_t> access_filters;
  /// If not 0, its one event is a page fault whose period is yet to be chosen, and about this many
  /// samples a second are kept on each CPU: see fault_sampling.hpp.
  std::uint64_t kept_rate = 0;

  [[nodiscard]] bool can_run_on(Cpu cpu) const {
    return cpus.empty() || std::ranges::count(cpus, cpu) > 0;
  }
};

/// The most samples a second that the kernel allows.
std::uint64_t highest_frequency(const SystemFiles& files);

/// Every group has been tried on this machine. Fallbacks are added to `warnings`.
std::vector<SampledGroup> choose_record_groups(Kernel& kernel, const RecordOptions& options,
                                               EventTrial& trial, Warnings& warnings);

}  // namespace pmuprof
