// What real PMU drivers do, their known bugs included, on a fake that does the same.
#include "arch/x86/bts.hpp"
#include "core/plan/branch_filter.hpp"
#include "tests/fake/memory_machines.hpp"
#include "tests/report/weighed_run.hpp"
#include "tests/support/host.hpp"

namespace pmuprof::test {
namespace {

JsonValue driver_counts(FakeKernel& kernel, Words flags) {
  flags.insert(flags.begin(), {"stat", "--format=json", "-o", "-"});
  flags.emplace_back("simulated");
  const Outcome outcome = pmuprof_on(kernel, flags);
  INFO(outcome.err);
  REQUIRE(outcome.code == 0);
  return parse_json(outcome.out);
}

Program accessing_program(const std::vector<std::string>& functions, int cpu = 0) {
  Thread thread{.turns = {}, .work = 200 * kMillisecond, .cpu = Cpu{cpu}};
  for (const std::string& function : functions) {
    thread.turns.push_back({.function = function,
                            .rates = {{"mem-loads", 40}, {"mem-stores", 2000}},
                            .callers = {"main", function == "miss_cache" ? "outer" : "inner"}});
  }
  return {.threads = {thread}};
}

JsonValue accesses_by(const WeighedRun& run, const std::string& keys) {
  return parse_json(run.read({"report", "--mem", "--format=json", "--sort", keys}).out);
}

}  // namespace

TEST_CASE("stores on E-cores are stores", "[drivers]") {
  const WeighedRun run(alder_lake_with_pebs(), accessing_program({"compute"}, 3), {"--mem"});
  const auto stores = std::ranges::count(run.truth().accesses, true, &Truth::Access::is_store);
  REQUIRE(stores > 100);
  CHECK(accesses_by(run, "op")["rows"].find("op", "store")["samples"].integer() ==
        static_cast<std::uint64_t>(stores));
}

TEST_CASE("a neighbouring core complex is no other node", "[drivers]") {
  const WeighedRun run(zen5_with_ibs(), accessing_program({"epsilon"}), {"--mem"});
  CHECK(accesses_by(run, "mem")["rows"][0]["mem"].text() == "peer cache");
}

TEST_CASE("timed stores do not upset the ranking of loads", "[drivers]") {
  Machine machine = sapphire_rapids_with_pebs();
  machine.pmu("cpu").times_stores = true;
  const WeighedRun run(machine, accessing_program({"compute"}), {"--mem"});
  const JsonValue both = accesses_by(run, "op");
  CHECK(!both.warns("uneven-periods"));
  CHECK(both["rows"].find("op", "load")["percent"].number() == Approx(100));
  const JsonValue stores =
      parse_json(run.read({"report", "--mem", "--format=json", "--weight=mem-stores"}).out);
  CHECK(stores["summary"]["mean"].number() == Approx(5).margin(0.5));
}

TEST_CASE("IBS keeps under the kernel's limit on a fast core", "[drivers]") {
  Machine machine = zen5_with_ibs();
  machine.max_sample_rate = 25'000;
  Program program = accessing_program({"compute"});
  program.rates["instructions"] = 10'000;
  const WeighedRun run(machine, program, {"--mem"});
  const JsonValue report = accesses_by(run, "op");
  CHECK(report["accesses"].integer() > 500);
  CHECK(!report.warns("throttled"));
}

TEST_CASE("--mem gives call graphs by latency", "[drivers]") {
  const WeighedRun run(skylake_with_pebs(), accessing_program({"miss_cache", "compute"}),
                       {"--mem", "--call-graph", "fp"});
  const double latency =
      accesses_by(run, "symbol")["rows"].find("symbol", "miss_cache")["weight"].number();
  CHECK_CONTAINS(run.read({"report", "--mem", "--format=folded"}).out,
                 "main;outer;miss_cache " + std::to_string(std::llround(latency)) + "\n");
  CHECK_CONTAINS(run.read({"report", "--mem"}).out, "outer");
  CHECK_CONTAINS(run.read({"report", "--mem", "-g", "callee"}).out, "outer");
  CHECK(!contains(run.read({"report", "--mem", "-g", "none"}).out, "outer"));
  CHECK(!contains(run.read({"report", "--mem", "--format=folded", "--min-latency=100"}).out,
                  "inner"));
  CHECK_CONTAINS(run.read({"report", "--mem", "--format=svg"}).out, "miss_cache");
}

TEST_CASE("a counter that jumps when it is unthrottled gives no absurd total", "[drivers]") {
  Machine machine = skylake_server();
  machine.kernel = linux_6_17_with_bugs();
  machine.max_sample_rate = 2000;
  const Words flags = GENERATE(Words{"--weight", "instructions", "-c", "100000"},
                               Words{"-e", "{cpu-clock,instructions}:S", "-c", "100000"},
                               Words{"-e", "instructions", "-c", "400000"});
  INFO(flags[1]);
  const WeighedRun run(machine, Program{}, flags);
  const JsonValue report = run.report({}, "instructions");
  CHECK(report.warns("throttled"));
  CHECK(report.warns("counter-jumped"));
  CHECK(report["weight_total"].number() > 0);
  CHECK(report["weight_total"].number() <= 1.01 * run.truth().count("instructions"));
}

TEST_CASE("a counter that runs on through a throttle keeps its total", "[drivers]") {
  Machine machine = skylake_server();
  machine.max_sample_rate = 2000;
  const WeighedRun run(machine, Program{}, {"--weight", "instructions", "-c", "100000"});
  const JsonValue report = run.report({}, "instructions");
  CHECK(report.warns("throttled"));
  CHECK(report["weight_total"].number() == Approx(run.truth().count("instructions")).epsilon(0.01));
}

TEST_CASE("a thread that mostly sleeps is not taken for a jump", "[drivers]") {
  Machine machine = skylake_server();
  machine.kernel = linux_6_16();
  machine.max_sample_rate = 2000;
  const Program program{.threads = {{.work = 200 * kMillisecond,
                                     .sleep_every = 10 * kMillisecond,
                                     .sleep_for = 90 * kMillisecond}}};
  const JsonValue report =
      WeighedRun(machine, program, {"-e", "{cycles,instructions}:S", "-c", "300000"})
          .report({}, "instructions");
  CHECK(report.warns("throttled"));
  CHECK(!report.warns("counter-jumped"));
}

TEST_CASE("a timer that leads a group keeps clear of throttling", "[drivers]") {
  Machine machine = skylake_server();
  machine.max_sample_rate = 2000;
  const Words flags =
      GENERATE(Words{"--weight", "instructions"}, Words{"-e", "{cpu-clock,instructions}:S"});
  CHECK(!WeighedRun(machine, Program{}, flags).report({}, "instructions").warns("throttled"));
}

TEST_CASE("throttling on idle CPUs costs a busy one nothing", "[drivers]") {
  Machine machine = skylake_server();
  machine.privileged = machine.stops_tick_when_idle = true;
  machine.max_sample_rate = 4000;
  machine.cpu_count = 16;
  const WeighedRun run(machine, {.threads = {{.work = 200 * kMillisecond}}},
                       {"-a", "-F", "1000", "-e", "{cpu-clock,instructions}:S"});
  const JsonValue report = run.report({}, "instructions");
  REQUIRE(report.warns("throttled"));
  CHECK(symbol_sum(report, "compute", "percent") > 98);
}

TEST_CASE("cpu-clock is whole on a kernel that drops its last stretch", "[drivers]") {
  Machine machine = vm_without_pmu();
  machine.kernel = linux_6_17_with_bugs();
  machine.privileged = true;
  FakeKernel kernel(machine);
  CHECK(driver_counts(kernel, {"-a"})["events"].find("name", "cpu-clock")["value"].number() ==
        Approx(4.0 * kSecond).epsilon(0.01));
}

TEST_CASE("a host whose guests own the PMU still counts itself", "[drivers]") {
  Machine machine = skylake_with_pebs();
  machine.pmu("cpu").must_exclude_guests = true;
  FakeKernel kernel(machine);
  const JsonValue counts = driver_counts(kernel, {"-e", "{cycles,instructions}"});
  CHECK(counts["events"].where("status", "exact").size() == 2);
  CHECK(counts.warns("guests-excluded"));
  CHECK(driver_counts(kernel, {"-e", "cycles:G"})["events"][0]["status"].text() == "not-supported");
  CHECK_CONTAINS(pmuprof_on(kernel, {"list", "hw"}).out, "branch-misses");
  const JsonValue doctor = parse_json(pmuprof_on(kernel, {"doctor", "--format=json"}).out);
  for (const char* name : {"counters", "interrupts", "memory-sampling"})
    CHECK(doctor["capabilities"].find("name", name)["status"].text() == "available");
  CHECK(WeighedRun(machine, cache_and_branch_program(), {}).report()["weight_total"].number() > 0);
}

TEST_CASE("an event that a hypervisor filters out is not counted as 0", "[drivers]") {
  Machine machine = skylake_server();
  machine.pmu("cpu").count_factors["branch-misses"] = 0;
  FakeKernel kernel(machine);
  const JsonValue events =
      driver_counts(kernel, {"-e", "branch-misses,instructions,r1234"})["events"];
  CHECK(events[0]["value"].is_null());
  CHECK(events[0]["status"].text() == "not-supported");
  CHECK(events.where("status", "exact").size() == 2);
  CHECK(WeighedRun(machine, Program{}, {}).report().warns("stuck-at-zero"));
}

TEST_CASE("a counter that never interrupts is named, with a cure", "[drivers]") {
  Machine machine = skylake_server();
  machine.pmu("cpu").loses_interrupts = true;
  CHECK_CONTAINS(WeighedRun(machine, Program{}, {}).report({}, "cycles")["warnings"].dump(),
                 "--weight");
}

TEST_CASE("a filter that only qualifies branches takes every kind", "[drivers]") {
  CHECK((parse_branch_filter("no_tx,u") & PERF_SAMPLE_BRANCH_ANY) != 0);
  CHECK((parse_branch_filter("no_tx,cond") & PERF_SAMPLE_BRANCH_ANY) == 0);
}

TEST_CASE("what BTS's padding leaves of an old record is no branch", "[drivers]") {
  // bts_buffer_pad_out() stops up to 16 bytes short of a buffer's end.
  const std::array<std::uint64_t, 3> words{0, 0x401000, 0x10};
  CHECK(!decode_bts_record(std::as_bytes(std::span(words))));
}

}  // namespace pmuprof::test
