#include "core/plan/stack_copies.hpp"

#include <algorithm>
#include <bit>

#include "arch/call_frames.hpp"
#include "core/base/text.hpp"

namespace pmuprof {
namespace {

/// Each sample takes up the full size of its dump, so a CPU fills 128 MiB in a second at the
/// default rate. A ring should last an eighth of a second, as far as the memory for all of them
/// allows.
std::size_t ring_bytes_for_stacks(const RecordOptions& options, std::uint64_t rate,
                                  std::size_t cpus) {
  constexpr std::size_t kMiB = std::size_t{1} << 20;
  constexpr std::size_t kAllRings = 128 * kMiB;
  const std::size_t frequency = std::min(rate, kAllRings);
  const std::size_t wanted =
      std::bit_ceil(std::max(frequency * options.stack_bytes / 8, 16 * kMiB));
  return std::clamp(std::bit_floor(kAllRings / std::max<std::size_t>(cpus, 2)), 2 * kMiB, wanted);
}

/// How many samples a second a busy CPU takes.
std::uint64_t rate_on(Cpu cpu, const RecordOptions& options, std::span<const SampledGroup> groups) {
  std::uint64_t rate = options.frequency.value_or(RecordOptions::kDefaultFrequency);
  for (const SampledGroup& group : groups.subspan(1)) {
    const perf_event_attr& leader = group.events.front().attr;
    if (leader.freq && group.can_run_on(cpu)) rate += leader.sample_freq;
  }
  return rate;
}

}  // namespace

void plan_stack_copies(const Kernel& kernel, const RecordOptions& options, const Target& target,
                       std::span<const SampledGroup> groups, RecordPlan& plan) {
  Warnings& warnings = plan.info.plan->warnings;
  if (calling_convention(architecture_named(kernel.architecture())) == nullptr) {
    warn(warnings, WarningCode::kFramePointersOnly,
         "only x86-64 and arm64 are unwound; stacks here follow frame pointers");
    return;
  }
  plan.stack_rate = std::max<std::uint64_t>(rate_on(target.cpus().front(), options, groups), 1);
  if (!plan.ring_pages_given) {
    plan.ring_pages =
        ring_bytes_for_stacks(options, plan.stack_rate, target.cpus().size()) / kernel.page_size();
  }
  plan.stack_bytes =
      stack_bytes_that_fit(options.stack_bytes, plan.ring_pages * kernel.page_size());
  if (plan.stack_bytes < options.stack_bytes) {
    warnings.push_back(
        {WarningCode::kStackCopyLowered, "copying only " + human_bytes(plan.stack_bytes) +
                                             " of each stack; use larger rings (-m)"});
  }
}

std::uint32_t stack_bytes_that_fit(std::uint32_t wanted, std::size_t ring_bytes) {
  constexpr std::size_t kFewestCopies = 8;
  return static_cast<std::uint32_t>(std::min<std::size_t>(wanted, ring_bytes / kFewestCopies));
}

}  // namespace pmuprof
