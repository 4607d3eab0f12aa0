// Which groups get a CPU's counters.
#pragma once

#include <string>
#include <vector>

#include "tests/fake/counters.hpp"

namespace pmuprof::test {

/// The free counters of one PMU.
class CounterPool {
 public:
  explicit CounterPool(const PmuModel& pmu);

  /// Takes a counter for each of `events`, or for none.
  bool take(const std::vector<std::string>& events);

 private:
  unsigned general_;
  std::vector<std::string> fixed_;
};

/// The core PMU of `cpu`; null if it has none.
const PmuModel* core_pmu_of(const Machine& machine, Cpu cpu);

/// Sets `on_pmu` of each of the enabled `groups`, which are in order of priority apart from
/// pinning. Returns those that took a place or waited for one, if any had to wait: the ones to
/// rotate.
std::vector<GroupCopy*> schedule_groups(const Machine& machine, Cpu cpu,
                                        const std::vector<GroupCopy*>& groups);

/// Sends the first of `contenders` in each list to the back of that list.
void rotate_groups(const std::vector<GroupCopy*>& contenders);

}  // namespace pmuprof::test
