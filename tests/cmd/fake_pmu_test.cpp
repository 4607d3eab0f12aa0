// record and report on counters that the host may lack, against the fake kernel's known truth.
#include <algorithm>

#include "tests/fake/fake_kernel.hpp"
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

using Flags = std::vector<std::string>;

/// A recording of the kernel's program.
class FakeRecording {
 public:
  FakeRecording(FakeKernel& kernel, const Flags& flags) : kernel_(&kernel) {
    Flags arguments{"record", "-o", path()};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    arguments.insert(arguments.end(), {"--", "simulated"});
    const Outcome outcome = pmuprof_on(kernel, arguments);
    INFO(outcome.err);
    REQUIRE(outcome.code == 0);
    CHECK(kernel.open_descriptors() == 0);
  }

  [[nodiscard]] std::string path() const { return scratch_ / "perf.data"; }

  [[nodiscard]] JsonValue report(const std::string& weight,
                                 const std::string& sort = "symbol") const {
    const Outcome outcome = pmuprof_on(
        *kernel_, {"report", "-i", path(), "--weight", weight, "--sort", sort, "--format", "json"});
    INFO(outcome.err);
    REQUIRE(outcome.code == 0);
    return parse_json(outcome.out);
  }

  /// Each kind of miss goes to the function that causes it, and none is mislaid.
  void check_blame() const {
    for (const auto& [event, function] :
         {std::pair{"cache-misses", "miss_cache"}, std::pair{"branch-misses", "mispredict"}}) {
      const JsonValue profile = report(event);
      INFO(profile.dump());
      CHECK(symbol_sum(profile, function, "percent") >= 90);
      CHECK(profile["weight_total"].number() ==
            Approx(kernel_->truth().count(event)).epsilon(0.05));
    }
  }

 private:
  FakeKernel* kernel_;
  ScratchDir scratch_;
};

Flags timer_led_or_direct() { return GENERATE(Flags{}, Flags{"-e", "cache-misses,branch-misses"}); }

Machine on_old_or_new_kernel(Machine machine) {
  machine.kernel = GENERATE(linux_6_1(), linux_6_12());
  return machine;
}

Program two_threads_of_misses() { return cache_and_branch_program(20 * kMillisecond, kSecond, 2); }

}  // namespace

TEST_CASE("cache and branch misses go to the functions that cause them", "[fake-pmu]") {
  const auto model = GENERATE(&skylake_server, &amd_zen, &arm_neoverse);
  const Machine machine = on_old_or_new_kernel(model());
  const Flags flags = timer_led_or_direct();
  CAPTURE(machine.cpu_description, machine.kernel.release, flags);
  FakeKernel kernel(machine, cache_and_branch_program());
  const FakeRecording recording(kernel, flags);
  recording.check_blame();
  if (flags.empty()) {
    CHECK(symbol_sum(recording.report("cache-misses"), "miss_cache", "time_percent") ==
          Approx(50).margin(3));
  }
}

TEST_CASE("the misses of both threads are seen, on old kernels too", "[fake-pmu]") {
  const Machine machine = on_old_or_new_kernel(skylake_server());
  const Flags flags = timer_led_or_direct();
  CAPTURE(machine.kernel.release, flags);
  FakeKernel kernel(machine, two_threads_of_misses());
  const FakeRecording recording(kernel, flags);
  recording.check_blame();
  const JsonValue threads = recording.report("cache-misses", "tid")["rows"];
  CHECK(threads[0]["percent"].number() == Approx(50).margin(3));
  CHECK(threads[1]["percent"].number() == Approx(50).margin(3));
}

TEST_CASE("misses on both kinds of core of a hybrid CPU add up", "[fake-pmu]") {
  const Machine machine = on_old_or_new_kernel(alder_lake());
  const Flags flags = timer_led_or_direct();
  CAPTURE(machine.kernel.release, flags);
  Program program = two_threads_of_misses();
  program.threads[0].cpu = Cpu{0};
  program.threads[1].cpu = Cpu{2};
  program.threads[1].migrations = {Cpu{1}, Cpu{3}};
  program.threads[1].migrate_every = 130 * kMillisecond;
  FakeKernel kernel(machine, program);
  FakeRecording(kernel, flags).check_blame();
}

TEST_CASE("chosen CPUs of both kinds each get the groups that can run there", "[fake-pmu]") {
  Program program = two_threads_of_misses();
  program.threads[0].cpu = Cpu{0};
  program.threads[1].cpu = Cpu{2};
  FakeKernel kernel(on_old_or_new_kernel(alder_lake()));
  const std::string pid = std::to_string(raw(kernel.run_in_background(program)));
  const ScratchDir scratch;
  const Outcome outcome =
      pmuprof_on(kernel, {"record", "-o", scratch / "a", "-p", pid, "-C", "0,2"});
  INFO(outcome.err);
  REQUIRE(outcome.code == 0);
  CHECK(report_json(scratch / "a", {"--weight", "cache-misses"})["weight_total"].number() ==
        Approx(kernel.truth().count("cache-misses")).epsilon(0.05));
}

TEST_CASE("the highest frequency is the kernel's limit", "[fake-pmu]") {
  FakeKernel kernel(skylake_server(), cache_and_branch_program(kMillisecond, 20 * kMillisecond));
  const JsonValue profile = FakeRecording(kernel, {"-F", "max", "-e", "cycles"}).report("cycles");
  CHECK(!profile.warns("frequency-lowered"));
  const std::string limit = kernel.read_file("/proc/sys/kernel/perf_event_max_sample_rate").value();
  CHECK(std::ranges::any_of(kernel.open_log(), [&](const auto& open) {
    return open.attr.freq != 0 && open.attr.sample_freq == std::stoull(limit);
  }));
}

TEST_CASE("a cpuset of one type of core keeps nothing from working", "[fake-pmu]") {
  Machine machine = alder_lake();
  const Cpu cpu = GENERATE(Cpu{1}, Cpu{3});
  machine.caller_cpus = {cpu};
  Program program = cache_and_branch_program();
  program.threads[0].cpu = cpu;
  FakeKernel kernel(machine, program);
  FakeRecording(kernel, {}).check_blame();
  CHECK(pmuprof_on(kernel, {"stat", "-e", "{cycles,instructions}", "simulated"}).code == 0);

  const JsonValue findings =
      parse_json(pmuprof_on(kernel, {"doctor", "--format", "json"}).out)["capabilities"];
  CHECK(findings.find("name", "interrupts")["status"].text() == "available");
  CHECK(findings.find("name", "counters")["status"].text() == "available");
  CHECK_CONTAINS(findings.find("name", "counters")["detail"].text(), "was not tried");
}

TEST_CASE("a weight of one type of core does not sample any time twice", "[fake-pmu]") {
  Program program = cache_and_branch_program(20 * kMillisecond, kSecond);
  program.threads[0].cpu = Cpu{0};
  FakeKernel kernel(on_old_or_new_kernel(alder_lake()), program);
  const FakeRecording recording(kernel, {"--weight", "cpu_core/cache-misses/"});
  const JsonValue profile = recording.report("cpu-clock");
  INFO(profile.dump());
  double time = 0;
  for (const JsonValue& event : profile["events"].items()) {
    if (contains(event["name"].text(), "cpu-clock")) time += event["total"].number();
  }
  CHECK(time == Approx(1e9).epsilon(0.05));
}

TEST_CASE("Apple's cores count, though their driver refuses to count guests", "[fake-pmu]") {
  Machine machine = arm_neoverse();
  machine.pmus.front().name = "apple_firestorm_pmu";
  machine.pmus.front().must_exclude_guests = true;
  FakeKernel kernel(machine, cache_and_branch_program());
  FakeRecording(kernel, timer_led_or_direct()).check_blame();
}

TEST_CASE("misses are placed when counters are scarce or cannot interrupt", "[fake-pmu]") {
  Machine machine = on_old_or_new_kernel(amd_zen());
  const Flags flags = timer_led_or_direct();
  CAPTURE(machine.kernel.release, flags);
  SECTION("no interrupt") { machine.pmu("cpu").can_interrupt = false; }
  SECTION("four counters, one held by the watchdog") {
    machine.pmu("cpu").general_counters = 4;
    machine.nmi_watchdog = true;
  }
  // Turns of uneven length do not keep step with the rotation of groups.
  Program program = cache_and_branch_program(20 * kMillisecond, 3 * kSecond);
  for (Turn& turn : program.threads[0].turns) turn.longest = 40 * kMillisecond;
  FakeKernel kernel(machine, program);
  FakeRecording(kernel, flags).check_blame();
}

TEST_CASE("perf gets our totals for hardware events", "[fake-pmu]") {
  SKIP_UNLESS(has_program("perf"), "perf is not installed");
  const Machine machine = on_old_or_new_kernel(skylake_server());
  const Flags flags = timer_led_or_direct();
  CAPTURE(machine.kernel.release, flags);
  FakeKernel kernel(machine, two_threads_of_misses());
  const FakeRecording recording(kernel, flags);
  check_perf_agrees(recording.path());
  CHECK_CONTAINS(run({"perf", "report", "--stdio", "-i", recording.path()}).out, "miss_cache");
}

}  // namespace pmuprof::test
