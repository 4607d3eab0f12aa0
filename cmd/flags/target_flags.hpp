#pragma once

#include "cmd/flags/flags.hpp"
#include "core/probe/trial.hpp"
#include "core/target/target.hpp"

namespace pmuprof {

/// The command, `-p`, `--with-children`, `-t`, `-u`, `-a`, `-C`, `-G` and `--no-inherit`.
void declare_target_flags(Flags& flags, TargetOptions& target);

/// `--all-user` and `--all-kernel`.
void declare_privilege_flags(Flags& flags, Privilege& privilege);

/// The ids in the value of `flag`: between commas, or the spaces and newlines of `$(pidof ...)`.
std::vector<std::string> id_words(std::string_view flag, std::string list);
/// Takes the value of -C.
void add_cpus(const std::string& list, std::vector<Cpu>& cpus);

}  // namespace pmuprof
