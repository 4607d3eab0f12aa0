// What the kernel is asked to put in each sample and record.
#pragma once

#include "core/plan/record_plan.hpp"

namespace pmuprof {

/// What depends on the kernel's age.
struct KernelFeatures {
  bool lost_counts = false;      ///< Linux 6.0.
  bool build_ids = false;        ///< Linux 5.12.
  bool inherited_reads = false;  ///< Linux 6.12.
};

KernelFeatures probe_features(const EventTrial& trial);

void set_common_fields(perf_event_attr& attr, const KernelFeatures& features);

Event make_tracker(const Target& target, const KernelFeatures& features);

void choose_sample_fields(Kernel& kernel, const RecordOptions& options, const RecordPlan& plan,
                          PlannedGroup& group);

void check_branch_stacks_are_taken(const RecordPlan& plan);

}  // namespace pmuprof
