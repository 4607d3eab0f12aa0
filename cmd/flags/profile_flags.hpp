// The flags of every subcommand that reads a profile, so that they mean the same in each.
#pragma once

#include "cmd/flags/flags.hpp"
#include "report/profile/profile_query.hpp"

namespace pmuprof {

/// --weight, --attribution, --show-arguments and --fold-kernel.
void declare_weight_flags(Flags& flags, ProfileQuery& query);
void declare_symfs_flag(Flags& flags, std::string& symfs);
/// Which files are read: --symfs, and perf's --force.
void declare_naming_flags(Flags& flags, ReplayOptions& input);
void declare_source_flag(Flags& flags, ReplayOptions& input);
/// --inline and --no-inline, for a command that prints `stacks`.
void declare_inline_flags(Flags& flags, Filter& filter, const std::string& stacks);
/// --comms, --dsos, --symbols, --focus, --ignore, --pid, --tid, --cpu and --time.
void declare_filter_flags(Flags& flags, ReplayOptions& input, Filter& filter);

/// For an `operand` that failed as a function or a command. Throws UsageError if it is a recording.
void refuse_recording_as_operand(std::string_view subcommand, const std::string& operand);

/// The value of --percent-limit. Throws UsageError.
double parse_percent_limit(std::string_view text);

void declare_force_flag(Flags& flags);

}  // namespace pmuprof
