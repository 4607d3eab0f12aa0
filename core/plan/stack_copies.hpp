// How much of the user stack a sample copies, and the rings that this needs.
#pragma once

#include "core/plan/record_plan.hpp"

namespace pmuprof {

void plan_stack_copies(const Kernel& kernel, const RecordOptions& options, const Target& target,
                       std::span<const SampledGroup> groups, RecordPlan& plan);

/// `wanted`, or less if a ring of that size would hold too few such copies.
std::uint32_t stack_bytes_that_fit(std::uint32_t wanted, std::size_t ring_bytes);

}  // namespace pmuprof
