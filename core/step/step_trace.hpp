// An exact trace of a command's branches in user code, made with ptrace.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/warnings.hpp"
#include "core/step/function_finder.hpp"
#include "core/stream/stage.hpp"
#include "core/sys/kernel.hpp"

namespace pmuprof {

struct StepOptions {
  Command command;
  std::string output;
  std::string function;            ///< Trace only while it runs. Empty for the whole program.
  std::uint64_t max_branches = 0;  ///< Then the program runs on untraced. 0 for no limit.
  std::vector<std::string> command_line;  ///< pmuprof's own, for the file.
  Warnings warnings;  ///< For the file too, such as why better sources were passed over.
  Stages stages;  ///< They are shown each record, but have no plan to begin with and drop nothing.
};

struct StepProgress {
  Nanos elapsed = 0;
  std::uint64_t branches = 0;
  std::uint64_t gaps = 0;
  std::uint64_t stops = 0;  ///< How often a thread had to be stopped.
  std::uint64_t bytes = 0;
};

/// Both are called on the caller's thread. The first notice says that stepping is slow.
struct StepListener {
  std::function<void(const Warning&)> notice;
  std::function<void(const StepProgress&)> progress;
};

struct StepResult {
  StepProgress written;
  int exit_code = 0;
  Warnings warnings;  ///< Those that the listener has not had.
};

/// Runs the command to its end and writes its trace to `options.output`. It needs the real kernel.
/// Throws Error if ptrace is refused, before the command runs; and, once the command has ended, if
/// the function was in none of its files.
StepResult step_trace(Kernel& kernel, const StepOptions& options, FunctionFinder& functions,
                      const StepListener& listener);

}  // namespace pmuprof
