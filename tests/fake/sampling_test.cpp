#include <map>
#include <set>

#include "core/base/error.hpp"
#include "tests/fake/image.hpp"
#include "tests/fake/test_bench.hpp"
#include "tests/support/paths.hpp"

namespace pmuprof::test::bench {
namespace {

bool lies_in(std::uint64_t address, const std::string& function) {
  static const Image kImage = load_image(workload("simulated"));
  const CodeRange code = kImage.functions.at(function);
  return address - raw(code.start) < code.size;
}

TEST_CASE("a timer on the fake reads its group at each tick, through a ring that wraps", "[fake]") {
  Bench bench(skylake_server(), cache_and_branch_program(20 * kMillisecond, 3 * kSecond));
  perf_event_attr attr = timer(250 * kMicrosecond);
  attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
  const Handle leader = bench.open(attr);
  const Handle misses = bench.open(hardware(PERF_COUNT_HW_CACHE_MISSES), leader.get());
  Tap tap(*leader, 4);
  bench.run_into(tap);

  const std::vector<Sample> samples = tap.samples(attr);
  REQUIRE(samples.size() == 12'000);
  std::uint64_t previous = 0;
  std::uint64_t in_function = 0;
  for (const Sample& sample : samples) {
    const std::uint64_t delta =
        sample.read[1].value - std::exchange(previous, sample.read[1].value);
    if (lies_in(raw(sample.ip), "miss_cache")) in_function += delta;
  }
  CHECK(static_cast<double>(in_function) ==
        Approx(bench.kernel.truth().count("cache-misses", {.function = "miss_cache"})));
  CHECK(samples.back().read[0].value == 3 * kSecond);
  CHECK(samples.back().read[1].id == misses->id());
  REQUIRE(samples[0].callchain.size() == 3);
  CHECK(lies_in(samples[0].callchain[2], "main"));
}

TEST_CASE("inherited copies on the fake count from zero and tell of their threads", "[fake]") {
  const Thread first{.work = 20 * kMillisecond, .cpu = Cpu{0}};
  const Thread second{
      .work = 10 * kMillisecond, .start = kMillisecond, .cpu = Cpu{0}, .name = "two"};
  const Thread process{
      .work = 40 * kMillisecond, .cpu = Cpu{0}, .origin = Thread::Origin::kForkAndExec};
  Bench bench(skylake_server(), {.threads = {first, second, process}});
  perf_event_attr attr = timer(kMillisecond);
  attr.inherit = attr.comm = attr.mmap = attr.mmap2 = attr.build_id = attr.context_switch = 1;
  CHECK_THROWS_AS(bench.open(attr)->map_ring(1), Error);
  const Handle event = must_open(bench.kernel, attr, bench.scope(Cpu{0}));
  Tap tap(*event, 16);
  bench.run_into(tap);

  std::map<Tid, std::uint64_t> last_values;
  std::set<EventId> streams;
  for (const Sample& sample : tap.samples(attr)) {
    CHECK(sample.id == event->id());
    CHECK(sample.read[0].value == (last_values[sample.tid] += kMillisecond));
    streams.insert(sample.stream_id);
  }
  CHECK(streams.size() == 3);
  CHECK(read_group(*event).values[0] == 70e6);
  CHECK(tap.records(PERF_RECORD_FORK).size() == 2);
  CHECK(tap.records(PERF_RECORD_EXIT).size() == 3);
  CHECK(tap.records(PERF_RECORD_SWITCH).size() > 10);
  CHECK(parse_comm(tap.records(PERF_RECORD_COMM).back()).value().name == "two");
  REQUIRE(tap.records(PERF_RECORD_MMAP2).size() == 2);
  const MmapRecord map = parse_mmap(tap.records(PERF_RECORD_MMAP2)[0]).value();
  CHECK(map.path == workload("simulated"));
  CHECK(!map.build_id.empty());
}

TEST_CASE("the fake drops ticks in the kernel while the clock runs on", "[fake]") {
  Bench bench(skylake_server(),
              {.threads = {{.turns = {{.length = 10 * kMillisecond, .kernel_share = 0.3}}}}});
  const perf_event_attr attr = timer(kMillisecond);
  const Handle leader = bench.open(attr);
  const Handle cycles = bench.open(hardware(PERF_COUNT_HW_CPU_CYCLES), leader.get());
  Tap tap(*leader, 8);
  bench.run_into(tap);
  CHECK(tap.samples(attr).size() == 700);
  CHECK(read_group(*leader).values[0] == 1e9);
  CHECK(read_group(*leader).values[1] == Approx(2.1e9));
  CHECK(bench.child->poll_exit().value().system_time == 300 * kMillisecond);
}

TEST_CASE("several timers in a group on the fake each read it, at a cost", "[fake]") {
  Machine machine = skylake_server();
  machine.sample_cost = {.dead_time = 5 * kMicrosecond, .hardware_count = 100};
  Bench bench(machine);
  const perf_event_attr attr = timer(625'700);
  const Handle leader = bench.open(attr);
  const Handle other = bench.open(timer(934'800), leader.get());
  const Handle cycles = bench.open(hardware(PERF_COUNT_HW_CPU_CYCLES), leader.get());
  CHECK_THROWS_AS(other->redirect_to(*leader), Error);
  Tap tap(*leader, 8);
  other->redirect_to(*leader);
  bench.run_into(tap);

  const std::vector<Sample> samples = tap.samples(attr);
  const auto count = static_cast<double>(samples.size());
  const GroupReading total = read_group(*leader);
  CHECK(count == Approx((total.running / 625'700) + (total.running / 934'800)).margin(2));
  CHECK(total.values[0] == 1e9 + (count * 5000));
  CHECK(total.values[2] == Approx(3e9 + (count * 100)).margin(2));
  CHECK(samples[1].id == other->id());
  CHECK(samples[1].read[2].value == Approx((3 * (934'800 - 5000)) + 100).margin(1));
}

TEST_CASE("counters on the fake sample by period and by frequency", "[fake]") {
  Bench bench(skylake_server());
  const bool by_frequency = GENERATE(false, true);
  perf_event_attr attr = hardware(PERF_COUNT_HW_CPU_CYCLES, by_frequency ? 1000 : 3'000'000);
  attr.freq = by_frequency;
  const Handle cycles = bench.open(attr);
  Tap tap(*cycles, 16);
  bench.run_into(tap);
  const std::vector<Sample> samples = tap.samples(attr);
  double periods = 0;
  for (const Sample& sample : samples) periods += static_cast<double>(sample.period);
  CHECK(samples.size() == Approx(1000).epsilon(0.05));
  CHECK(periods == Approx(3e9).epsilon(0.002));
}

TEST_CASE("page faults on the fake are all sampled if samples carry a period", "[fake]") {
  Bench bench(vm_without_pmu(), {.rates = {{"page-faults", 0.001}}});
  const bool with_period = GENERATE(false, true);
  perf_event_attr attr = software(PERF_COUNT_SW_PAGE_FAULTS, 100);
  if (!with_period) attr.sample_type &= ~std::uint64_t{PERF_SAMPLE_PERIOD};
  const Handle faults = bench.open(attr);
  Tap tap(*faults, 16);
  bench.run_into(tap);
  CHECK(tap.samples(attr).size() == (with_period ? 1000 : 10));
}

TEST_CASE("the fake throttles within a tick", "[fake]") {
  Machine machine = skylake_server();
  machine.max_sample_rate = 2500;
  machine.kernel = GENERATE(linux_6_12(), linux_6_16());
  Bench bench(machine, {.threads = {{.work = 399 * kMillisecond}}});
  const perf_event_attr attr = timer(99 * kMicrosecond);
  const Handle leader = bench.open(attr);
  const Handle cycles = bench.open(hardware(PERF_COUNT_HW_CPU_CYCLES), leader.get());
  Tap tap(*leader, 16);
  bench.run_into(tap);
  CHECK(tap.samples(attr).size() == 1000);
  CHECK(tap.records(PERF_RECORD_THROTTLE).size() == 100);
  CHECK(tap.records(PERF_RECORD_UNTHROTTLE).size() == 99);
  const GroupReading total = read_group(*leader);
  CHECK(total.running == 399e6);
  CHECK(total.values[0] == 99e6);
  CHECK(total.values[1] == Approx(3 * (machine.kernel.throttles_whole_group ? 99e6 : 399e6)));
}

TEST_CASE("the fake counts every loss, but reports none after the last record", "[fake]") {
  Bench bench(skylake_server());
  const perf_event_attr attr = timer(kMillisecond);
  const Handle event = bench.open(attr);
  Tap tap(*event, 1);
  bench.kernel.stall_reader(100 * kMillisecond, 200 * kMillisecond);
  bench.kernel.stall_reader(800 * kMillisecond, kSecond);
  bench.run_into(tap);
  const std::uint64_t lost = read_group(*event).lost;
  CHECK(tap.samples(attr).size() + lost == 1000);
  REQUIRE(tap.records(PERF_RECORD_LOST).size() == 1);
  const std::uint64_t reported = parse_lost(tap.records(PERF_RECORD_LOST)[0]).value().count;
  CHECK(reported > 100);
  CHECK(lost - reported > 100);
}

TEST_CASE("the fake wakes its reader at the mark, and limits locked memory", "[fake]") {
  Machine machine = skylake_server();
  machine.locked_memory_limit = 0;
  Bench bench(machine);
  perf_event_attr attr = timer(kMillisecond);
  attr.wakeup_events = 5;
  const Handle event = bench.open(attr);
  WaitEntry entry{event.get()};
  bench.kernel.wait({&entry, 1}, 0);
  CHECK(entry.hung_up);  // It has no ring yet.

  CHECK(event->map_ring(1024).empty());
  const Tap tap(*event, 512);
  bench.child->start();
  const Nanos start = bench.kernel.now();
  bench.kernel.wait({&entry, 1}, kSecond);
  CHECK(!entry.hung_up);
  CHECK(bench.kernel.now() - start == (5 * kMillisecond) + machine.wake_latency);
}

}  // namespace
}  // namespace pmuprof::test::bench
