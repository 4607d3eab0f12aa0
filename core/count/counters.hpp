#pragma once

#include <optional>
#include <vector>

#include "core/count/count_plan.hpp"
#include "core/count/reading.hpp"
#include "core/target/cpu_clock.hpp"

namespace pmuprof {

/// The groups of one pass, open on a target.
class Counters {
 public:
  /// What each open group had counted at one moment. An empty one stands for the start.
  using Snapshot = std::vector<GroupReading>;

  Counters(Kernel& kernel, Target& target, const CountPass& pass, std::size_t rows,
           Breakdown breakdown);

  /// Starts those that the command's exec will not.
  void enable();
  void disable();
  /// Starts them all, after disable() or for a target that starts paused.
  void resume();

  [[nodiscard]] Snapshot read();
  [[nodiscard]] Tallies between(const Snapshot& from, const Snapshot& to) const;
  /// How long a command and all that inherited from it have run, if any group was opened.
  [[nodiscard]] std::optional<Nanos> command_time() const;

 private:
  struct Counter {
    const CountGroup* plan = nullptr;
    OpenGroup open;
    /// Its own enabled time misleads, so it is compared with the clock on these CPUs (empty for
    /// all). For a thread's event that time grows on CPUs that the event does not cover, and for an
    /// evicted one it stops.
    std::optional<std::vector<Cpu>> clock_cpus;
    GroupReading last;
    bool unreadable = false;
  };

  void adopt(const CountGroup& group, std::vector<OpenGroup> copies);
  [[nodiscard]] Place place_of(const EventScope& scope) const;

  std::size_t rows_;
  Breakdown breakdown_;
  bool starts_at_exec_;
  std::vector<Counter> counters_;
  std::optional<CpuClock> clock_;
};

}  // namespace pmuprof
