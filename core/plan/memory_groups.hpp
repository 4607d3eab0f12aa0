// What `record --mem` opens on this machine: Intel PEBS, AMD IBS or Arm SPE.
#pragma once

#include <vector>

#include "core/plan/record_groups.hpp"

namespace pmuprof {

/// Operations between two of SPE's samples, unless the user says otherwise.
inline constexpr std::uint64_t kUsualSpePeriod = 65'536;

/// What a sample must carry to tell of an access.
inline constexpr std::uint64_t kAccessFields =
    PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;

inline bool is_spe(const Event& event) { return event.pmu.starts_with("arm_spe"); }

/// Every group has been tried. If there is no facility, throws why, and offers page faults.
std::vector<SampledGroup> choose_memory_groups(Kernel& kernel, const RecordOptions& options,
                                               EventTrial& trial, Warnings& warnings);

}  // namespace pmuprof
