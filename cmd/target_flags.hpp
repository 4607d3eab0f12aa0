#pragma once

#include "cmd/flags.hpp"
#include "core/session/target.hpp"
#include "core/session/trial.hpp"

namespace pmuprof {

/// The command, `-p`, `-t`, `-a`, `-C`, `-G` and `--no-inherit`.
void declare_target_flags(Flags& flags, TargetOptions& target);

/// `--all-user` and `--all-kernel`.
void declare_privilege_flags(Flags& flags, Privilege& privilege);

}  // namespace pmuprof
