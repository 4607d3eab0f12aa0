#pragma once

#include <memory>

#include "core/plan/record_plan.hpp"
#include "core/stream/live_source.hpp"

namespace pmuprof {

/// The source that opens perf events, drains their rings and rewrites the kernel's records.
/// All arguments must outlive it.
std::unique_ptr<LiveSource> make_capture_source(Kernel& kernel, Target& target,
                                                const Downstream& downstream,
                                                const RecordOptions& options,
                                                const TraceSetup& trace);

}  // namespace pmuprof
