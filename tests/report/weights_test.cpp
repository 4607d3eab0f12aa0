// Weights of functions that take turns faster than the timers tick, against known truths.
#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "tests/report/weighed_run.hpp"

namespace pmuprof::test {
namespace {

constexpr const char* kTimerLed = "--weight=cache-misses,page-faults";

Machine machine_with_sample_cost(double count) {
  Machine machine = skylake_server();
  machine.sample_cost = {.dead_time = 8 * kUs, .hardware_count = count, .page_faults = count};
  return machine;
}

double sum_of_rows(const JsonValue& report) {
  double sum = 0;
  for (const JsonValue& row : report["rows"].items()) sum += row["weight"].number();
  return sum;
}

}  // namespace

TEST_CASE("brief turns keep their own events", "[weights]") {
  const Nanos turn = GENERATE(5000, 500, 250, 125) * kUs;
  Machine machine = machine_with_sample_cost(0);
  machine.kernel = GENERATE(linux_6_1(), linux_6_12());
  Program program = program_of({missing_turn("alpha", turn, 2), missing_turn("beta", turn, 0)});
  program.threads.push_back(program.threads.front());
  const WeighedRun run(machine, program, {kTimerLed});
  const JsonValue report = run.report();
  INFO(turn);
  CHECK(symbol_sum(report, "alpha", "percent") > 97);
  CHECK(!report.warns("smeared"));
  CHECK(sum_of_rows(report) == report["weight_total"].number());
  CHECK(report["weight_total"].number() == Approx(run.truth().count("cache-misses")).epsilon(0.01));
  if (turn <= 250 * kUs) {
    const JsonValue plain = run.report({"--attribution", "delta"});
    CHECK(plain["attribution"].text() == "delta");
    CHECK(symbol_sum(plain, "alpha", "percent") < 70);
    CHECK(symbol_sum(plain, "alpha", "percent") + symbol_sum(plain, "alpha", "error") > 95);
    CHECK(run.report({"--attribution", "window"})["attribution"].text() == "window");
  }
}

TEST_CASE("uneven turns get close shares and intervals that cover the truth", "[weights]") {
  const std::vector<std::pair<std::string, double>> rates = {
      {"alpha", 0.4}, {"beta", 0.2}, {"zeta", 0.1}, {"delta", 0.03}, {"epsilon", 0}};
  std::vector<Turn> turns;
  for (const auto& [name, rate] : rates)
    turns.push_back(missing_turn(name, 100 * kUs, rate, 1000 * kUs));
  std::vector<double> errors;
  std::size_t held = 0;
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    const WeighedRun run(machine_with_sample_cost(0), program_of(turns, Thread::Order::kRandom),
                         {"--weight", "cache-misses"}, seed);
    const JsonValue report = run.report();
    for (const auto& [name, rate] : rates) {
      const double off =
          symbol_sum(report, name, "percent") - run.truth().percent("cache-misses", name);
      CHECK(std::abs(off) < 5);
      errors.push_back(symbol_sum(report, name, "error"));
      held += std::abs(off) <= errors.back() ? 1U : 0U;
    }
  }
  std::ranges::sort(errors);
  CHECK(held >= 88);
  CHECK(errors[errors.size() / 2] < 5);
}

TEST_CASE("the cost of sampling does not favour long turns", "[weights]") {
  const std::string event = GENERATE("cache-misses", "page-faults");
  const auto turn = [&](const std::string& name, Nanos length, double rate) {
    return Turn{.function = name, .length = length, .rates = {{event, rate}}};
  };
  std::vector<Turn> turns = {turn("alpha", 50 * kMillisecond, 0.5)};
  for (int i = 0; i < 250; ++i) {
    turns.insert(turns.end(), {turn("beta", 200 * kUs, 0.5), turn("zeta", 200 * kUs, 0)});
  }
  const WeighedRun run(machine_with_sample_cost(GENERATE(0, 10)), program_of(turns), {kTimerLed});
  const JsonValue report = run.report({}, event);
  CHECK(symbol_sum(report, "alpha", "percent") == Approx(50).margin(5));
  CHECK(symbol_sum(report, "beta", "percent") == Approx(50).margin(5));
}

TEST_CASE("callers that share a leaf get their own events", "[weights]") {
  std::vector<Turn> turns = {missing_turn("inner", 200 * kUs, 1),
                             missing_turn("inner", 200 * kUs, 0)};
  turns[0].callers = {"main", "alpha"};
  turns[1].callers = {"main", "beta"};
  const WeighedRun run(machine_with_sample_cost(0), program_of(turns), {kTimerLed, "-g"});
  CHECK(symbol_sum(run.report(), "alpha", "children_percent") > 95);
  CHECK(symbol_sum(run.report({"--attribution=delta"}), "alpha", "children_percent") < 70);
}

TEST_CASE("time hidden in the kernel does not shrink a function's weight", "[weights]") {
  std::vector<Turn> turns = {missing_turn("alpha", 300 * kUs, 1, 900 * kUs),
                             missing_turn("beta", 300 * kUs, 0.5, 900 * kUs)};
  turns[0].kernel_share = 0.5;
  turns[0].kernel_visit = 3 * kUs;
  // Such regular visits beat against each draw of the periods, by about 4 points either way.
  constexpr std::uint64_t kRuns = 10;
  double mean = 0;
  for (std::uint64_t seed = 1; seed <= kRuns; ++seed) {
    const WeighedRun run(machine_with_sample_cost(0), program_of(turns), {kTimerLed, "--all-user"},
                         seed);
    mean += symbol_sum(run.report(), "alpha", "percent") / kRuns;
  }
  CHECK(mean == Approx(50).margin(4));
}

TEST_CASE("turns too brief for any window are called smeared", "[weights]") {
  Program program = program_of(
      {missing_turn("alpha", 2 * kUs, 1, 6 * kUs), missing_turn("beta", 2 * kUs, 0, 6 * kUs)});
  program.threads.front().work = kSecond;
  const JsonValue report = WeighedRun(machine_with_sample_cost(0), program, {kTimerLed}).report();
  CHECK_CONTAINS(report["warnings"].find("code", "smeared")["message"].text(),
                 "pmuprof record -e cache-misses:u -- simulated");
  CHECK(symbol_sum(report, "alpha", "error") > 20);
}

TEST_CASE("each thread keeps its exact total", "[weights]") {
  Program program =
      program_of({missing_turn("alpha", 200 * kUs, 1), missing_turn("beta", 200 * kUs, 0)});
  program.threads.push_back({.turns = {missing_turn("alpha", kMillisecond, 0.1)}});
  const WeighedRun run(machine_with_sample_cost(0), program, {kTimerLed});
  const JsonValue estimated = run.report({"--sort=tid"})["rows"];
  const JsonValue plain = run.report({"--sort=tid", "--attribution=delta"})["rows"];
  CHECK(estimated[1]["weight"].number() == plain[1]["weight"].number());
}

TEST_CASE("the timers do not lock onto a periodic program", "[weights]") {
  const Program program =
      program_of({missing_turn("alpha", 500 * kUs, 1), missing_turn("beta", 500 * kUs, 0)});
  // The plain timer runs up to 3.5% slow.
  const auto [flags, slack] =
      GENERATE(std::pair{Words{"-F1000"}, 0.04}, std::pair{Words{"-F1000", kTimerLed}, 0.02});
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    const JsonValue report = WeighedRun(skylake_server(), program, flags, seed).report();
    CHECK(symbol_sum(report, "alpha", "time_percent") == Approx(50).margin(8));
    CHECK(report["events"][0]["samples"].number() == Approx(3000).epsilon(slack));
  }
}

TEST_CASE("more weights than counters take turns, and time is counted once", "[weights]") {
  const Machine machine = GENERATE(skylake_server(), alder_lake());
  Program program = cache_and_branch_program(5 * kMillisecond, 2 * kSecond, 4);
  const WeighedRun run(machine, program,
                       {"--weight", join(Words(11, "branches"), ",") + ",cache-misses"});
  const JsonValue report = run.report();
  CHECK(report.warns("multiplexed"));
  CHECK(symbol_sum(report, "miss_cache", "percent") > 90);
  CHECK(report["weight_total"].number() == Approx(run.truth().count("cache-misses")).epsilon(0.1));
  CHECK(report["coverage"]["sampled_ns"].number() == Approx(8e9).epsilon(0.03));
}

TEST_CASE("a weight that never got a counter is unknown and not zero", "[weights]") {
  Program program = cache_and_branch_program(100 * kUs, 2 * kMillisecond);
  const WeighedRun run(skylake_server(), program,
                       {"--weight", join(Words(4, "branches"), ",") + ",cache-misses"});
  CHECK(run.report().warns("never-ran"));
  CHECK(run.report()["weight_total"].is_null());
}

TEST_CASE("the real kernel's faults stay with a function of brief turns", "[weights]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  std::vector<double> shares;
  for (int i = 0; i < 3; ++i) {
    REQUIRE(
        shell(scratch.path(), "pmuprof record --all-user --weight page-faults phases 250 3").code ==
        0);
    const JsonValue report = report_json(scratch / "perf.data", {"--weight=page-faults"});
    shares.push_back(symbol_sum(report, "load_data", "percent"));
  }
  // The target in pmuprof-benchmarks(7). On a busy machine single runs spread from 94% to 98%.
  std::ranges::sort(shares);
  CHECK(shares[1] > 93);
}

TEST_CASE("two explicit timer groups report time once", "[weights]") {
  SKIP_WITHOUT_PROFILING();
  const std::string recorder = GENERATE("pmuprof record", "perf record --no-inherit");
  SKIP_UNLESS(recorder.starts_with("pmuprof") || has_program("perf"), "perf is not installed");
  const ScratchDir scratch;
  REQUIRE(shell(scratch.path(),
                recorder +
                    " -F 4000 -e '{cpu-clock,page-faults}:Su' -e '{cpu-clock,minor-faults}:Su' "
                    "phases 50000 0.5")
              .code == 0);
  const JsonValue report = report_json(scratch / "perf.data");
  // The clocks' totals are no reference: they run on in the kernel, where ticks give no sample.
  const double ticks =
      std::max(report["events"][0]["samples"].number(), report["events"][2]["samples"].number());
  CHECK(ticks > 0);
  CHECK(report["weight_total"].number() == Approx(ticks * 250 * kUs).epsilon(0.01));
  const JsonValue faults = report_json(scratch / "perf.data", {"--weight=page-faults"});
  CHECK(faults["attribution"].text() == "delta");
  CHECK(faults.warns("smeared"));
}

TEST_CASE("delta attribution equals perf's, function by function", "[weights]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("perf"), "perf is not installed");
  const ScratchDir scratch;
  // The two differ across lost records, so this run is short enough to fit in one ring.
  const Outcome perf = shell(scratch.path(), R"(
      pmuprof record -m 512K --all-user --weight page-faults phases 250 0.4 2 >/dev/null &&
      perf script -F event,period,ip,sym | awk '/page-faults/ && $4 == "compute" {n += $1} END {print n}')");
  const JsonValue report =
      report_json(scratch / "perf.data", {"--weight=page-faults", "--attribution=delta"});
  REQUIRE(report["lost"].integer() == 0);
  CHECK(symbol_sum(report, "compute", "weight") == parse_double(trim(perf.out)).value());
}

}  // namespace pmuprof::test
