// What to tell a user whose recording could not keep up, with figures to try.
#pragma once

#include <string>

#include "core/capture/tally.hpp"
#include "core/plan/record_options.hpp"
#include "core/plan/record_plan.hpp"

namespace pmuprof {

/// "sample less often (-F 10000)": half the rate that was kept up with.
std::string way_to_lighter_load(const RecordOptions& options, const RecordPlan& plan,
                                const Tally& tally);

/// "use larger rings (-m 4M)".
std::string way_to_larger_rings(std::size_t ring_bytes, bool memory_is_short);

/// How many samples a second of CPU time the first event takes; 0 if that depends on the program.
std::uint64_t sampling_rate(const RecordPlan& plan);

}  // namespace pmuprof
