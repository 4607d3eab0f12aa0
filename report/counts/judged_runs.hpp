// The runs of `stat --compare` and `stat --baseline`, and what is made of them.
#pragma once

#include "report/counts/stat_query.hpp"

namespace pmuprof {

/// Where and how `options` count.
RunSetting setting_of(const Kernel& kernel, const CountOptions& options);

/// `measure_pair`, under the query's gate if it has one.
Measured judge_pair(Kernel& kernel, const StatQuery& query, CountOptions options, const Command& a,
                    const Command& b, const MeasureListener& listener);

/// The baseline is the result, and the new runs are the other. If one of those fails, they are the
/// result, with no other.
Measured judge_against_baseline(Kernel& kernel, const StatQuery& query, CountOptions options,
                                const MeasureListener& listener);

}  // namespace pmuprof
