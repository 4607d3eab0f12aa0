// The default recording on the real kernel: few faults and many, brief threads, other readers.
#include <unistd.h>

#include <cmath>

#include "core/base/text.hpp"
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

JsonValue faults_of(const ScratchDir& scratch, const std::string& arguments) {
  const Outcome outcome = shell(scratch.path(), "pmuprof record " + arguments);
  INFO(outcome.err);
  REQUIRE(outcome.code == 0);
  return report_json(scratch / "perf.data", {"--weight=page-faults", "--sort=dso,symbol"});
}

/// The total variation distance between the rows of two reports.
double distance_between(const JsonValue& ours, const JsonValue& truth) {
  std::map<std::string, double> differences;
  for (const auto& [report, sign] : {std::pair{ours, 1}, std::pair{truth, -1}}) {
    for (const JsonValue& row : report["rows"].items())
      differences[row["dso"].dump() + row["symbol"].dump()] += sign * row["percent"].number();
  }
  double sum = 0;
  for (const auto& [name, difference] : differences) sum += std::abs(difference);
  return sum / 200;
}

}  // namespace

TEST_CASE("a program with few faults has them in the right function", "[default-events]") {
  SKIP_WITHOUT_PROFILING();
  const auto [flags, margin] = GENERATE(std::pair{"", 0}, std::pair{"-g ", 2 * 19});
  const ScratchDir scratch;
  const JsonValue report = faults_of(scratch, flags + std::string("touches"));
  INFO(report.dump());
  CHECK(report["rows"][0]["symbol"].text() == "touch");
  CHECK(report["rows"][0]["weight"].number() == Approx(140).margin(margin));
  CHECK(report["events"][0]["evidence"].text() == "overflow");
}

TEST_CASE("a storm of faults keeps its shares and loses nothing", "[default-events][full-speed]") {
  SKIP_WITHOUT_PROFILING();
  const std::string flags = GENERATE("", "-g ");
  const ScratchDir scratch;
  const JsonValue report = faults_of(scratch, flags + "fault_storm 1000 750 250");
  INFO(flags);
  CHECK(report["lost"].integer() == 0);
  CHECK(report["weight_total"].number() == Approx(1e6).epsilon(0.01));
  CHECK(symbol_sum(report, "storm", "percent") == Approx(75).margin(5));
  CHECK(symbol_sum(report, "lesser", "percent") == Approx(25).margin(5));
}

TEST_CASE("the faults of brief processes are where a full recording has them",
          "[default-events][full-speed]") {
  SKIP_WITHOUT_PROFILING();
  const std::string flags = GENERATE("", "-g ");
  SKIP_UNLESS(flags.empty() || geteuid() == 0, "only root is sure to get rings for every stack");
  const std::string script = "bash -c 'for i in {1..600}; do /bin/true; done'";
  const ScratchDir scratch;
  const JsonValue truth = faults_of(scratch, "-e page-faults -c 1 " + script);
  const JsonValue ours = faults_of(scratch, flags + script);
  INFO(flags << ours["warnings"].dump());
  CHECK(distance_between(ours, truth) < 0.1);
  CHECK(!ours.warns("aliased"));
}

TEST_CASE("brief processes that could not have every fault sampled are called aliased",
          "[default-events]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const JsonValue report =
      faults_of(scratch, "-m 16 bash -c 'for i in {1..60}; do /bin/true; done'");
  CHECK(report["error_kind"].text() == "noise");
  CHECK_CONTAINS(report["warnings"].find("code", "aliased")["message"].text(), " -c1 -- ");
}

TEST_CASE("a loop in step with the period is rare, and never called precise",
          "[default-events][full-speed]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  int right = 0;
  for (int seed = 1; seed <= 12; ++seed) {
    const JsonValue report =
        faults_of(scratch, "--seed " + std::to_string(seed) + " fault_storm 6000 9 8");
    const bool is_right = std::abs(symbol_sum(report, "storm", "percent") - (100.0 * 9 / 17)) < 8;
    INFO(report.dump());
    CHECK((is_right || report["error_kind"].text() == "noise"));
    right += is_right ? 1 : 0;
  }
  CHECK(right >= 7);
}

TEST_CASE("time that mostly went unsampled has no interval", "[default-events]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  REQUIRE(shell(scratch.path(), "pmuprof record -F 100 lifecycle short-threads 1000 100").code ==
          0);
  CHECK(report_json(scratch / "perf.data", {"--weight=time"})["error_kind"].text() == "noise");
}

TEST_CASE("threads of 0.6 ms get their time", "[default-events][full-speed]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  REQUIRE(shell(scratch.path(), "pmuprof record lifecycle short-threads 600 500").code == 0);
  // The last part of a period is in no sample.
  CHECK(symbol_sum(report_json(scratch / "perf.data"), "second_spin", "weight") >
        0.65 * 500 * 600'000);
}

TEST_CASE("perf finds the time and the callers that we do", "[default-events]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("perf"), "perf is not installed");
  const ScratchDir scratch;
  REQUIRE(shell(scratch.path(), "pmuprof record -g lifecycle fork 200").code == 0);
  check_perf_agrees(scratch / "perf.data");
  const auto printed = [&](const std::string& command) {
    return std::string(trim(shell(scratch.path(), command).out));
  };
  // Tools that read perf script's output keep the event of its first sample.
  CHECK_CONTAINS(printed("perf script -F event -G | head -n 1"), "cpu-clock");
  const JsonValue report = report_json(scratch / "perf.data");
  const std::string total =
      printed("perf report --stdio | sed -n 's/^# Event count.*: //p' | head -n 1");
  CHECK(parse_double(total).value() == Approx(report["weight_total"].number()).epsilon(0.001));
  const std::string with_main = printed(
      R"(perf script -F event,ip,sym | awk -v RS= '/cpu-clock/ && / main\n/ {n++} END {print n}')");
  CHECK(parse_double(with_main).value() > 0.95 * report["events"][0]["samples"].number());
}

}  // namespace pmuprof::test
