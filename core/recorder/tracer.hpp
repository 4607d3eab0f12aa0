// A branch trace of a command, from whichever source.
#pragma once

#include "core/plan/trace_method.hpp"
#include "core/recorder/recorder.hpp"
#include "core/tracee/function_finder.hpp"

namespace pmuprof {

struct TraceOptions {
  TraceRequest request;
  Command command;
  std::optional<std::uint64_t> max_branches;
  std::optional<std::uint64_t> max_bytes;
  std::optional<std::uint64_t> buffer_pages;  ///< A power of two.
};

/// The source that was asked for, or the best that can trace this command.
TraceMethod choose_method_for(Kernel& kernel, const TraceOptions& options,
                              FunctionFinder& functions);

/// Runs the command to its end. If ptrace is refused, a source that samples may take over.
RecordResult trace_command(Kernel& kernel, const TraceOptions& options, TraceMethod method,
                           FunctionFinder& functions, const Downstream& downstream);

}  // namespace pmuprof
