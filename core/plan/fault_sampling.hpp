// How page faults are sampled when no rate is asked for.
//
// A frequency follows their bursts badly, and the kernel neither throttles a fixed period nor
// changes it in running threads. So the event is opened several times. The first copy has a period
// that is safe at any rate, and always runs. Denser copies run only while the rings can take them,
// and the densest that runs stands for the event. The recorder keeps a random share of its samples.
//
// A loop whose faults are a multiple of the period has the same few sampled in each round. So the
// periods are drawn at random, and a further copy with another period tells when that happened.
#pragma once

#include <linux/perf_event.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace pmuprof {

struct FaultCopy {
  enum class Role : std::uint8_t {
    kGeneral,
    /// Each thread counts a period from 0, so brief threads that do the same would all have the
    /// same few faults sampled. This copy runs only while they take the faults.
    kBriefThreads,
    kControl,  ///< It always runs, and its samples are only compared with the others'.
  };

  /// 1 or a prime, so that a loop with a few faults in each round has all of them sampled.
  std::uint64_t period = 1;
  std::uint32_t stack_bytes = 0;
  /// How many faults may come at once before it has to stop.
  std::uint64_t longest_burst = 0;
  Role role = Role::kGeneral;
  std::size_t group = 0;  ///< In the plan.

  [[nodiscard]] bool for_brief_threads() const { return role == Role::kBriefThreads; }
};

/// For an event with the sample fields of `attr`, the sparsest first and the control last.
std::vector<FaultCopy> choose_fault_copies(const perf_event_attr& attr, std::size_t ring_bytes,
                                           std::uint64_t seed);

}  // namespace pmuprof
