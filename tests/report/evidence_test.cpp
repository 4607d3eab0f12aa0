// The default recording on simulated PMUs: each event by its best evidence, and honest labels.
#include "core/base/text.hpp"
#include "tests/report/weighed_run.hpp"

namespace pmuprof::test {
namespace {

/// Three functions that take turns at random on two threads, each with its own kind of miss.
Program three_functions(Nanos turn, Nanos work) {
  const auto missing = [&](const std::string& name, double cache, double branch) {
    return Turn{.function = name,
                .length = turn,
                .rates = {{"cache-misses", cache}, {"branch-misses", branch}}};
  };
  const Thread thread{
      .turns = {missing("alpha", 14, 1), missing("beta", 5, 3), missing("zeta", 1, 16)},
      .work = work,
      .order = Thread::Order::kRandom};
  Program program{.threads = {thread, thread}};
  // On a hybrid CPU these are cores of different types.
  program.threads[0].cpu = Cpu{0};
  program.threads[1].cpu = Cpu{3};
  return program;
}

void check_misses(const WeighedRun& run, const std::string& evidence,
                  const std::string& error_kind = "interval") {
  for (const std::string event : {"cache-misses", "branch-misses"}) {
    const JsonValue report = run.report({}, event);
    INFO(report.dump());
    for (const std::string function : {"alpha", "beta", "zeta"}) {
      CHECK(symbol_sum(report, function, "percent") ==
            Approx(run.truth().percent(event, function)).margin(5));
    }
    CHECK(report["weight_total"].number() == Approx(run.truth().count(event)).epsilon(0.02));
    CHECK(report["error_kind"].text() == error_kind);
    std::size_t found = 0;
    for (const JsonValue& recorded : report["events"].items()) {
      if (!contains(recorded["name"].text(), event)) continue;
      CHECK(recorded["evidence"].text() == evidence);
      ++found;
    }
    CHECK(found > 0);
  }
  CHECK(run.report({}, "time")["weight_total"].number() ==
        Approx(static_cast<double>(run.truth().time())).epsilon(0.02));
}

Machine without_interrupt() {
  Machine machine = arm_neoverse();
  machine.pmu("armv8_pmuv3_0").can_interrupt = false;
  return machine;
}

/// The words after "pmuprof" of the command that ends `message`.
Words suggested_command(const std::string& message) {
  constexpr std::string_view kStart = "pmuprof record";
  const std::size_t start = message.find(kStart);
  INFO(message);
  REQUIRE(start != std::string::npos);
  const auto words = split(trim(std::string_view(message).substr(start)), ' ');
  return {words.begin() + 1, words.end()};
}

void check_runs(FakeKernel& kernel, Words command) {
  const ScratchDir scratch;
  command.insert(command.begin() + 1, {"-o", scratch / "perf.data"});
  const Outcome outcome = pmuprof_on(kernel, command);
  INFO(join(command, " ") << outcome.err);
  CHECK(outcome.code == 0);
}

}  // namespace

TEST_CASE("functions of a microsecond get their misses by default", "[evidence]") {
  Machine machine = skylake_server();
  bool is_crowded = false;
  SECTION("on Linux 6.1") { machine.kernel = linux_6_1(); }
  SECTION("on a hybrid CPU") { machine = alder_lake(); }
  SECTION("when the events do not all fit") {
    machine = amd_zen();
    machine.pmu("cpu").general_counters = 3;
    machine.nmi_watchdog = true;
    is_crowded = true;
  }
  const WeighedRun run(machine, three_functions(kUs, kSecond / (is_crowded ? 1 : 2)), {});
  check_misses(run, "overflow", is_crowded ? "noise" : "interval");
  CHECK(run.report().warns("multiplexed") == is_crowded);
}

TEST_CASE("counters that cannot interrupt are read by a timer by default", "[evidence]") {
  Machine machine = without_interrupt();
  machine.kernel = GENERATE(linux_6_1(), linux_6_12());
  const WeighedRun run(machine, three_functions(250 * kUs, 3 * kSecond), {});
  check_misses(run, "timer");
  CHECK(run.report().warns("no-interrupt"));
}

TEST_CASE("a default event weighs call graphs, lines and instructions", "[evidence]") {
  Program program =
      program_of({missing_turn("inner", 3 * kUs, 9), missing_turn("inner", 3 * kUs, 1)},
                 Thread::Order::kRandom);
  program.threads[0].work = kSecond;
  program.threads[0].turns[0].callers = {"main", "alpha"};
  program.threads[0].turns[1].callers = {"main", "beta"};
  const WeighedRun run(skylake_server(), program, {"-g"});
  CHECK(symbol_sum(run.report(), "alpha", "children_percent") == Approx(90).margin(5));
  CHECK(symbol_sum(run.report({}, "time"), "alpha", "children_percent") == Approx(50).margin(5));
  CHECK_CONTAINS(run.report({"--sort=srcline"})["rows"][0]["srcline"].text(), "simulated.c:");
  const Outcome listing = run.read({"annotate", "--weight=cache-misses", "inner"});
  CHECK(listing.code == 0);
  CHECK_CONTAINS(listing.out, "cache-misses");
}

TEST_CASE("a default recording gives each function its instructions per cycle", "[evidence]") {
  const WeighedRun run(skylake_server(), cache_and_branch_program(5 * kMillisecond, 3 * kSecond),
                       {});
  const auto weight = [&](const std::string& event, const std::string& function) {
    return symbol_sum(run.report({}, event), function, "weight");
  };
  CHECK(weight("instructions", "miss_cache") / weight("cycles", "miss_cache") ==
        Approx(0.3).epsilon(0.1));
  CHECK(weight("instructions", "mispredict") / weight("cycles", "mispredict") ==
        Approx(0.9).epsilon(0.1));
  CHECK_CONTAINS(run.read({"report"}).out, "IPC");
}

TEST_CASE("a counter leads each inherited group that has one", "[evidence]") {
  const Words flags = GENERATE(Words{"--weight=cycles,page-faults"},
                               Words{"-e", "{cpu-clock,page-faults,cycles}:S"});
  const WeighedRun run(skylake_server(), cache_and_branch_program(), flags);
  const std::vector<OpenAttempt>& log = run.kernel().open_log();
  std::size_t sampling_siblings = 0;
  for (const OpenAttempt& member : log) {
    if (!member.attr.inherit || member.leader == EventId{}) continue;
    CHECK(std::ranges::find(log, member.leader, &OpenAttempt::id)->attr.type == PERF_TYPE_HARDWARE);
    sampling_siblings += member.attr.sample_period > 0 ? 1 : 0;
  }
  CHECK(sampling_siblings > 0);
  CHECK(symbol_sum(run.report({}, "page-faults"), "miss_cache", "percent") > 95);
}

TEST_CASE("every format says that smeared weights are", "[evidence]") {
  const auto [flag, is_smeared] =
      GENERATE(std::pair{"--weight=cache-misses", true}, std::pair{"-q", false});
  const WeighedRun run(skylake_server(), three_functions(3 * kUs, kSecond / 4), {"-g", flag});
  const JsonValue report = run.report();
  CHECK(report["error_kind"].text() == (is_smeared ? "noise" : "interval"));
  CHECK(report.warns("smeared") == is_smeared);
  for (const std::string format : {"text", "csv", "svg", "firefox"}) {
    INFO(format);
    const Outcome shown = run.read({"report", "--weight=cache-misses", "-o-", "--format", format});
    REQUIRE(shown.code == 0);
    CHECK(contains(shown.out, "smeared") == is_smeared);
    if (format == "text") CHECK(contains(shown.out, "interval") == !is_smeared);
  }
  // Folded stacks have no room for a heading.
  CHECK(contains(run.read({"report", "--weight=cache-misses", "--format=folded"}).err, "smeared") ==
        is_smeared);
  const ScratchDir scratch;
  REQUIRE(run.read({"report", "--weight=cache-misses", "--format=pprof", "-o", scratch / "p.gz"})
              .code == 0);
  CHECK(contains(shell(scratch.path(), "zcat p.gz").out, "smeared") == is_smeared);
  const Outcome diff = pmuprof({"diff", "--weight=cache-misses", run.path(), run.path()});
  CHECK(contains(diff.out, "(smeared)") == is_smeared);
}

TEST_CASE("a few timer-read events are smeared too", "[evidence]") {
  Program program =
      program_of({missing_turn("alpha", 5 * kUs, 0.001), missing_turn("beta", 95 * kUs, 0)});
  program.threads[0].work = kSecond / 2;
  const JsonValue report =
      WeighedRun(skylake_server(), program, {"--weight=cache-misses"}).report();
  CHECK(report["weight_total"].number() < 30);
  CHECK(report["error_kind"].text() == "noise");
}

TEST_CASE("a suggested command works on the machine that prints it", "[evidence]") {
  const Program program = three_functions(3 * kUs, kSecond / 4);
  SECTION("for smeared weights") {
    const WeighedRun run(GENERATE(skylake_server(), alder_lake()), program,
                         {"--weight=cache-misses"});
    check_runs(
        run.kernel(),
        suggested_command(run.report()["warnings"].find("code", "smeared")["message"].text()));
  }
  SECTION("for an event that was not recorded") {
    const WeighedRun run(skylake_server(), program, {});
    check_runs(run.kernel(), suggested_command(run.read({"report", "--weight=branches"}).err));
  }
  SECTION("or there is none") {
    const WeighedRun unread(without_interrupt(), program, {});
    CHECK(!contains(unread.report()["warnings"].find("code", "smeared")["message"].text(),
                    "record -e"));
    CHECK_CONTAINS(unread.read({"report", "--weight=nonsense"}).err, "No event here has that name");
    const Outcome missing =
        WeighedRun(vm_without_pmu(), program, {}).read({"report", "--weight=cache-misses"});
    CHECK(missing.code != 0);
    CHECK_CONTAINS(missing.err, "cannot record it either");
    CHECK(!contains(missing.err, "pmuprof record"));
  }
}

}  // namespace pmuprof::test
