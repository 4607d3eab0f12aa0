#include "cmd/cli.hpp"

#include <algorithm>
#include <cstdlib>
#include <ostream>

#include <fmt/core.h>

#include "cmd/completion.hpp"
#include "cmd/flags/perf_table.hpp"
#include "core/base/log.hpp"
#include "core/base/ranges.hpp"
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

/// Tools look here for the features that they need.
constexpr std::string_view kBuildOptions =
    "                 dwarf: [ on  ]\n"
    "                libelf: [ on  ]\n"
    "             libunwind: [ on  ]\n"
    "    libdw-dwarf-unwind: [ on  ]\n"
    "                  zlib: [ on  ]\n"
    "                  lzma: [ on  ]\n"
    "                   aio: [ on  ]\n"
    "                  zstd: [ on  ]\n"
    "               libpfm4: [ on  ]\n"
    "         libtraceevent: [ on  ]\n"
    "             libpython: [ OFF ]\n"
    "               libperl: [ OFF ]\n"
    "                   bpf: [ OFF ]\n";

/// "mem FLAGS record ..." is "record --mem FLAGS ...".
std::vector<std::string> without_mem(std::vector<std::string> words) {
  const auto verb = std::ranges::find_if(words, [](const std::string& word) {
    return word == "record" || word == "rec" || word == "report" || word == "rep";
  });
  if (verb == words.end())
    throw UsageError("mem needs record or report",
                     "Run `pmuprof mem record CMD`, then `pmuprof mem report`.");
  const std::string name = verb->starts_with("rec") ? "record" : "report";
  const auto is_type = [](const std::string& word) {
    return word.starts_with("-t") || word.starts_with("--type");
  };
  if (std::any_of(words.begin(), std::min(verb + 2, words.end()), is_type)) {
    throw UsageError("pmuprof mem samples loads and stores together, and does not have perf's -t",
                     "Leave it out; `pmuprof mem report --sort op` tells them apart.");
  }
  words.erase(verb);
  words.front() = "--mem";
  words.insert(words.begin(), name);
  return words;
}

std::string overview() {
  std::string text = "Usage: pmuprof SUBCOMMAND [OPTIONS]\n\n";
  for (const SubcommandEntry& entry : all_subcommands()) {
    text += fmt::format("  {:<15}{}\n", entry.name, entry.summary);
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
  for (const PerfFlag& missing : perf_flags(kPerfSubcommandsHeading)) {
    if (contains(missing.names, name))
      throw UsageError("pmuprof does not have perf's " + name, missing.note);
  }
  const auto nearest = near_matches(name, names, 1);
  throw UsageError(cause, nearest.empty() ? "Choose from " + join(names, ", ") + "."
                                          : "Did you mean " + nearest.front() + "?");
}

/// Leaves the subcommand with the caller, who needs it to choose a failure's exit code.
int dispatch(const Context& context, std::unique_ptr<Subcommand>& subcommand) {
  std::vector<std::string> words(context.command_line.begin() + 1, context.command_line.end());
  std::ostream& out = *context.console.out;
  if (!words.empty() && words[0] == "--no-pager") {
    words.erase(words.begin());
    setenv("PAGER", "", 1);  // NOLINT(concurrency-mt-unsafe): no other thread runs yet
  }
  if (words.empty()) {
    *context.console.err << overview();
    return kExitUsage;
  }
  if (words[0] == "--version" || words[0] == "version") {
    out << "pmuprof " << version() << '\n';
    if (contains(words, "--build-options")) out << kBuildOptions;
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
  if (words[0] == "mem") words = without_mem(std::move(words));
  const SubcommandEntry& entry = find_subcommand(words[0]);
  subcommand = entry.make();
  Flags flags = flags_of(*subcommand);
  declare_perf_flags(flags, entry.name, std::span(words).subspan(1));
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
