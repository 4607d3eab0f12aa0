// Child processes and signals on the real kernel.
#pragma once

#include <sys/resource.h>

#include <csignal>

#include "core/sys/kernel.hpp"

namespace pmuprof {

/// What pmuprof changes about itself, as it was at the start: a command gets it back.
struct StartingState {
  sigset_t signal_mask{};
  rlimit open_files{};
  rlimit locked_memory{};
  bool ignored_child_exits = false;

  static StartingState capture();
};

std::unique_ptr<ChildProcess> spawn_linux_process(const Command& command,
                                                  const StartingState& state);

std::unique_ptr<SignalCatcher> catch_linux_signals();

}  // namespace pmuprof
