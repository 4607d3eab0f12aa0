// What to tell a user about a capture that missed something, with figures to try.
#pragma once

#include <string>

#include "core/plan/record_plan.hpp"
#include "core/stream/progress.hpp"

namespace pmuprof {

/// "sample less often (-F 10000)": half the rate that was kept up with.
std::string way_to_lighter_load(const RecordOptions& options, const RecordPlan& plan,
                                const Tally& tally);
/// "use larger rings (-m 4M)".
std::string way_to_larger_rings(std::size_t ring_bytes, bool memory_is_short);

/// Of lost, truncated and throttled records. `advice` follows the count of lost ones.
Warnings loss_warnings(const Tally& tally, const std::string& advice);
/// The same for a branch trace, whose rate is not the user's to choose.
Warnings gap_warnings(const Tally& tally, const RecordPlan& plan, bool memory_is_short);
/// What a trace's records cannot show.
Warnings trace_caveats(const Tally& tally, const RecordPlan& plan);
Warnings multiplexing_warnings(const RecordPlan& plan, const RecordingTotals& totals);

}  // namespace pmuprof
