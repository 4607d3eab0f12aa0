#pragma once

#include <span>
#include <vector>

#include "core/probe/open_group.hpp"
#include "core/target/target.hpp"

namespace pmuprof {

/// How long the target ran, from a clock that is in no group and so is never multiplexed.
///
/// An event's own enabled time cannot serve: for a thread it also grows on the CPUs that the event
/// does not cover, which looks like multiplexing and is not.
class CpuClock {
 public:
  /// What to open for it. With Spread::kEachCpu it can tell the time on some CPUs from the rest.
  static Target::WantedGroup group_for(const Target& target, Target::Spread spread);
  explicit CpuClock(std::vector<OpenGroup> clocks) : clocks_(std::move(clocks)) {}

  /// Enable it after the events that it is compared with, and disable it before them.
  void enable();
  void disable();

  /// The time on `cpus`, or on all if that is empty; of one thread and its offspring, or of all.
  [[nodiscard]] Nanos read(std::span<const Cpu> cpus = {}, Tid tid = kNoTid) const;

 private:
  std::vector<OpenGroup> clocks_;
};

/// How long an event that ran for `running` should have run, when the target ran for `cpu_time`.
/// The two clocks start and stop microseconds apart, and that is no multiplexing.
Nanos expected_running_time(Nanos running, Nanos cpu_time);

}  // namespace pmuprof
