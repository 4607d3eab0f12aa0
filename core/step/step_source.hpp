#pragma once

#include <memory>

#include "core/plan/record_plan.hpp"
#include "core/stream/live_source.hpp"
#include "core/tracee/function_finder.hpp"

namespace pmuprof {

/// The source that traces a command's branches in user code exactly, with ptrace. It needs the real
/// kernel, and throws Error if ptrace is refused. All arguments but `trace` must outlive it.
std::unique_ptr<LiveSource> make_step_source(Kernel& kernel, Target& target,
                                             const Downstream& downstream, const TraceSetup& trace,
                                             FunctionFinder& functions);

}  // namespace pmuprof
