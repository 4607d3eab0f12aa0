// stat on counters that the host may lack, against the fake kernel's known truth.
#include <algorithm>
#include <cmath>
#include <csignal>

#include "core/base/text.hpp"
#include "core/count/slice_log.hpp"
#include "tests/fake/fake_kernel.hpp"
#include "tests/support/host.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

using StatFlags = std::vector<std::string>;

Outcome stat_on(FakeKernel& kernel, const StatFlags& flags) {
  StatFlags arguments{"stat", "--format", "json", "-o", "-"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  Outcome outcome = pmuprof_on(kernel, arguments);
  CHECK(kernel.open_descriptors() == 0);
  return outcome;
}

JsonValue counts_on(FakeKernel& kernel, StatFlags flags) {
  flags.emplace_back("simulated");
  const Outcome outcome = stat_on(kernel, flags);
  INFO(outcome.err);
  REQUIRE(outcome.code == 0);
  return parse_json(outcome.out);
}

std::string instructions_times(std::size_t copies) {
  return join(std::vector<std::string>(copies, "instructions:u"), ",");
}

Program steady_for(Nanos work) { return {.threads = {Thread{.work = work}}}; }

/// Swings at random between user code and the kernel, in bursts of up to `longest`.
Program bursty_for(Nanos work, Nanos longest) {
  const Turn user{.length = longest / 100, .longest = longest / 3};
  const Turn kernel{.length = longest / 100, .longest = longest, .kernel_share = 0.98};
  return {.threads = {{.turns = {user, kernel}, .work = work, .order = Thread::Order::kRandom}}};
}

double true_instructions(const FakeKernel& kernel) {
  return kernel.truth().count("instructions", {.user_only = true});
}

void check_exact(const JsonValue& event, double truth) {
  INFO(event.dump());
  REQUIRE(event["status"].text() == "exact");
  CHECK(event["value"].number() == Approx(truth).epsilon(0.001));
}

}  // namespace

TEST_CASE("the default set is exact wherever it fits", "[stat]") {
  Machine machine = GENERATE(skylake_server(), amd_zen(), arm_neoverse());
  machine.nmi_watchdog = true;
  FakeKernel kernel(machine, steady_for(50 * kMillisecond));
  const JsonValue events = counts_on(kernel, {})["events"];
  check_exact(events.find("name", "instructions:u"), true_instructions(kernel));
  check_exact(events.find("name", "branch-misses:u"), kernel.truth().count("branch-misses"));
  CHECK(events.find("name", "context-switches")["value"].is_null());
}

TEST_CASE("-D and --timeout count only their part of a run", "[stat]") {
  const auto counted_ms = [](StatFlags flags) {
    FakeKernel kernel(skylake_server(), steady_for(100 * kMillisecond));
    flags.insert(flags.end(), {"-e", "task-clock"});
    const JsonValue counts = counts_on(kernel, flags);
    const double clock = counts["events"][0]["value"].number();
    CHECK(counts["elapsed_ns"].number() == Approx(clock).epsilon(0.05));
    return clock / kMillisecond;
  };
  CHECK(counted_ms({"-D", "30"}) == Approx(70).margin(2));
  CHECK(counted_ms({"-D", "30", "--timeout", "20"}) == Approx(20).margin(2));

  FakeKernel kernel(skylake_server(), steady_for(10 * kMillisecond));
  const JsonValue missed = counts_on(kernel, {"-D", "500"});
  CHECK(missed.warns("ended-in-delay"));
  CHECK(missed["events"][0]["value"].is_null());
}

TEST_CASE("an event that the machine lacks does not stop the others", "[stat]") {
  FakeKernel kernel(vm_without_pmu(), steady_for(10 * kMillisecond));
  const JsonValue events = counts_on(kernel, {"-e", "{cycles,task-clock}"})["events"];
  CHECK(events[0]["status"].text() == "not-supported");
  CHECK(events[0]["value"].is_null());
  check_exact(events[1], 10e6);
}

TEST_CASE("a forbidden event or target stops stat before the command", "[stat]") {
  FakeKernel kernel(skylake_server());
  const Outcome outcome =
      stat_on(kernel, GENERATE(StatFlags{"-e", "cycles:k", "x"}, StatFlags{"-a", "x"}));
  CHECK(outcome.code == 125);
  CHECK_CONTAINS(outcome.err, "perf_event_paranoid");
  CHECK(kernel.truth().time() == 0);
}

TEST_CASE("intervals of counts scaled by time hold the truth and are not needlessly wide",
          "[stat]") {
  const auto [work_ms, burst_ms] =
      GENERATE(table<Nanos, Nanos>({{200, 3}, {200, 12}, {1000, 12}, {1000, 100}}));
  std::size_t held = 0;
  double errors = 0;
  std::vector<double> half_widths;
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    FakeKernel kernel(arm_neoverse(), bursty_for(work_ms * kMillisecond, burst_ms * kMillisecond),
                      seed);
    for (const JsonValue& event :
         counts_on(kernel, {"--scaling=time", "-e", instructions_times(18)})["events"].items()) {
      const double truth = true_instructions(kernel);
      held += event["low"].number() <= truth && truth <= event["high"].number();
      errors += std::abs(event["value"].number() - truth) / truth;
      half_widths.push_back((event["high"].number() - event["low"].number()) / (2 * truth));
    }
  }
  std::ranges::sort(half_widths);
  const auto total = static_cast<double>(half_widths.size());
  CAPTURE(work_ms, burst_ms);
  CHECK(static_cast<double>(held) / total >= 0.9);
  CHECK(half_widths[half_widths.size() / 2] / (errors / total) <= 4);
}

TEST_CASE("a steady program gets a narrow interval", "[stat]") {
  FakeKernel kernel(arm_neoverse(), steady_for(2 * kSecond));
  const JsonValue event = counts_on(kernel, {"-e", instructions_times(12)})["events"][3];
  CHECK(event["status"].text() == "scaled");
  CHECK(event["low"].number() < true_instructions(kernel));
  CHECK(event["high"].number() > true_instructions(kernel));
  CHECK(event["high"].number() / event["low"].number() < 1.02);
}

TEST_CASE("the log of slices stays bounded and loses nothing", "[stat]") {
  SliceLog log(1);
  for (int i = 0; i < 10'000; ++i) log.add({{.count = 3, .enabled = 2, .running = 1}});
  Reading sum;
  for (const Reading& slice : log.of(0)) sum += slice;
  CHECK(log.of(0).size() < SliceLog::kMostSlices);
  CHECK(log.stretch() > 1);
  CHECK(sum.count == 30'000);
}

TEST_CASE("a run shorter than a rotation leaves counters not counted, but not with --exact",
          "[stat]") {
  FakeKernel kernel(arm_neoverse(), steady_for(kMillisecond / 2));
  const JsonValue shared = counts_on(kernel, {"-e", instructions_times(18)});
  const double truth = true_instructions(kernel);
  const auto missed = shared["events"].where("status", "not-counted");
  REQUIRE(missed.size() == 12);
  CHECK(missed[0]["value"].is_null());
  CHECK_CONTAINS(missed[0].dump(), "--exact");

  const JsonValue exact = counts_on(kernel, {"--exact", "-e", instructions_times(18)});
  for (const JsonValue& event : exact["events"].items()) check_exact(event, truth);
  CHECK(exact["events"][17]["pass"].integer() == 3);
  CHECK(!exact.warns("passes-differ"));
}

TEST_CASE("--exact warns of a command that does not repeat itself", "[stat]") {
  FakeKernel kernel(skylake_server(), bursty_for(30 * kMillisecond, 12 * kMillisecond));
  const JsonValue counts = counts_on(kernel, {"--exact", "-d"});
  CHECK(counts["events"].where("status", "scaled").empty());
  CHECK(counts.warns("passes-differ"));
}

TEST_CASE("a group that does not fit is refused, or split if it is weak", "[stat]") {
  FakeKernel kernel(arm_neoverse(), steady_for(100 * kMillisecond));
  const std::string group = "{" + instructions_times(8) + "}";
  const Outcome refused = stat_on(kernel, {"-e", group, "simulated"});
  CHECK(refused.code == 125);
  CHECK_CONTAINS(refused.err, "6 of 8");
  const JsonValue weak = counts_on(kernel, {"-e", group + ":W"});
  CHECK(weak.warns("group-split"));
  CHECK(weak["events"].where("status", "scaled").size() == 8);
}

TEST_CASE("a group that the NMI watchdog keeps off the PMU is found out", "[stat]") {
  Machine machine = amd_zen();
  machine.nmi_watchdog = true;
  FakeKernel kernel(machine);
  CHECK_CONTAINS(stat_on(kernel, {"-e", "{" + instructions_times(6) + "}", "x"}).err,
                 "nmi_watchdog=0");
}

TEST_CASE("pinned events count exactly, and one too many says why it does not", "[stat]") {
  FakeKernel kernel(amd_zen(), steady_for(100 * kMillisecond));
  const JsonValue events =
      counts_on(kernel, {"-e", "{" + instructions_times(6) + "}:D,cycles:D,branches"})["events"];
  check_exact(events[0], true_instructions(kernel));
  for (const std::size_t starved : {6U, 7U}) {
    CHECK(events[starved]["status"].text() == "not-counted");
    CHECK_CONTAINS(events[starved]["reason"].text(), "pinned");
  }
}

TEST_CASE("moving between CPUs or types of core is not multiplexing", "[stat]") {
  Program program = steady_for(90 * kMillisecond);
  program.threads[0].migrations = {Cpu{0}, Cpu{2}, Cpu{3}};
  program.threads[0].migrate_every = 10 * kMillisecond;
  FakeKernel kernel(GENERATE(alder_lake(), skylake_server()), program);
  const bool per_cpu = GENERATE(false, true);
  StatFlags flags{"-e", "{instructions,task-clock}"};
  if (per_cpu) flags.emplace_back("-A");
  const JsonValue counts = counts_on(kernel, flags);
  INFO(counts.dump());
  double instructions = 0;
  for (const JsonValue& event : counts["events"].items()) {
    CHECK(event["status"].text() == "exact");
    if (contains(event["name"].text(), "instructions")) instructions += event["value"].number();
  }
  CHECK(instructions == Approx(true_instructions(kernel)).epsilon(0.001));
  check_exact(counts["events"].find("name", "task-clock:u"), 90e6);
  if (per_cpu) CHECK(counts["cpus"].size() == 4);
}

TEST_CASE("the instances of an uncore PMU add up, whatever the target", "[stat]") {
  Machine machine = skylake_server();
  machine.privileged = true;
  for (const std::uint32_t instance : {0U, 1U}) {
    PmuModel box = machine.pmu("msr");
    box.name = "uncore_box_" + std::to_string(instance);
    box.type = 40 + instance;
    machine.files["/sys/bus/event_source/devices/" + box.name + "/cpumask"] = "0\n";
    machine.pmus.push_back(box);
  }
  FakeKernel kernel(machine, steady_for(100 * kMillisecond));
  const JsonValue counts = counts_on(kernel, {"-e", "uncore_box/tsc/"});
  REQUIRE(counts["events"].size() == 1);
  CHECK(counts["events"][0]["name"].text() == "uncore_box/tsc/");
  CHECK(counts["events"][0]["value"].number() == Approx(2 * 2.5 * 100e6).epsilon(0.02));
  CHECK(counts.warns("socket-wide"));
}

TEST_CASE("slots leads the top-down group", "[stat]") {
  Machine machine = skylake_server();
  PmuModel& core = machine.pmu("cpu");
  core.general_counters = 12;
  core.events.insert({{"slots", "event=0x00,umask=0x4"},
                      {"topdown-retiring", "event=0x00,umask=0x80"},
                      {"topdown-bad-spec", "event=0x00,umask=0x81"},
                      {"topdown-fe-bound", "event=0x00,umask=0x82"},
                      {"topdown-be-bound", "event=0x00,umask=0x83"}});
  FakeKernel kernel(machine, steady_for(10 * kMillisecond));
  counts_on(kernel, GENERATE(StatFlags{}, StatFlags{"-e", "topdown-retiring,slots"},
                             StatFlags{"-e", "{topdown-retiring,slots}"}));
  const auto& log = kernel.open_log();
  const auto share = std::ranges::find_if(log, [](const OpenAttempt& open) {
    return open.attr.config == 0x8000 && open.scope.tid != kThisThread;
  });
  REQUIRE(share != log.end());
  const auto leader = std::ranges::find(log, share->leader, &OpenAttempt::id);
  REQUIRE(leader != log.end());
  CHECK(leader->attr.config == 0x400);
}

TEST_CASE("intervals and threads add up to the totals", "[stat]") {
  FakeKernel kernel(skylake_server());
  const Pid pid = kernel.run_in_background(
      {.threads = {{.work = 250 * kMillisecond}, {.work = 50 * kMillisecond, .name = "brief"}}});
  const Outcome outcome = stat_on(
      kernel, {"-e", "instructions", "-I", "100", "--per-thread", "-p", std::to_string(raw(pid))});
  INFO(outcome.out << outcome.err);
  const JsonValue counts = parse_json(outcome.out);
  check_exact(counts["events"][0], true_instructions(kernel));
  check_exact(counts["threads"].find("comm", "brief")["events"][0], 4500 * 50e3);
  double sum = 0;
  for (const JsonValue& interval : counts["intervals"].items())
    sum += interval["events"][0]["raw"].number();
  CHECK(sum == counts["events"][0]["value"].number());
}

TEST_CASE("repeats give a mean whose interval covers their spread", "[stat]") {
  FakeKernel kernel(skylake_server(), bursty_for(30 * kMillisecond, 12 * kMillisecond));
  const JsonValue counts = counts_on(kernel, {"-r", "5", "-e", "instructions"});
  const JsonValue event = counts["events"][0];
  CHECK(counts["runs"].integer() == 5);
  check_exact(event, true_instructions(kernel) / 5);
  CHECK(event["high"].number() > 1.05 * event["value"].number());
}

TEST_CASE("repeats end at the first run that fails or is stopped", "[stat]") {
  Program program = steady_for(100 * kMillisecond);
  SECTION("failed") {
    program.exit_code = 3;
    FakeKernel kernel(skylake_server(), program);
    CHECK(stat_on(kernel, {"-r", "5", "--exact", "-d", "x"}).code == 3);
    CHECK(kernel.commands_spawned() == 1);
  }
  SECTION("stopped") {
    FakeKernel kernel(skylake_server(), program);
    kernel.schedule_signal(250 * kMillisecond, {.number = SIGINT, .from_terminal = true});
    const Outcome outcome = stat_on(kernel, {"-r", "5", "-e", "task-clock", "x"});
    CHECK(outcome.code == 128 + SIGINT);
    CHECK(parse_json(outcome.out)["runs"].integer() == 2);
    check_exact(parse_json(outcome.out)["events"][0], 100e6);
  }
}

}  // namespace pmuprof::test
