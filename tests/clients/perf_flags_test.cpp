// The table of pmuprof-perf(7) against perf's own help, and against the program.
#include <set>

#include "cmd/flags/perf_table.hpp"
#include "cmd/subcommand.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

std::set<std::string> declared_flags(const SubcommandEntry& entry) {
  const auto subcommand = entry.make();
  const Flags flags = flags_of(*subcommand);
  std::set<std::string> names;
  for (const Flags::Flag& flag : flags.all()) {
    for (const std::string_view name : split(flag.names, ',')) names.emplace(name);
  }
  return names;
}

TEST_CASE("the table has every flag in perf's help", "[perf-flags]") {
  SKIP_UNLESS(has_program("perf") && run({"perf", "version"}).out.starts_with("perf version 6.1."),
              "the table is of perf 6.1, which is not installed");
  const std::string name = GENERATE("record", "report", "top", "script", "stat", "annotate", "diff",
                                    "list", "evlist", "buildid-list", "buildid-cache", "inject");
  std::set<std::string> listed;
  for (const PerfFlag& flag : perf_flags(name)) listed.insert(flag.names.begin(), flag.names.end());
  const std::string in_help =
      shell("/", "perf " + name +
                     R"( -h 2>&1 | grep -oE '^ {4}(-\w, | {4})?--?[-a-zA-Z0-9_]+' | tr , '\n')")
          .out;
  std::vector<std::string> missing;
  for (const std::string_view flag : split(in_help, '\n')) {
    if (!listed.contains(std::string(flag))) missing.emplace_back(flag);
  }
  INFO(name << " lacks " << join(missing, " "));
  CHECK(split(in_help, '\n').size() > 4);
  CHECK(missing.empty());
}

TEST_CASE("each of perf's flags works, is accepted or is refused, as the table says",
          "[perf-flags]") {
  for (const SubcommandEntry& entry : all_subcommands()) {
    const std::set<std::string> ours = declared_flags(entry);
    const std::string subcommand(entry.name);
    for (const PerfFlag& flag : perf_flags(entry.name)) {
      for (const std::string& name : flag.names) {
        INFO(subcommand << ' ' << name);
        CHECK(ours.contains(name) == (flag.status == PerfFlag::Status::kWorks));
        if (flag.status == PerfFlag::Status::kWorks) continue;
        CHECK(!flag.note.empty());
        std::vector<std::string> words{subcommand, name};
        if (flag.value == PerfFlag::Value::kRequired) words.emplace_back("1");
        words.emplace_back("--no-such-flag");
        const Outcome outcome = pmuprof(words);
        CHECK(outcome.code == 2);
        const bool is_refused = flag.status == PerfFlag::Status::kRefused;
        CHECK_CONTAINS(outcome.err, is_refused ? name : "unknown option --no-such-flag");
        CHECK(contains(outcome.err, flag.note) == is_refused);
      }
    }
  }
}

TEST_CASE("perf's other subcommands are refused by name", "[perf-flags]") {
  CHECK_CONTAINS(pmuprof({"c2c", "record"}).err, "--mem");
  CHECK_CONTAINS(pmuprof({"sched", "latency"}).err, "--wall");
  CHECK_CONTAINS(pmuprof({"probe", "--add", "tcp_sendmsg"}).err, "does not have perf's probe");
  CHECK(pmuprof({"probe"}).code == 2);
}

TEST_CASE("the flags of the profiled command are not taken for perf's", "[perf-flags]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  CHECK(shell(scratch.path(), "pmuprof record -N echo -r --group --aio").out ==
        "-r --group --aio\n");
  CHECK(shell(scratch.path(), "pmuprof stat echo -M --table").out == "-M --table\n");
  CHECK_CONTAINS(shell(scratch.path(), "pmuprof record -gs true").err, "perf's -s");
}

}  // namespace
}  // namespace pmuprof::test
