// `doctor --check`, on this machine's PMU if it has one, and on sound and faulty fakes.
#include "core/base/text.hpp"
#include "report/check/programs.hpp"
#include "tests/fake/memory_machines.hpp"
#include "tests/report/weighed_run.hpp"
#include "tests/support/host.hpp"

namespace pmuprof::test {
namespace {

/// What the checks' programs do, on a core that takes 2 ns for a round of the loop.
Program simulated_check(const Command& command) {
  namespace program = check_program;
  const auto turn = [](std::string_view function, Nanos length, Rates rates = {}) {
    return Turn{
        std::string(function), length, std::move(rates), {"main", std::string(program::kCaller)}};
  };
  if (const auto rounds = parse_unsigned(command.words.back())) {
    const Turn loop = turn(program::kLoop, kSecond, {{"instructions", 5000}, {"branches", 500}});
    return {.threads = {{.turns = {loop}, .work = std::max<Nanos>(2 * (*rounds - 1), 1)}},
            .only_loops = true};
  }
  constexpr Nanos kPhase = program::kTimeOfPhase;
  const Turn cache = turn(program::kCache, kPhase,
                          {{"cache-misses", 10}, {"mem-loads", 10}, {"instructions", 100}});
  const Turn inner{
      std::string(program::kInner), kPhase, {}, {"main", "outer", std::string(program::kOuter)}};
  if (command.words.back() == "calls") return {.threads = {{.turns = {inner}, .work = 4 * kPhase}}};
  if (command.words.back() == "misses")
    return {.threads = {{.turns = {cache}, .work = 4 * kPhase}}};
  return {.threads = {{.turns = {turn(program::kTime, 2 * kPhase), cache,
                                 turn(program::kBranches, kPhase, {{"branch-misses", 50}}),
                                 turn(program::kFaults, 20'480 * kUs, {{"page-faults", 0.1}})},
                       .work = (4 * kPhase) + (20'480 * kUs)}}};
}

JsonValue checks_on(const Machine& machine, int exit_code) {
  FakeKernel kernel(machine);
  kernel.choose_program_by(simulated_check);
  const Outcome outcome = pmuprof_on(kernel, {"doctor", "--check", "--format=json"});
  INFO(outcome.err << outcome.out);
  REQUIRE(outcome.code == exit_code);
  return parse_json(outcome.out)["checks"];
}

std::string check_status(const JsonValue& checks, std::string_view name) {
  return checks.find("name", name)["status"].text();
}

std::string why_it_fails(const JsonValue& checks, std::string_view name) {
  CHECK(check_status(checks, name) == "fail");
  return checks.find("name", name)["reason"].text();
}

}  // namespace

TEST_CASE("this machine gives the known answers, also to a stripped pmuprof",
          "[doctor-check][full-speed]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  const Outcome outcome = shell(dir.path(),
                                "strip -o bare $(command -v pmuprof); mkdir temp; TMPDIR=$PWD/temp "
                                "./bare doctor --check --format json && rmdir temp");
  INFO(outcome.out << outcome.err);
  CHECK(outcome.code == 0);
  const JsonValue checks = parse_json(outcome.out)["checks"];
  for (const char* name : {"time", "page-faults", "timer-led-group", "stacks"})
    CHECK(check_status(checks, name) == "pass");
  for (const JsonValue& check : checks.where("status", "skipped"))
    CHECK(!check["reason"].text().empty());
  CHECK(!contains(outcome.out, dir.path()));
}

TEST_CASE("sound PMUs pass every check of what they have", "[doctor-check][slow]") {
  const auto [machine, skipped] =
      GENERATE(std::pair{with_branch_tracing(skylake_with_pebs()), "step"},
               std::pair{alder_lake_with_pebs(), "step lbr bts"},
               std::pair{zen5_with_ibs(), "precise-stacks step lbr bts"},
               std::pair{neoverse_with_spe(), "precise-stacks step lbr bts"});
  std::vector<std::string> names;
  for (const JsonValue& check : checks_on(machine, 0).where("status", "skipped"))
    names.push_back(check["name"].text());
  CHECK(join(names, " ") == skipped);
}

TEST_CASE("a faulty counter fails its check, which names the fault", "[doctor-check][slow]") {
  Machine machine = skylake_server();
  PmuModel& pmu = machine.pmu("cpu");
  SECTION("it stays at 0") {
    pmu.count_factors = {{"branches", 0}, {"cache-misses", 0}};
    const JsonValue checks = checks_on(machine, 1);
    CHECK_CONTAINS(why_it_fails(checks, "branches"), "stayed at 0");
    CHECK_CONTAINS(why_it_fails(checks, "cache-misses"), "stayed at 0");
    CHECK(checks.where("status", "fail").size() == 2);
  }
  SECTION("it counts double") {
    pmu.count_factors = {{"instructions", 2}};
    CHECK_CONTAINS(why_it_fails(checks_on(machine, 1), "instructions"), "2.00 times the truth");
  }
  SECTION("it never interrupts") {
    pmu.loses_interrupts = true;
    CHECK_CONTAINS(why_it_fails(checks_on(machine, 1), "interrupts"), "never interrupts");
  }
  SECTION("it says that it cannot interrupt") {
    pmu.can_interrupt = false;
    const JsonValue checks = checks_on(machine, 0);
    CHECK(check_status(checks, "interrupts") == "skipped");
    CHECK(check_status(checks, "cache-misses") == "pass");
  }
}

}  // namespace pmuprof::test
