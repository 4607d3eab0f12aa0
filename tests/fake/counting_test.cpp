#include <cerrno>
#include <csignal>

#include "core/base/error.hpp"
#include "tests/fake/test_bench.hpp"

namespace pmuprof::test::bench {
namespace {

/// A leader and siblings that each need a general counter.
std::vector<Handle> open_branch_counters(
    Bench& bench, int count, perf_event_attr leader = hardware(PERF_COUNT_HW_BRANCH_INSTRUCTIONS)) {
  std::vector<Handle> group;
  group.push_back(bench.open(leader));
  while (std::ssize(group) < count) {
    group.push_back(bench.open(hardware(PERF_COUNT_HW_BRANCH_INSTRUCTIONS), group[0].get()));
  }
  return group;
}

TEST_CASE("the fake counts what its program did, on every model", "[fake]") {
  const auto model = GENERATE(&skylake_server, &alder_lake, &amd_zen, &arm_neoverse);
  Bench bench(model(), cache_and_branch_program(kMillisecond, 100 * kMillisecond, 2));
  perf_event_attr attr = hardware(PERF_COUNT_HW_CACHE_MISSES);
  attr.inherit = attr.disabled = attr.enable_on_exec = 1;
  const Handle misses = bench.open(attr);
  CHECK(bench.run().user_time == 200 * kMillisecond);

  const Truth& truth = bench.kernel.truth();
  CHECK(truth.count("cache-misses") == Approx(2'000'000));
  CHECK(truth.percent("cache-misses", "miss_cache") == Approx(99));
  CHECK(truth.time_percent("mispredict") == Approx(50));
  CHECK(read_group(*misses).values[0] == Approx(2'000'000).margin(2));
  CHECK(read_group(*misses).running == 200e6);
}

TEST_CASE("the fake counts raw codes and cache events", "[fake]") {
  Bench bench(skylake_server(),
              {.threads = {{.turns = {{.rates = {{"r1a2", 7}, {"LLC-load-misses", 3}}}}}}});
  const Handle leader = bench.open(make_attr(PERF_TYPE_RAW, 0x1a2, 0));
  const Handle alias = bench.open(make_attr(PERF_TYPE_RAW, 0xc0, 0), leader.get());
  const Handle cache = bench.open(make_attr(PERF_TYPE_HW_CACHE, 0x10002, 0), leader.get());
  bench.run();
  const std::vector<double> values = read_group(*leader).values;
  CHECK(values[0] == Approx(7e6));
  CHECK(values[1] == Approx(4.5e9));
  CHECK(values[2] == Approx(3e6));
}

TEST_CASE("the fake refuses opens with the kernel's errno", "[fake]") {
  Machine machine = skylake_server();
  perf_event_attr attr = timer(kMillisecond);
  int expected = EINVAL;
  SECTION("no PMU") {
    machine = vm_without_pmu();
    attr = hardware(PERF_COUNT_HW_CPU_CYCLES);
    expected = ENOENT;
  }
  SECTION("kernel mode at paranoid 2") {
    attr.exclude_kernel = 0;
    expected = EACCES;
  }
  SECTION("paranoid 3") {
    machine.paranoid = 3;
    expected = EACCES;
  }
  SECTION("seccomp") {
    machine.seccomp = true;
    expected = EPERM;
  }
  SECTION("no descriptors") {
    machine.descriptor_limit = 0;
    expected = EMFILE;
  }
  SECTION("a counter without an interrupt") {
    machine.pmu("cpu").can_interrupt = false;
    attr = hardware(PERF_COUNT_HW_CPU_CYCLES, 1000);
    expected = EOPNOTSUPP;
  }
  SECTION("inherited reads before 6.12") {
    machine.kernel = linux_6_1();
    attr.inherit = 1;
  }
  SECTION("the lost count before 6.0") { machine.kernel = linux_5_10(); }
  SECTION("too high a frequency") { attr.freq = 1; }
  SECTION("msr with an exclude bit") { attr = make_attr(machine.pmu("msr").type, 0, 0); }

  Bench bench(machine);
  CHECK(bench.refusal(attr) == expected);
  CHECK(bench.kernel.open_log().back().error == expected);
  CHECK(bench.kernel.open_descriptors() == 0);
}

TEST_CASE("a group on the fake must fit an empty PMU, and may still never run", "[fake]") {
  Machine machine = amd_zen();
  machine.nmi_watchdog = GENERATE(false, true);
  Bench bench(machine);
  std::vector<Handle> group = open_branch_counters(bench, 6);
  CHECK(bench.refusal(hardware(PERF_COUNT_HW_CPU_CYCLES), group[0].get()) == EINVAL);
  bench.run();
  CHECK(read_group(*group[0]).enabled == 1e9);
  CHECK(read_group(*group[0]).running == (machine.nmi_watchdog ? 0 : 1e9));
  group.clear();
  CHECK(bench.kernel.open_descriptors() == 0);
  CHECK(bench.kernel.peak_descriptors() == 6);
}

TEST_CASE("groups that do not fit the fake together take turns", "[fake]") {
  const Nanos work = GENERATE(3 * kMillisecond, 800 * kMillisecond);
  Bench bench(skylake_server(), {.threads = {{.work = work}}});
  const std::vector<Handle> first = open_branch_counters(bench, 3);
  const std::vector<Handle> second = open_branch_counters(bench, 3);
  bench.run();
  const GroupReading late = read_group(*second[0]);
  CHECK(late.running + read_group(*first[0]).running == static_cast<double>(work));
  CHECK(late.running == (work < 4 * kMillisecond ? 0 : late.enabled / 2));
  CHECK(late.values[2] == Approx(0.9 * late.running));
}

TEST_CASE("pinned and exclusive groups on the fake", "[fake]") {
  Bench bench(skylake_server());
  perf_event_attr attr = hardware(PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
  attr.pinned = 1;
  const std::vector<Handle> winner = open_branch_counters(bench, 3, attr);
  const std::vector<Handle> loser = open_branch_counters(bench, 3, attr);
  attr.pinned = 0;
  attr.exclusive = 1;
  const Handle exclusive = bench.open(attr);
  bench.child->start();
  bench.kernel.pass_time(100 * kMillisecond);

  std::vector<std::uint64_t> words(64);
  CHECK(loser[0]->read(words) == 0);
  CHECK(read_group(*winner[0]).running == 100e6);
  winner[0]->disable();
  loser[0]->enable();
  bench.kernel.pass_time(10 * kMillisecond);
  CHECK(read_group(*loser[0]).running == 10e6);
  CHECK(read_group(*exclusive).running == 0);
}

TEST_CASE("events on the fake run only on their own CPU or kind of core", "[fake]") {
  Bench bench(alder_lake(), {.threads = {{.work = 75 * kMillisecond,
                                          .cpu = Cpu{0},
                                          .migrations = {Cpu{2}},
                                          .migrate_every = 50 * kMillisecond}}});
  const perf_event_attr on_atom = hardware(std::uint64_t{10} << 32U);
  const Handle bound = must_open(bench.kernel, timer(0), bench.scope(Cpu{0}));
  const Handle core = bench.open(hardware(PERF_COUNT_HW_CPU_CYCLES));
  const Handle atom = bench.open(on_atom);
  CHECK(bench.refusal(on_atom, core.get()) == EINVAL);
  CHECK(bench.kernel.open_event(on_atom, bench.scope(Cpu{0}), nullptr).error == ENOENT);
  bench.run();
  CHECK(read_group(*bound).enabled == 75e6);
  CHECK(read_group(*bound).running == 50e6);
  CHECK(read_group(*core).running == 50e6);
  CHECK(read_group(*atom).running == 25e6);
}

TEST_CASE("the fake's caller counts only while it spins", "[fake]") {
  FakeKernel kernel(arm_neoverse());
  const Handle cycles = must_open(kernel, hardware(PERF_COUNT_HW_CPU_CYCLES), {.tid = kThisThread});
  const Nanos before = kernel.now();
  kernel.spin(2 * kMillisecond, Cpu{3});
  kernel.wait({}, kSecond);
  CHECK(kernel.now() - before == kSecond + (2 * kMillisecond));
  CHECK(read_group(*cycles).values[0] == Approx(6e6));
}

TEST_CASE("the fake shows running programs in /proc, to CPUs and to cgroups", "[fake]") {
  Machine machine = skylake_server();
  machine.privileged = true;
  FakeKernel kernel(machine);
  const Thread endless{.work = kForever, .cpu = Cpu{1}};
  const Pid pid = kernel.run_in_background({.threads = {endless, endless}, .cgroup = "/web"});
  kernel.run_in_background({.threads = {endless}});
  const std::string directory = "/proc/" + std::to_string(raw(pid));
  CHECK(kernel.list_directory(directory + "/task").size() == 2);
  CHECK(kernel.read_file(directory + "/comm") == "simulated\n");
  CHECK_CONTAINS(kernel.read_file(directory + "/maps").value(), "workloads/simulated");

  const perf_event_attr cycles = hardware(PERF_COUNT_HW_CPU_CYCLES);
  const Handle busy = must_open(kernel, cycles, {.cpu = Cpu{1}});
  const Handle idle = must_open(kernel, cycles, {.cpu = Cpu{2}});
  const Handle web = must_open(kernel, cycles, {.cpu = Cpu{1}, .cgroup = "/sys/fs/cgroup/web"});
  CHECK(kernel.open_event(cycles, {.tid = Tid{7}}, nullptr).error == ESRCH);
  kernel.pass_time(1200 * kMillisecond);
  CHECK(read_group(*busy).values[0] == Approx(3.6e9));
  CHECK(read_group(*web).values[0] == Approx(2.4e9));
  CHECK(read_group(*idle).values[0] == 0);
  CHECK(read_group(*idle).enabled == 1.2e9);
}

TEST_CASE("the fake's sysfs describes its PMUs, and can be overridden", "[fake]") {
  Machine machine = alder_lake();
  machine.files = {{"/proc/kallsyms", std::nullopt}, {"/proc/sys/kernel/hostname", "other\n"}};
  const FakeKernel kernel(machine);
  const std::string devices = "/sys/bus/event_source/devices/";
  CHECK(kernel.list_directory(devices) ==
        std::vector<std::string>{"cpu_atom", "cpu_core", "msr", "software"});
  CHECK(kernel.read_file(devices + "cpu_atom/cpus") == "2-3\n");
  CHECK(kernel.read_file(devices + "cpu_core/format/umask") == "config:8-15\n");
  CHECK(kernel.read_file("/proc/sys/kernel/hostname") == "other\n");
  CHECK(!kernel.read_file("/proc/kallsyms"));
}

TEST_CASE("commands on the fake end as they are told to", "[fake]") {
  CHECK(Bench(amd_zen(), {.exit_code = 3}).run().code == 3);
  CHECK(Bench(amd_zen(), {.exit_signal = SIGSEGV}).run().signal == SIGSEGV);
  CHECK_THROWS_AS(Bench(amd_zen(), {.launch = Program::Launch::kNotFound}).run(), LaunchError);

  Bench bench(amd_zen());
  const std::unique_ptr<SignalCatcher> catcher = bench.kernel.catch_signals();
  bench.kernel.schedule_signal(30 * kMillisecond, {SIGINT, true});
  CHECK(bench.run().signal == SIGINT);
  CHECK(bench.kernel.truth().time() == 30 * kMillisecond);
  CHECK(catcher->take().value().number == SIGINT);
  CHECK(!catcher->take());
}

TEST_CASE("a seed fixes what a program on the fake does", "[fake]") {
  const auto time_in_alpha = [](std::uint64_t seed) {
    const Turn alpha{.function = "alpha", .longest = 3 * kMillisecond};
    Bench bench(amd_zen(), {.threads = {{.turns = {alpha, {}}, .order = Thread::Order::kRandom}}},
                seed);
    bench.run();
    return bench.kernel.truth().time_percent("alpha");
  };
  CHECK(time_in_alpha(1) == time_in_alpha(1));
  CHECK(time_in_alpha(1) != time_in_alpha(2));
  CHECK(time_in_alpha(1) == Approx(66.7).margin(6));
}

}  // namespace
}  // namespace pmuprof::test::bench
