// What goes wrong around a recording: signals, full disks, stalls, crowds and other users' links.
#include <sched.h>
#include <unistd.h>

#include "core/base/text.hpp"
#include "tests/fake/fake_kernel.hpp"
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

/// For a recorded command: prints its recorder's descriptors and resident kB. Files are held for a
/// moment after they are mapped. So it renames itself, waits until the recorder has written that
/// record, and then until the count has stopped falling.
constexpr const char* kFootprintFunction = R"(
    footprint() {
      local open=(/proc/$PPID/fd/*) before=1000000 key value
      printf "footprint-$1" >/proc/$$/comm
      until grep -qaF "footprint-$1" perf.data || ((SECONDS > 300)); do sleep 0.1; done
      while ((${#open[@]} < before)); do
        before=${#open[@]}; sleep 0.5; open=(/proc/$PPID/fd/*)
      done
      while read -r key value _; do
        [[ $key != RssAnon: ]] || echo "${#open[@]} $value"
      done </proc/$PPID/status
    }
)";

struct Growth {
  double descriptors = 0;
  double kilobytes = 0;
};

/// Records `work` after `warm_up`, and says how the recorder grew in between.
Growth growth_during(const ScratchDir& scratch, const std::string& warm_up,
                     const std::string& work) {
  write_whole_file(scratch / "work.sh",
                   kFootprintFunction + warm_up + "; footprint 1; " + work + "; footprint 2");
  // ASan would keep what is freed.
  const Outcome outcome =
      shell(scratch.path(), "ASAN_OPTIONS=quarantine_size_mb=0 pmuprof record bash work.sh");
  INFO(outcome.out << outcome.err);
  REQUIRE(outcome.code == 0);
  const auto figure = [lines = split(outcome.out, '\n')](std::size_t line, std::size_t word) {
    return parse_double(split(lines.at(line), ' ').at(word)).value();
  };
  return {figure(1, 0) - figure(0, 0), figure(1, 1) - figure(0, 1)};
}

/// Subcommands that run a command keep the low codes for it.
int failure_code(const std::string& command) { return command.ends_with(" true") ? 125 : 1; }

}  // namespace

TEST_CASE("a stop signal leaves a complete file", "[faults]") {
  SKIP_WITHOUT_PROFILING();
  const auto [name, number] =
      GENERATE(std::pair{"INT", 2}, std::pair{"TERM", 15}, std::pair{"HUP", 1});
  const std::string signal = std::string("kill -") + name;
  const ScratchDir scratch;
  SECTION("of a command") {
    const Outcome outcome =
        shell(scratch.path(), "env --default-signal pmuprof record sh -c 'lifecycle fork 50; " +
                                  signal + " $PPID; exec sleep 60'");
    CHECK(outcome.code == 128 + number);
  }
  SECTION("of a process that was running") {
    shell(scratch.path(), R"sh(
        lifecycle threads 60000 & pid=$!; trap 'kill $pid' EXIT
        env --default-signal pmuprof record -p $pid &
        has_samples() { (($(stat -c %s perf.data || echo 0) > 50000)); }
        await has_samples
        )sh" + signal + " $!; wait $!");
  }
  INFO(signal);
  const JsonValue report = report_json(scratch / "perf.data");
  CHECK(report["complete"].boolean());
  CHECK(symbol_sum(report, "first_spin", "samples") > 20);
}

TEST_CASE("a killed recorder leaves a file that reads, with its names", "[faults][full-speed]") {
  SKIP_WITHOUT_PROFILING();
  const std::string flags = GENERATE("", "-g");
  INFO(flags);
  const ScratchDir scratch;
  // Records are written in time order, so the shell's new name follows all of the samples.
  shell(scratch.path(), R"sh(
      cp "$(command -v lifecycle)" p
      { await grep -qsaF has-ended perf.data && await grep -qaF second_spin perf.data; } |
        pmuprof record )sh" +
                            flags + R"sh( sh -c './p threads 100
          printf has-%s ended >/proc/$$/comm; read _; kill -KILL $PPID')sh");
  REQUIRE(shell(scratch.path(), "rm p").code == 0);
  const JsonValue report = report_json(scratch / "perf.data");
  CHECK(!report["complete"].boolean());
  CHECK(symbol_sum(report, "second_spin", "samples") > 200);
  SKIP_UNLESS(has_program("perf"), "perf is not installed");
  check_perf_agrees(scratch / "perf.data");
}

TEST_CASE("a killed recorder gives the terminal its last line back", "[faults]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("script"), "script is not installed");
  const ScratchDir scratch;
  write_whole_file(scratch / "session.sh", R"(
      stty rows 24 cols 80
      await() { until grep -aqF "$1" screen || ((SECONDS > 20)); do sleep 0.05; done; }
      export -f await
      TERM=xterm pmuprof record bash -c 'await "[1;23r"; kill -KILL $PPID'
      await '[r')");
  shell(scratch.path(), "script -qfc 'bash session.sh' screen");
  const std::string screen = read_whole_file(scratch / "screen");
  const std::size_t reserved = screen.rfind("\033[1;23r");
  REQUIRE(reserved != std::string::npos);
  CHECK_CONTAINS(screen.substr(reserved), "\033[r");
}

TEST_CASE("a full disk or a size limit fails the recording and spares the command", "[faults]") {
  SKIP_WITHOUT_PROFILING();
  const std::string flags = GENERATE("", "-z");
  const ScratchDir scratch;
  write_whole_file(scratch / "record.sh", "pmuprof record -o disk/perf.data " + flags + R"( \
      sh -c 'lifecycle main-exits 2000; echo end'; code=$?; cp disk/perf.data .; exit $code)");
  Outcome outcome;
  SECTION("ulimit -f") {
    outcome = shell(scratch.path(), "mkdir disk; ulimit -f 32; bash record.sh");
    CHECK_CONTAINS(outcome.err, "ulimit -f");
  }
  SECTION("a small file system") {
    SKIP_UNLESS(can_make_namespaces(), kNoNamespaces);
    outcome = shell(scratch.path(),
                    "mkdir disk; unshare -Urm sh -c "
                    "'mount -t tmpfs -o size=32k none disk && bash record.sh'");
    CHECK_CONTAINS(outcome.err, "No space left");
    CHECK_CONTAINS(outcome.err, "Free some space");
  }
  INFO(flags << outcome.err);
  CHECK(outcome.code == 125);
  CHECK(outcome.out == "end\n");
  const JsonValue report = report_json(scratch / "perf.data");
  CHECK(!report["complete"].boolean());
  CHECK(symbol_sum(report, "second_spin", "samples") > 20);
  SKIP_UNLESS(has_program("perf"), "perf is not installed");
  check_perf_agrees(scratch / "perf.data");
}

TEST_CASE("no subcommand takes a full device for success", "[faults]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  REQUIRE(shell(scratch.path(), "pmuprof record lifecycle threads 20").code == 0);
  for (const std::string command :
       {"record -o /dev/full true", "record -o - >/dev/full true", "stat -o /dev/full true",
        "report -o /dev/full", "report >/dev/full", "script >/dev/full",
        "diff -o /dev/full perf.data perf.data"}) {
    INFO(command);
    const Outcome outcome = shell(scratch.path(), "pmuprof " + command);
    CHECK(outcome.code == failure_code(command));
    CHECK_CONTAINS(outcome.err, "cannot write");
  }
}

TEST_CASE("a file that is still being written reads as partial", "[faults]") {
  SKIP_WITHOUT_PROFILING();
  const std::string flags = GENERATE("", "-z");
  const ScratchDir scratch;
  const Outcome outcome = shell(scratch.path(), "pmuprof record " + flags + R"( bash -ec '
      lifecycle threads 50
      until test -e perf.data; do sleep 0.01; done
      until grep -qs second_spin early.json || ((SECONDS > 50)); do
        sleep 0.1; pmuprof report --format json >early.json
      done')");
  INFO(flags << outcome.err);
  REQUIRE(outcome.code == 0);
  const JsonValue early = parse_json(read_whole_file(scratch / "early.json"));
  CHECK(!early["complete"].boolean());
  CHECK(early.warns("partial-file"));
  CHECK(symbol_sum(early, "second_spin", "samples") > 0);
  CHECK(report_json(scratch / "perf.data")["complete"].boolean());
}

TEST_CASE("every lost record is counted, the last ones too", "[faults]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  // The command stops the recorder, and exits before it runs again.
  const Outcome outcome = shell(scratch.path(), R"sh(
      pmuprof record -m 1 -e page-faults:u -c 1 \
        sh -c 'echo $$ >pid; kill -STOP $PPID; phases 50000 0.2' &
      await test -s pid && await grep -q '^State:.Z' "/proc/$(<pid)/status"
      kill -CONT $!; wait $!)sh");
  REQUIRE(outcome.code == 0);
  CHECK_CONTAINS(outcome.err, "use larger rings (-m 1M), or sample less often (-c ");
  const JsonValue report = report_json(scratch / "perf.data");
  CHECK(report["samples"].number() + report["lost"].number() ==
        Approx(report["events"][0]["counted"].number()).epsilon(0.03));
}

TEST_CASE("what is counted across a gap is charged to no function", "[faults]") {
  Machine machine = skylake_server();
  machine.kernel = GENERATE(linux_6_1(), linux_6_12());
  // The recorder stops in the function that misses the cache, and resumes in the other.
  FakeKernel kernel(machine, cache_and_branch_program(500 * kMillisecond));
  kernel.stall_reader(200 * kMillisecond, 500 * kMillisecond);
  const ScratchDir scratch;
  const std::string path = scratch / "perf.data";
  const Outcome recorded = pmuprof_on(kernel, {"record", "--weight", "cache-misses", "--seed", "1",
                                               "-m", "1", "-o", path, "simulated"});
  CHECK_CONTAINS(recorded.err, "sample less often (-F 1000)");
  for (const std::string attribution : {"delta", "auto"}) {
    const JsonValue report =
        parse_json(pmuprof_on(kernel, {"report", "-i", path, "--weight", "cache-misses",
                                       "--attribution", attribution, "--format", "json"})
                       .out);
    INFO(report.dump());
    CHECK(report["weight_total"].number() ==
          Approx(kernel.truth().count("cache-misses")).epsilon(0.01));
    CHECK(symbol_sum(report, "miss_cache", "percent") == Approx(40).margin(3));
    CHECK(symbol_sum(report, "mispredict", "percent") < 1);
  }
}

TEST_CASE("2,000 short-lived tasks leave the recorder as it was, and the report gives its share",
          "[faults][full-speed]") {
  SKIP_WITHOUT_PROFILING();
  const std::string lives =
      GENERATE("lifecycle short-threads 600 ", "lifecycle short-processes 600 ");
  INFO(lives);
  const ScratchDir scratch;
  const Growth growth = growth_during(scratch, lives + "1000", lives + "2000");
  CHECK(growth.descriptors <= 2);
  CHECK(growth.kilobytes < 2000);

  const JsonValue report = report_json(scratch / "perf.data");
  const double cpu_time = report["coverage"]["cpu_time_ns"].number();
  CHECK(cpu_time > 3000.0 * 600 * kMicrosecond);
  CHECK(report["coverage"]["sampled_ns"].number() < cpu_time);
  CHECK(symbol_sum(report, "second_spin", "samples") > 0);
  CHECK_CONTAINS(shell(scratch.path(), "pmuprof report | grep ^Time").out, "%)");
}

TEST_CASE("binaries that come and go are closed, and get no wrong names", "[faults]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const Growth growth = growth_during(scratch, R"sh(
      turns() {
        for ((i = $1; i < $2; ++i)); do
          cp "$(command -v lifecycle)" l$i; ./l$i short-threads 2000 1
          cp "$(command -v phases)" p$i; ./p$i 500 0.002 >/dev/null
          cp /bin/true t$i; ./t$i
        done
      }
      turns 0 50)sh",
                                      "turns 50 250; rm [lpt][0-9]*");
  CHECK(growth.descriptors < 60);
  std::size_t named = 0;
  const JsonValue report = report_json(scratch / "perf.data");
  for (const JsonValue& row : report["rows"].items()) {
    const std::string symbol = row["symbol"].is_null() ? "" : row["symbol"].text();
    if (symbol != "second_spin" && symbol != "compute") continue;
    CHECK(row["dso"].text().front() == (symbol == "compute" ? 'p' : 'l'));
    ++named;
  }
  CHECK(named > 200);
}

TEST_CASE("a short program that is then deleted or overwritten keeps its names and stacks",
          "[faults][full-speed]") {
  SKIP_WITHOUT_PROFILING();
  const std::string end = GENERATE("rm p$i", "cp /bin/true p$i");
  INFO(end);
  const ScratchDir scratch;
  // The recorder must run within the program's 20 ms. On one CPU, with the program at a lower
  // priority, whatever load delays the recorder delays the program more.
  const Outcome folded =
      shell(scratch.path(), "taskset -c " + std::to_string(sched_getcpu()) + R"sh( \
      pmuprof record -g --all-user nice -n 5 bash -c 'for i in {0..9}; do
        cp "$(command -v lifecycle)" p$i; ./p$i fork 20; )sh" +
                                end + R"sh(; done' &&
      pmuprof report --format folded --no-inline | grep -c ';main;first_spin ')sh");
  INFO(folded.err);
  CHECK(folded.out == "10\n");
}

TEST_CASE("no subcommand writes through another user's symbolic link", "[faults]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(geteuid() == 0, "only root can give a file to another user");
  const ScratchDir scratch;
  REQUIRE(shell(scratch.path(), R"(set -e
      pmuprof record lifecycle threads 20
      mkdir private; echo precious >private/file
      ln -s private/file planted; ln -s private/new dangling; ln -s private folder
      ln -s private/file own.data.old; ln -s planted ours
      chown -h 54321 planted dangling folder own.data.old)")
              .code == 0);
  for (const std::string command :
       {"record -o $to true", "trace --source step -o $to true", "stat -o $to true",
        "stat --append -o $to true", "report -o $to", "report --format html -o $to",
        "diff -o $to perf.data perf.data"}) {
    for (const std::string path : {"planted", "dangling", "folder/file", "ours"}) {
      INFO(command << " with " << path);
      const Outcome outcome = shell(scratch.path(), "to=" + path + "; pmuprof " + command);
      CHECK(outcome.code == failure_code(command));
      CHECK_CONTAINS(outcome.err, "another user's symbolic link");
    }
  }
  CHECK(shell(scratch.path(), "cp perf.data own.data; pmuprof record -o own.data true").code == 0);
  CHECK(shell(scratch.path(), "cmp perf.data own.data.old").code == 0);
  CHECK(shell(scratch.path(), "ls -A private; cat private/file").out == "file\nprecious\n");
}

TEST_CASE("our own links are followed, to a pipe too", "[faults]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const Outcome outcome = shell(scratch.path(), R"(set -e
      pmuprof record lifecycle threads 20; ln -s target link
      pmuprof report -o link; grep -q first_spin target
      pmuprof report -o /dev/stdout | cat)");
  CHECK(outcome.code == 0);
  CHECK_CONTAINS(outcome.out, "first_spin");
}

}  // namespace pmuprof::test
