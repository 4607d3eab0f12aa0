#include "core/plan/fault_sampling.hpp"

#include <algorithm>
#include <random>

namespace pmuprof {
namespace {

/// What a CPU can take in the milliseconds that the recorder may need to wake up.
constexpr std::uint64_t kFaultsUntilWoken = 3000;
/// Copying a stack takes several times as long as the fault itself.
constexpr std::uint64_t kShortestPeriodWithStacks = 11;
constexpr std::uint64_t kShortestSparsePeriod = 13;
constexpr std::uint64_t kShortestControlPeriod = 47;
constexpr std::uint64_t kSparseToDense = 8;
constexpr std::uint32_t kLongestShortStack = 4096;
constexpr std::uint32_t kShortestStack = 1024;

/// The first prime from `least` on, where 1 counts as one.
std::uint64_t next_prime(std::uint64_t least) {
  for (std::uint64_t divisor = 2; divisor * divisor <= least; ++divisor) {
    if (least % divisor == 0) return next_prime(least + 1);
  }
  return least;
}

/// One of the four primes from `least` on, or 1 if that will do.
std::uint64_t draw_period(std::uint64_t least, std::mt19937_64& random) {
  std::uint64_t period = next_prime(least);
  for (auto steps = random() % 4; steps > 0 && period > 1; --steps) period = next_prime(period + 1);
  return period;
}

/// How many samples with that much of the stack fit a ring.
std::uint64_t ring_capacity(const perf_event_attr& attr, std::uint32_t stack_bytes,
                            std::size_t ring_bytes) {
  constexpr std::size_t kPlainBytes = 64;
  constexpr std::size_t kCallchainBytes = 256;
  const bool has_chain = (attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
  const std::size_t bytes = kPlainBytes + (has_chain ? kCallchainBytes : 0) + stack_bytes;
  return std::max<std::size_t>(ring_bytes / bytes, 1);
}

}  // namespace

std::vector<FaultCopy> choose_fault_copies(const perf_event_attr& attr, std::size_t ring_bytes,
                                           std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const std::uint32_t stack = attr.sample_stack_user;
  const std::uint64_t capacity = ring_capacity(attr, stack, ring_bytes);
  const std::uint64_t least = std::max(stack > 0 ? kShortestPeriodWithStacks : 1,
                                       (kFaultsUntilWoken + capacity - 1) / capacity);
  const std::uint64_t dense = draw_period(least, random);
  const std::uint64_t sparse =
      draw_period(std::max(kShortestSparsePeriod, kSparseToDense * least), random);
  std::vector<FaultCopy> copies = {{sparse, stack}, {dense, stack, dense * capacity / 2}};

  // Every fault can be sampled if less of the stack is copied. Brief threads have little.
  for (std::uint32_t less = std::min(stack, kLongestShortStack); less >= kShortestStack;
       less /= 2) {
    const std::uint64_t samples = ring_capacity(attr, less, ring_bytes);
    if (samples < kFaultsUntilWoken) continue;
    copies.push_back({1, less / 8 * 8, samples / 2, FaultCopy::Role::kBriefThreads});
    break;
  }
  std::uint64_t control = draw_period(std::max(kShortestControlPeriod, least), random);
  while (control == dense || control == sparse) control = next_prime(control + 1);
  copies.push_back({control, std::min(stack, 8U), 0, FaultCopy::Role::kControl});
  return copies;
}

}  // namespace pmuprof
