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

/// --filter, for the latest of `events`.
void declare_event_filter_flag(Flags& flags, std::vector<std::string>& events);

/// perf watches every CPU if it is given events and nothing to watch. Returns a notice if so.
Warnings watch_all_if_nothing(std::span<const std::string> events, TargetOptions& target);

}  // namespace pmuprof
