#pragma once

#include "cmd/subcommand.hpp"

namespace pmuprof {

/// The whole program: runs the subcommand on the command line and returns the exit code.
int run_cli(const Context& context);

}  // namespace pmuprof
