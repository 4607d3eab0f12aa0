// Events that write a trace, to an AUX area or through BTS.
#pragma once

#include "core/plan/record_plan.hpp"

namespace pmuprof {

/// BTS can write this much in some tens of milliseconds.
constexpr std::uint64_t kBtsBufferBytes = std::uint64_t{16} << 20;

/// Without an AUX area these open, and then record nothing.
void reject_unread_traces(const PlannedGroup& group);

/// Intel's driver takes a sample of every branch for a request to use BTS.
bool is_served_by_bts(const SystemFiles& files, const Event& event);

/// Sets up the group that is about to join `plan`, if its leader writes to an AUX area.
void plan_aux_area(const Kernel& kernel, const TraceSetup& trace, const Target& target,
                   PlannedGroup& group, RecordPlan& plan);

/// The kernel tells how SPE's timestamps relate to its own clock, and to no other.
void use_kernel_clock(RecordPlan& plan);

}  // namespace pmuprof
