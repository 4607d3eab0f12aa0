#pragma once

#include <array>
#include <functional>
#include <random>

#include "core/cpu_model/cache_model.hpp"
#include "core/cpu_model/simulated_events.hpp"
#include "core/emulate/emulated_thread.hpp"
#include "core/target/target.hpp"

namespace pmuprof {

/// Counters that all threads add to, and that overflow as a PMU's do.
///
/// Periods are drawn from a seed, so that they keep step with no loop and repeat from run to
/// run. They lengthen as the count grows, so that a short run and a long one both get enough.
class SimulatedPmu : NonMovable {
 public:
  using Overflow =
      std::function<void(EmulatedThread&, SimulatedEvent, Address ip, std::uint64_t period)>;

  explicit SimulatedPmu(Overflow overflow = {}) : overflow_(std::move(overflow)) {}

  /// Without a `period`, it chooses them.
  void sample(SimulatedEvent event, std::optional<std::uint64_t> period, std::uint64_t seed);

  /// `address_of(i)` is that of the instruction which caused the i-th of them.
  template <typename AddressOf>
  void add(EmulatedThread& thread, SimulatedEvent event, std::size_t amount, AddressOf address_of) {
    Counter& counter = counters_[raw(event)];
    counter.count += amount;
    while (counter.count >= counter.next_overflow) [[unlikely]]
      overflow(thread, event, address_of(amount - 1 - (counter.count - counter.next_overflow)));
  }

  [[nodiscard]] std::uint64_t count(SimulatedEvent event) const {
    return counters_[raw(event)].count;
  }

 private:
  struct Counter {
    std::uint64_t count = 0;
    std::uint64_t next_overflow = UINT64_MAX;
    std::uint64_t period = 0;
    std::optional<std::uint64_t> fixed_period;
    std::minstd_rand random;
  };

  void overflow(EmulatedThread& thread, SimulatedEvent event, Address ip);
  void draw_period(SimulatedEvent event);

  std::array<Counter, kSimulatedEvents> counters_;
  Overflow overflow_;
};

/// A core with caches and a branch predictor of its own, for one thread.
std::unique_ptr<ThreadObserver> make_simulated_core(const CacheModel& model, SimulatedPmu& pmu,
                                                    EmulatedThread& thread);

channel::Accesses accesses_needed_by(std::span<const Event> events);
/// Throws UsageError unless the target is a command with all its children.
void check_simulated_target(const TargetOptions& target);
/// What every view of simulated counts says.
Warning simulation_notice(const CacheModel& model);

}  // namespace pmuprof
