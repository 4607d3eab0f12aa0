#pragma once

#include "core/emulate/emulator.hpp"
#include "core/plan/record_plan.hpp"
#include "core/stream/live_source.hpp"
#include "core/tracee/function_finder.hpp"

namespace pmuprof {

/// The source that traces a command's branches in user code exactly, under QEMU. All arguments but
/// `trace` must outlive it.
std::unique_ptr<LiveSource> make_emulated_trace(const Kernel& kernel, const Emulator& emulator,
                                                Target& target, const Downstream& downstream,
                                                const TraceSetup& trace, FunctionFinder& functions);

Error ifunc_refusal(const std::string& function);

}  // namespace pmuprof
