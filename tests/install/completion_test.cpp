// Shell completion: what the program answers, and what a Tab then does in each shell.
#include <array>

#include <fmt/core.h>

#include "cmd/subcommand.hpp"
#include "core/base/text.hpp"
#include "tests/fake/fake_kernel.hpp"
#include "tests/install/prefix.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

std::string completion_on(const Machine& machine, std::vector<std::string> words) {
  FakeKernel kernel(machine);
  words.insert(words.begin(), "--complete");
  return pmuprof_on(kernel, words).out;
}

std::string completion_of(std::vector<std::string> words) {
  return completion_on(skylake_server(), std::move(words));
}

/// What is typed, and the line after a Tab.
constexpr auto kTabbedLines = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"pmuprof ann", "pmuprof annotate"},
    {"pmuprof report --perc", "pmuprof report --percent-limit"},
    {"pmuprof report --format fol", "pmuprof report --format folded"},
    {"pmuprof report --format=fol", "pmuprof report --format=folded"},
    {"pmuprof report --sort dso,sy", "pmuprof report --sort dso,symbol"},
    {"pmuprof report -i old", "pmuprof report -i old.data"},
    {"pmuprof report --input=old", "pmuprof report --input=old.data"},
    {"pmuprof report --symfs ro", "pmuprof report --symfs root/"},
    {"pmuprof diff old.data ol", "pmuprof diff old.data old.data"},
    {"pmuprof stat -e cpu-clock:u,minor", "pmuprof stat -e cpu-clock:u,minor-faults"},
    {"pmuprof stat --event=cs,minor", "pmuprof stat --event=cs,minor-faults"},
    {"pmuprof record -g some-pr", "pmuprof record -g some-program"},
    {"pmuprof record --event=cs:u -- some-pr", "pmuprof record --event=cs:u -- some-program"},
    {"pmuprof record some-program -e old", "pmuprof record some-program -e old.data"},
    {"pmuprof stat -e cs:u pmuprof list --fo", "pmuprof stat -e cs:u pmuprof list --format"},
});

/// Runs `script` with the installed program on the PATH, among the files that those lines name.
Outcome among_files(const InstalledPrefix& prefix, const std::string& script) {
  return prefix.shell(
      "mkdir -p home/root && touch home/old.data home/rows && cp bin/pmuprof bin/some-program\n"
      "export HOME=$PWD/home XDG_DATA_DIRS=$PWD/share TERM=dumb; cd home\n" +
      script);
}

/// Types each line and a Tab at a terminal, and has the shell echo the result instead of running
/// it.
void check_tabs(const std::string& shell_command, const std::string& set_up) {
  const InstalledPrefix prefix;
  std::string keys = set_up + "\n";
  std::string expected;
  for (const auto& [typed, completed] : kTabbedLines) {
    keys += fmt::format("{}\t\001echo >>../lines \n", typed);
    expected += fmt::format("{}\n", completed);
  }
  write_whole_file(prefix / "keys", keys + "exit\n");
  const Outcome terminal =
      among_files(prefix, "timeout 200 script -qec '" + shell_command + "' /dev/null <../keys");
  INFO(terminal.out << terminal.err);
  CHECK(read_whole_file(prefix / "lines") == expected);
}

}  // namespace

TEST_CASE("every subcommand and flag is offered with its help", "[completion]") {
  for (const SubcommandEntry& entry : all_subcommands()) {
    CHECK_CONTAINS(completion_of({""}), fmt::format("\n{}\t{}\n", entry.name, entry.summary));
    const auto subcommand = entry.make();
    const Flags flags = flags_of(*subcommand);
    const std::string offered = completion_of({std::string(entry.name), "-"});
    for (const Flags::Flag& flag : flags.all()) {
      for (const std::string_view name : split(flag.names, ',')) {
        CHECK_CONTAINS(offered, fmt::format("\n{}\t{}\n", name, flag.help));
      }
      for (const std::string& choice : flag.choices) CHECK_NOTHROW(flag.set(choice));
    }
  }
}

TEST_CASE("completion reads a line as the parser does", "[completion]") {
  CHECK(completion_of({"record", "-go", ""}) == "files\n\n");
  CHECK(completion_of({"record", "-goout"}) == "files\n-go\n");
  CHECK(completion_of({"record", "-o", "--", ""}) == "command\n3\n");
  CHECK(completion_of({"record", "-F99", "ls", "-"}) == "command\n2\n");
  CHECK(completion_of({"record", "--", "-"}) == "command\n2\n");
  CHECK(completion_of({"record", "-F", ""}) == "words\n\n");
  CHECK(completion_of({"report", "a.data", "--symfs="}) == "directories\n--symfs=\n");
  CHECK(completion_of({"script", "-F", "-dso,+srcl"}) == "words\n-dso,+\nsrcline\t\n");
  CHECK(completion_of({"record", "--no-such-flag", ""}).empty());
}

TEST_CASE("the events that are offered are the machine's", "[completion]") {
  CHECK_CONTAINS(completion_of({"stat", "-e", "{cycles,instr"}), "\n{cycles,\ninstructions\t");
  CHECK_CONTAINS(completion_of({"record", "--weight", "msr/t"}), "\nmsr/tsc/\t");
  CHECK(completion_on(vm_without_pmu(), {"stat", "-e", "instr"}) == "words\n\n");

  Machine traced = vm_without_pmu();
  traced.files["/sys/kernel/tracing/events/sched/sched_switch/id"] = "1";
  traced.files["/sys/kernel/tracing/events/sched/sched_wakeup/id"] = "2";
  CHECK(completion_on(traced, {"stat", "-e", "sch"}) == "words\n\nsched:\tTracepoint\n");
  CHECK(completion_on(traced, {"stat", "-e", "sched:sched_w"}) ==
        "words\n\nsched:sched_wakeup\tTracepoint\n");
}

TEST_CASE("the weights that are offered are the recording's", "[completion]") {
  const std::string recording = source_path("tests/data/timer-led-0.1.0.data");
  const std::string offered = completion_of({"report", "-i", recording, "--weight", ""});
  CHECK_CONTAINS(offered, "\ntime\t");
  CHECK_CONTAINS(offered, "\npage-faults");
  CHECK(!contains(offered, "major-faults"));
  CHECK(completion_of({"diff", recording, "--weight", ""}) == offered);

  const ScratchDir scratch;
  CHECK(shell(scratch.path(), "mkfifo perf.data; pmuprof --complete report --weight ''").out ==
        "words\n\ntime\t\n");
}

TEST_CASE("bash completes a line", "[completion]") {
  const std::string library = "/usr/share/bash-completion/bash_completion";
  SKIP_UNLESS(has_program("script") && run({"test", "-e", library}).code == 0,
              "bash-completion or script is not installed");
  check_tabs("bash --norc", "source " + library);
}

TEST_CASE("zsh completes a line", "[completion]") {
  SKIP_UNLESS(has_program("script") && has_program("zsh"), "zsh or script is not installed");
  check_tabs("zsh -f",
             "bindkey -e; unsetopt auto_remove_slash\n"
             "fpath+=$XDG_DATA_DIRS/zsh/site-functions; autoload compinit; compinit -uD");
}

TEST_CASE("fish completes a line", "[completion]") {
  SKIP_UNLESS(has_program("fish"), "fish is not installed");
  const InstalledPrefix prefix;
  for (const auto& [typed, completed] : kTabbedLines) {
    const Outcome offered =
        among_files(prefix, fmt::format("fish -c 'complete -C \"{}\"' | cut -f1", typed));
    INFO(typed << offered.err);
    CHECK(offered.out == fmt::format("{}\n", split(completed, ' ').back()));
  }
}

}  // namespace pmuprof::test
