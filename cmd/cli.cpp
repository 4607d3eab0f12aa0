#include "cmd/cli.hpp"

#include <array>
#include <ostream>

#include <fmt/core.h>

#include "core/base/log.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"

namespace pmuprof {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;
constexpr int kExitProfilerFailed = 125;
constexpr int kExitCannotRun = 126;
constexpr int kExitNotFound = 127;

struct CommandEntry {
  std::string_view name;
  std::string_view summary;
  std::unique_ptr<Subcommand> (*make)();
};

constexpr std::array kCommands = {
    CommandEntry{"record", "Sample a command, or what is already running, into a file",
                 make_record},
    CommandEntry{"report", "Show where a recording's time and events went", make_report},
    CommandEntry{"annotate", "Show the samples on each line and instruction of a function",
                 make_annotate},
    CommandEntry{"script", "Print every sample of a recording, as perf script does", make_script},
    CommandEntry{"diff", "Show which functions changed between two recordings", make_diff},
    CommandEntry{"stat", "Count events, and say how far each count can be trusted", make_stat},
    CommandEntry{"trace", "Record and show the branches that a command takes", make_trace},
    CommandEntry{"list", "List the events that open on this machine", make_list},
    CommandEntry{"doctor", "Say what this machine can do, and how to get the rest", make_doctor},
};

std::string overview() {
  std::string text = "Usage: pmuprof SUBCOMMAND [OPTIONS]\n\n";
  for (const CommandEntry& entry : kCommands) {
    text += fmt::format("  {:<10}{}\n", entry.name, entry.summary);
  }
  return text + "\n'pmuprof SUBCOMMAND --help' lists its options.\n";
}

const CommandEntry& find_subcommand(const std::string& name) {
  std::vector<std::string> names;
  for (const CommandEntry& entry : kCommands) {
    if (entry.name == name) return entry;
    names.emplace_back(entry.name);
  }
  const auto nearest = near_matches(name, names, 1);
  throw UsageError(fmt::format("'{}' is not a subcommand", name),
                   nearest.empty() ? "Choose from " + join(names, ", ") + "."
                                   : "Did you mean " + nearest.front() + "?");
}

/// Leaves the subcommand with the caller, who needs it to choose a failure's exit code.
int dispatch(const Context& context, std::unique_ptr<Subcommand>& subcommand) {
  std::vector<std::string> words(context.command_line.begin() + 1, context.command_line.end());
  std::ostream& out = *context.console.out;
  if (words.empty()) {
    *context.console.err << overview();
    return kExitUsage;
  }
  if (words[0] == "--version" || words[0] == "version") {
    out << "pmuprof " << version() << '\n';
    return 0;
  }
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    if (words.size() == 1) {
      out << overview();
      return 0;
    }
    words = {words[1], "--help"};
  }
  const CommandEntry& entry = find_subcommand(words[0]);
  subcommand = entry.make();
  Flags flags;
  subcommand->declare(flags);
  flags.action("-v,--verbose", "Log each step on standard error", [] { set_verbose(true); });
  if (const auto help = flags.parse("pmuprof " + words[0], std::string(entry.summary),
                                    std::span(words).subspan(1))) {
    out << *help;
    return 0;
  }
  const int code = subcommand->run(context);
  if (!out.flush()) throw Error("cannot write to standard output");
  return code;
}

}  // namespace

int run_cli(const Context& context) {
  std::unique_ptr<Subcommand> subcommand;
  try {
    return dispatch(context, subcommand);
  } catch (const UsageError& error) {
    context.console.say(error);
    return kExitUsage;
  } catch (const LaunchError& error) {
    context.console.say(error);
    return error.found() ? kExitCannotRun : kExitNotFound;
  } catch (const Error& error) {
    context.console.say(error);
  } catch (const std::bad_alloc&) {
    context.console.say("out of memory");
  } catch (const std::exception& error) {
    context.console.say(error.what());
  }
  return subcommand && subcommand->runs_a_command() ? kExitProfilerFailed : kExitFailure;
}

}  // namespace pmuprof
