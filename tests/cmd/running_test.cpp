// Running the command: the situations in which profilers miss work, disturb it or mislead.
#include <csignal>

#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {

TEST_CASE("threads and children are all profiled", "[running]") {
  SKIP_WITHOUT_PROFILING();
  const std::string command = GENERATE("lifecycle threads 100", "lifecycle fork 100",
                                       "sh -c 'lifecycle fork 100; true'", "make -s");
  SKIP_UNLESS(command != "make -s" || has_program("make"), "make is not installed");
  const ScratchDir scratch;
  write_whole_file(scratch / "Makefile", "all:\n\tlifecycle threads 100\n");
  INFO(command);
  REQUIRE(shell(scratch.path(), "pmuprof record " + command).code == 0);
  const JsonValue report = report_json(scratch / "perf.data");
  CHECK(symbol_sum(report, "first_spin", "samples") == Approx(400).epsilon(0.4));
  CHECK(symbol_sum(report, "second_spin", "samples") == Approx(400).epsilon(0.4));
}

TEST_CASE("recording goes on after the main thread exits", "[running]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  REQUIRE(shell(scratch.path(), "pmuprof record lifecycle main-exits 300").code == 0);
  CHECK(symbol_sum(report_json(scratch / "perf.data"), "second_spin", "samples") > 800);
}

TEST_CASE("a child left in the background gets a notice", "[running]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const Outcome left =
      shell(scratch.path(), "pmuprof record sh -c 'sleep 60 & echo $! >pid' && kill $(cat pid)");
  CHECK(left.code == 0);
  CHECK_CONTAINS(left.err, "still running");
  CHECK(
      !contains(shell(scratch.path(), "pmuprof record sh -c 'true & wait'").err, "still running"));
}

TEST_CASE("a recording that cannot start leaves the old ones alone", "[running]") {
  SKIP_WITHOUT_PROFILING();
  const auto [arguments, code, message] =
      GENERATE(std::tuple{"no-such-command", 127, "command not found"},
               std::tuple{"./perf.data", 126, "execute permission"},
               std::tuple{"-e page-fualts touch ran", 2, "page-faults"},
               std::tuple{"-o missing/perf.data touch ran", 125, "missing/perf.data"});
  const ScratchDir scratch;
  write_whole_file(scratch / "perf.data", "new");
  write_whole_file(scratch / "perf.data.old", "old");
  const Outcome outcome = shell(scratch.path(), std::string("pmuprof record ") + arguments);
  CHECK(outcome.code == code);
  CHECK_CONTAINS(outcome.err, message);
  CHECK(shell(scratch.path(), "ls -A; cat perf.*").out == "perf.data\nperf.data.old\nnewold");
}

TEST_CASE("a report is not written over a recording", "[running]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  CHECK(shell(scratch.path(), "pmuprof record true && pmuprof report -o perf.data").code == 2);
  CHECK(report_json(scratch / "perf.data")["complete"].boolean());
}

TEST_CASE("a signal to the process group reaches the command once, and ends nothing",
          "[running][signals]") {
  SKIP_WITHOUT_PROFILING();
  const std::string how = GENERATE("record", "stat", "trace --function carry_on");
  const int number = GENERATE(SIGQUIT, SIGUSR1, SIGHUP, SIGTERM, SIGRTMIN + 3);
  const ScratchDir scratch;
  CAPTURE(how, number);
  const Outcome outcome =
      shell(scratch.path(), "setsid -w env --default-signal pmuprof " + how + " signals_group " +
                                std::to_string(number) + " 50");
  CHECK(outcome.code == 0);
  CHECK(outcome.out == "1\n");
}

TEST_CASE("a command may take its time over a signal that its group was sent",
          "[running][signals]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const Outcome outcome = shell(scratch.path(), R"(
      setsid -w env --default-signal pmuprof record bash -c \
        'trap "sleep 2.3; echo saved; exit" TERM; echo $PPID >group; while sleep 0.05; do :; done' &
      await test -s group; kill -TERM -- -$(<group); wait)");
  CHECK(outcome.out == "saved\n");
  CHECK(report_json(scratch / "perf.data")["complete"].boolean());
}

TEST_CASE("a run that timeout(1) interrupts may clean up, and is compared by share",
          "[running][signals]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const Outcome outcome = shell(scratch.path(), R"(
      timeout 600 pmuprof record bash -c \
        'trap "trap \"\" TERM; sleep 0.3; echo saved; exit 0" TERM; lifecycle threads 20; touch ready
         while :; do sleep 0.05; done' &
      await test -e ready; kill -ALRM $!; wait)");
  CHECK(outcome.out == "saved\n");
  const std::string path = scratch / "perf.data";
  CHECK(parse_json(pmuprof({"diff", path, path, "--format=json"}).out)["by"].text() == "share");
}

TEST_CASE("the command's exit is passed on", "[running]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  CHECK(shell(scratch.path(), "pmuprof record sh -c 'exit 42'").code == 42);
  const Outcome crash = shell(scratch.path(), "pmuprof record sh -c 'kill -SEGV $$'");
  CHECK(crash.code == 139);
  CHECK_CONTAINS(crash.err, "killed by SIGSEGV");
}

TEST_CASE("the command runs as it would without pmuprof", "[running]") {
  SKIP_WITHOUT_PROFILING();
  const std::string probe =
      GENERATE("cat", "env -u _", "grep -E '^(Sig(Blk|Ign)|Umask|Cpus_allowed:)' /proc/self/status",
               "cat /proc/self/limits", "ls /proc/self/fd");
  const ScratchDir scratch;
  const std::string setting = "ulimit -Sn 200 -Sl 32; trap '' USR1; echo input | ";
  const std::string alone = shell(scratch.path(), setting + probe + " | cat").out;
  CHECK(!alone.empty());
  CHECK(shell(scratch.path(), setting + "pmuprof record " + probe + " | cat").out == alone);
}

TEST_CASE("a run too short to sample gives a valid file and a plain message", "[running]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  REQUIRE(shell(scratch.path(), "pmuprof record -e cpu-clock -F 1 true").code == 0);
  const std::string format = GENERATE("text", "json", "csv", "folded");
  const Outcome report = shell(scratch.path(), "pmuprof report --format " + format);
  CHECK(report.code == 0);
  CHECK_CONTAINS(report.out + report.err, "no samples");
  CHECK(report_json(scratch / "perf.data")["complete"].boolean());
}

TEST_CASE("an unprivileged user sees user code, and is told of the rest", "[running]") {
  SKIP_UNLESS(can_test_unprivileged(), kNoUnprivilegedUser);
  const ScratchDir scratch;
  const Outcome outcome = shell_unprivileged(
      scratch.path(),
      "pmuprof record sh -c 'lifecycle threads 100; dd if=/dev/zero of=/dev/null bs=1M count=9000'"
      "&& pmuprof report");
  CHECK(outcome.code == 0);
  CHECK_CONTAINS(outcome.err, "perf_event_paranoid");
  CHECK_CONTAINS(outcome.out, "second_spin");
  CHECK_CONTAINS(outcome.out, "in the kernel");

  const Outcome switches =
      shell_unprivileged(scratch.path(), "pmuprof record --weight context-switches true");
  CHECK(switches.code == 125);
  CHECK_CONTAINS(switches.err, "only in the kernel");
}

TEST_CASE("a seccomp filter is named as the cause", "[running]") {
  const ScratchDir scratch;
  const Outcome outcome = shell(scratch.path(), "without_perf pmuprof record true");
  CHECK(outcome.code == 125);
  CHECK_CONTAINS(outcome.err, "seccomp");
}

TEST_CASE("low limits are worked around or named", "[running]") {
  SKIP_UNLESS(can_test_unprivileged(), kNoUnprivilegedUser);
  const ScratchDir scratch;
  const Outcome memory = shell_unprivileged(
      scratch.path(), "ulimit -l 0; pmuprof record -m 64M lifecycle threads 50 && pmuprof report");
  CHECK_CONTAINS(memory.err, "ulimit -l");
  CHECK_CONTAINS(memory.out, "second_spin");
  CHECK(shell(scratch.path(), "ulimit -Sn 8; pmuprof record true").code == 0);
  const Outcome files = shell(scratch.path(), "ulimit -n 10; pmuprof record true");
  CHECK(files.code == 125);
  CHECK_CONTAINS(files.err, "`ulimit -n` allows 10");
}

}  // namespace pmuprof::test
