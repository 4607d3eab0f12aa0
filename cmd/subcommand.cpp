#include "cmd/subcommand.hpp"

#include <array>

#include "core/base/log.hpp"

namespace pmuprof {
namespace {

constexpr std::array kSubcommands = {
    SubcommandEntry{"record", "Sample a command, or what is already running, into a file",
                    make_record},
    SubcommandEntry{"report", "Show where a recording's time and events went", make_report},
    SubcommandEntry{"top", "Show where time goes right now, in the terminal browser", make_top},
    SubcommandEntry{"annotate", "Show the samples on each line and instruction of a function",
                    make_annotate},
    SubcommandEntry{"script", "Print every sample of a recording, as perf script does",
                    make_script},
    SubcommandEntry{"diff", "Show which functions changed between two recordings", make_diff},
    SubcommandEntry{"stat", "Count events, and say how far each count can be trusted", make_stat},
    SubcommandEntry{"trace", "Record and show the branches that a command takes", make_trace},
    SubcommandEntry{"list", "List the events that open on this machine", make_list},
    SubcommandEntry{"doctor", "Say what this machine can do, and how to get the rest", make_doctor},
    SubcommandEntry{"evlist", "List the events of a recording", make_evlist, true},
    SubcommandEntry{"buildid-list", "List the build ids of a recording", make_buildid_list, true},
    SubcommandEntry{"buildid-cache", "Keep copies of binaries for later reports",
                    make_buildid_cache, true},
    SubcommandEntry{"inject", "Copy a recording, for recipes written for perf", make_inject, true},
};

}  // namespace

std::span<const SubcommandEntry> all_subcommands() { return kSubcommands; }

Flags flags_of(Subcommand& subcommand) {
  Flags flags;
  subcommand.declare(flags);
  flags.action("-v,--verbose", "Log each step on standard error", [] { set_verbose(true); });
  return flags;
}

}  // namespace pmuprof
