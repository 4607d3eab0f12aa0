// A branch trace of a command, from whichever source.
#pragma once

#include <functional>

#include "core/plan/trace_method.hpp"
#include "core/step/function_finder.hpp"
#include "core/stream/stage.hpp"

namespace pmuprof {

struct TraceOptions {
  TraceRequest request;
  Command command;
  std::optional<std::uint64_t> max_branches;
  std::optional<std::uint64_t> buffer_pages;  ///< A power of two.
  std::string output = "perf.data";
  std::vector<std::string> command_line;  ///< pmuprof's own, for the file's header.
  Stages stages;
};

struct TraceProgress {
  Nanos elapsed = 0;
  std::uint64_t branches = 0;
  std::uint64_t gaps = 0;
  std::uint64_t bytes = 0;
};

/// Both are called on the caller's thread.
struct TraceListener {
  std::function<void(const Warning&)> notice;
  std::function<void(const TraceProgress&)> progress;
};

struct TraceResult {
  TraceProgress written;
  int exit_code = 0;
  Warnings warnings;  ///< Those that the listener has not had.
};

/// Runs the command to its end, and writes its trace to `options.output`.
TraceResult trace_command(Kernel& kernel, const TraceOptions& options, FunctionFinder& functions,
                          const TraceListener& listener);

}  // namespace pmuprof
