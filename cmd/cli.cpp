#include "cmd/cli.hpp"

#include <array>
#include <ostream>

#include <fmt/core.h>

#include "cmd/completion.hpp"
#include "core/base/log.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/sys/kernel.hpp"
#include "report/check/programs.hpp"

namespace pmuprof {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;
constexpr int kExitProfilerFailed = 125;
constexpr int kExitCannotRun = 126;
constexpr int kExitNotFound = 127;

/// What to do instead of those that perf has and pmuprof does not.
constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kPerfSubcommands{{
    {"top", "Run `pmuprof record -a sleep 5`, then `pmuprof report`."},
    {"mem", "Run `pmuprof record --mem CMD`, then `pmuprof report --mem`."},
    {"evlist", "`pmuprof report --header` lists a recording's events."},
    {"archive", "A recording carries its function names, so copy the file alone."},
    {"inject", "Generated code is named as it is recorded, with no step after."},
}};

std::string overview() {
  std::string text = "Usage: pmuprof SUBCOMMAND [OPTIONS]\n\n";
  for (const SubcommandEntry& entry : all_subcommands()) {
    text += fmt::format("  {:<10}{}\n", entry.name, entry.summary);
  }
  return text + "\n'pmuprof SUBCOMMAND --help' lists its options.\n";
}

const SubcommandEntry& find_subcommand(const std::string& name) {
  std::vector<std::string> names;
  for (const SubcommandEntry& entry : all_subcommands()) {
    if (entry.name == name) return entry;
    names.emplace_back(entry.name);
  }
  const std::string cause = fmt::format("'{}' is not a subcommand", name);
  for (const auto& [perf_name, cure] : kPerfSubcommands) {
    if (perf_name == name) throw UsageError(cause, std::string(cure));
  }
  const auto nearest = near_matches(name, names, 1);
  throw UsageError(cause, nearest.empty() ? "Choose from " + join(names, ", ") + "."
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
  if (words[0] == check_program::kFlag) return check_program::run(words.back());
  if (words[0] == "--complete") {
    out << complete_command_line(std::span(words).subspan(1), *context.kernel);
    return 0;
  }
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    if (words.size() == 1) {
      out << overview();
      return 0;
    }
    words = {words[1], "--help"};
  }
  const SubcommandEntry& entry = find_subcommand(words[0]);
  subcommand = entry.make();
  const Flags flags = flags_of(*subcommand);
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
  set_verbose(false);  // This also sets the log up before there are threads to share it.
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
