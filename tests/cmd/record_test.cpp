// record on the real kernel, from the command line to the report.
#include "core/base/text.hpp"
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

/// Runs `script`, which must succeed and leave perf.data, and reports on that.
JsonValue record_and_report(const ScratchDir& scratch, const std::string& script,
                            const std::vector<std::string>& report_flags = {}) {
  const Outcome outcome = shell(scratch.path(), script);
  INFO(script << '\n' << outcome.err);
  REQUIRE(outcome.code == 0);
  return report_json(scratch / "perf.data", report_flags);
}

}  // namespace

TEST_CASE("page faults go to the function that takes them", "[record]") {
  SKIP_WITHOUT_PROFILING();
  const std::string command =
      GENERATE("phases 50000 1", "phases 50000 1 3", "sh -c 'phases 50000 1; true'");
  const ScratchDir scratch;
  const JsonValue report = record_and_report(
      scratch, "pmuprof record --all-user --weight page-faults " + command + " >faults",
      {"--weight=page-faults"});
  INFO(command);
  CHECK(symbol_sum(report, "load_data", "percent") >= 90);
  CHECK(symbol_sum(report, "load_data", "time_percent") > 15);
  CHECK(symbol_sum(report, "compute", "time_percent") > 30);
  const std::string printed = read_whole_file(scratch / "faults");
  const double faults = parse_double(split(printed, ':').back()).value();
  CHECK(report["events"][1]["total"].number() == Approx(faults).epsilon(0.03));
}

TEST_CASE("perf reads our files and gets our totals", "[record]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("perf"), "perf is not installed");
  const std::string flags =
      GENERATE("", "-g", "-e cpu-clock,page-faults", "-e '{cpu-clock,page-faults}:S'",
               "-e page-faults -c 100", "-e page-faults --weight minor-faults");
  const ScratchDir scratch;
  INFO(flags);
  REQUIRE(shell(scratch.path(), "pmuprof record " + flags + " phases 5000 0.3 3").code == 0);
  check_perf_agrees(scratch / "perf.data");
  CHECK_CONTAINS(shell(scratch.path(), "perf report --stdio").out, "load_data");
}

TEST_CASE("the command does not get the priority that -g gives the recorder", "[record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const Outcome outcome = shell(scratch.path(), "pmuprof record -g nice");
  REQUIRE(outcome.code == 0);
  CHECK(outcome.out == shell(scratch.path(), "nice").out);
}

TEST_CASE("a fixed period samples every Nth software event, not each", "[record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const JsonValue event = record_and_report(
      scratch, "pmuprof record -e page-faults:u -c 100 phases 50000 0.3")["events"][0];
  CHECK(event["total"].integer() == 100 * event["samples"].integer());
  CHECK(event["total"].number() == Approx(event["counted"].number()).epsilon(0.1));
}

TEST_CASE("a counter that cannot interrupt goes under a timer", "[record]") {
  SKIP_UNLESS(host_allows_kernel_profiling() &&
                  run({"test", "-e", "/sys/bus/event_source/devices/msr/events/tsc"}).code == 0,
              "this machine or user has no msr/tsc/");
  const ScratchDir scratch;
  const JsonValue report = record_and_report(
      scratch, "pmuprof record -e msr/tsc/ lifecycle threads 150", {"--weight=msr/tsc/"});
  CHECK(report.warns("no-interrupt"));
  CHECK(symbol_sum(report, "first_spin", "percent") > 30);
  CHECK(symbol_sum(report, "second_spin", "percent") > 30);
}

TEST_CASE("frame pointers give the callers", "[record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const Outcome folded = shell(scratch.path(),
                               "pmuprof record --call-graph fp lifecycle threads 100 && "
                               "pmuprof report --format folded --no-inline");
  CHECK_CONTAINS(folded.out, ";main;first_spin ");
}

TEST_CASE("report takes perf's long form of -g", "[record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  REQUIRE(shell(scratch.path(), "pmuprof record -g containers 3").code == 0);
  const auto report = [&](const std::string& flags) {
    return shell(scratch.path(), "pmuprof report " + flags);
  };
  const std::string long_form = report("-n -g graph,5,callee").out;
  CHECK(long_form == report("-g callee --percent-limit 5").out);
  CHECK(long_form != report("-g callee").out);
  CHECK(long_form != report("--percent-limit 5").out);
  CHECK_CONTAINS(report("-g folded").out, "% main;");
  CHECK(report("-g fractal").code == 2);
  CHECK(report("-g graph,0.5,caller,10").code == 2);
  CHECK(report("-g --stdio -g").out == report("--stdio").out);
}

TEST_CASE("a report without callers gives each function the same weight", "[record]") {
  SKIP_WITHOUT_PROFILING();
  const std::string events = GENERATE("", "-e cpu-clock");
  const std::string fold = GENERATE("-q", "--fold-kernel");
  CAPTURE(events, fold);
  const ScratchDir scratch;
  REQUIRE(shell(scratch.path(), "pmuprof record -g " + events + " phases 500 0.3").code == 0);
  const std::string weight = events.empty() ? "--weight=page-faults" : "--weight=cpu-clock";
  const JsonValue whole = report_json(scratch / "perf.data", {weight, fold});
  const JsonValue flat = report_json(scratch / "perf.data", {weight, fold, "--no-children"});
  CHECK(symbol_sum(flat, "load_data", "weight") > 0);
  for (const JsonValue& row : flat["rows"].items()) {
    if (row["symbol"].is_null()) continue;
    const std::string symbol = row["symbol"].text();
    CHECK(symbol_sum(flat, symbol, "weight") == Approx(symbol_sum(whole, symbol, "weight")));
  }
}

TEST_CASE("attaching finds the threads and maps that are already there", "[record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const std::string start =
      "lifecycle threads 20000 & pid=$!; trap 'kill $pid' EXIT\n"
      "until [ $(ls /proc/$pid/task | wc -l) = 2 ]; do sleep 0.01; done\n";
  SECTION("a process") {
    const JsonValue report = record_and_report(scratch, start + "pmuprof record -p $pid sleep 0.4");
    CHECK(symbol_sum(report, "first_spin", "percent") > 15);
    CHECK(symbol_sum(report, "second_spin", "percent") > 15);
    CHECK(report["rows"][0]["comm"].text() == "lifecycle");
  }
  SECTION("one thread") {
    const JsonValue report = record_and_report(scratch, start + "pmuprof record -t $pid sleep 0.4");
    CHECK(symbol_sum(report, "first_spin", "percent") > 80);
    CHECK(symbol_sum(report, "second_spin", "percent") == 0);
  }
}

TEST_CASE("an attached recording ends when the process does", "[record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const JsonValue report =
      record_and_report(scratch, "lifecycle main-exits 1000 & timeout 60 pmuprof record -p $!");
  CHECK(report["complete"].boolean());
  CHECK(symbol_sum(report, "second_spin", "percent") > 80);
}

TEST_CASE("a thread that execs is not counted twice", "[record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const JsonValue timer =
      record_and_report(scratch, "pmuprof record lifecycle thread-execs 200")["events"][0];
  CHECK(timer["total"].number() <= timer["counted"].number());
  CHECK(timer["total"].number() > 0.9 * timer["counted"].number());
}

TEST_CASE("the output is private and its name is filled in", "[record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const Outcome outcome = shell(scratch.path(), R"(
      SLURM_PROCID=7 pmuprof record -q -o '%h.%p.%r.%%' true & wait $!
      stat -c %a "$(uname -n).$!.7.%")");
  CHECK(outcome.out == "600\n");
  CHECK(outcome.err.empty());
}

TEST_CASE("record rejects wrong options with a cure", "[record]") {
  SKIP_WITHOUT_PROFILING();
  const auto [flags, cure] = GENERATE(
      std::pair{"", "Give a command"}, std::pair{"-F 0 true", "at least 1"},
      std::pair{"-F 99 -c 100000 true", "Give one"}, std::pair{"-c 5 true", "at least 10000"},
      std::pair{"-m lots true", "pages or a size"}, std::pair{"-C 60000 true", "not online"},
      std::pair{"--wieght x true", "Did you mean --weight?"}, std::pair{"-p python", "pgrep"},
      std::pair{"--compression-level 23 true", "up to 22"},
      std::pair{"-o %z true", "%h for the host"});
  const ScratchDir scratch;
  const Outcome outcome = shell(scratch.path(), std::string("pmuprof record ") + flags);
  CHECK(outcome.code == 2);
  CHECK_CONTAINS(outcome.err, cure);
  CHECK(shell(scratch.path(), "ls -A").out.empty());
}

}  // namespace pmuprof::test
