// A branch trace of a command, from whichever source.
#pragma once

#include "core/plan/trace_method.hpp"
#include "core/recorder/recorder.hpp"
#include "core/step/function_finder.hpp"

namespace pmuprof {

struct TraceOptions {
  TraceRequest request;
  Command command;
  std::optional<std::uint64_t> max_branches;
  std::optional<std::uint64_t> buffer_pages;  ///< A power of two.
};

/// Runs the command to its end, and traces it with the best source that works.
RecordResult trace_command(Kernel& kernel, const TraceOptions& options, FunctionFinder& functions,
                           const Downstream& downstream);

}  // namespace pmuprof
