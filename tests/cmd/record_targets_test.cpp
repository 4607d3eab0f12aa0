// Targets, limits and faults that a test may not bring about on the host, on the fake kernel.
#include "tests/fake/fake_kernel.hpp"
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

struct Recorded {
  std::string messages;
  JsonValue report;
};

Recorded record_and_report(FakeKernel& kernel, const std::vector<std::string>& words,
                           const std::string& sort = "symbol") {
  const ScratchDir scratch;
  const std::string path = scratch / "perf.data";
  std::vector<std::string> arguments{"record", "--seed", "1", "-o", path};
  arguments.insert(arguments.end(), words.begin(), words.end());
  const Outcome recording = pmuprof_on(kernel, arguments);
  INFO(recording.err);
  REQUIRE(recording.code == 0);
  CHECK(kernel.open_descriptors() == 0);
  const Outcome report =
      pmuprof_on(kernel, {"report", "-i", path, "--sort", sort, "--format", "json"});
  REQUIRE(report.code == 0);
  return {recording.err, parse_json(report.out)};
}

Machine server_with(const KernelModel& kernel) {
  Machine machine = skylake_server();
  machine.kernel = kernel;
  return machine;
}

Thread endless_in(const std::string& function) {
  return {.turns = {{.function = function}}, .work = kForever};
}

/// Threads that start 1 ms apart and are all alive at once.
Program crowd_of(std::size_t threads) {
  Program program{.threads = {}};
  for (std::size_t i = 0; i < threads; ++i) {
    program.threads.push_back({.work = 4 * kMillisecond,
                               .start = i * kMillisecond,
                               .sleep_every = kMillisecond,
                               .sleep_for = 200 * kMillisecond});
  }
  return program;
}

std::size_t sampled_rows(const JsonValue& report) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < report["rows"].size(); ++i) {
    if (report["rows"][i]["samples"].number() > 0) ++count;
  }
  return count;
}

}  // namespace

TEST_CASE("2,000 short threads are sampled without descriptors piling up",
          "[record-targets][slow]") {
  Program program{.threads = {{.work = kMillisecond}}};
  program.threads[0].sleep_every = 500 * kMicrosecond;
  program.threads[0].sleep_for = 1100 * kMillisecond;
  for (Nanos i = 1; i <= 2000; ++i) {
    program.threads.push_back({.work = 600 * kMicrosecond, .start = i * 500 * kMicrosecond});
  }
  FakeKernel kernel(server_with(GENERATE(linux_6_1(), linux_6_12())), program);
  const Recorded recorded = record_and_report(kernel, {"simulated"}, "tid");
  CHECK(kernel.peak_descriptors() < 80);
  CHECK(sampled_rows(recorded.report) > 1900);
  CHECK(recorded.report["lost"].number() == 0);
}

TEST_CASE("the first threads leave locked memory for the later ones", "[record-targets]") {
  const auto [limit, threads, pages] =
      GENERATE(std::tuple{8U << 20U, 200U, ""}, std::tuple{8U << 20U, 100U, "1024"},
               std::tuple{64U << 10U, 60U, ""});
  CAPTURE(limit, threads, pages);
  Machine machine = server_with(linux_6_1());
  machine.locked_memory_limit = limit;
  machine.descriptor_limit = 65536;
  FakeKernel kernel(machine, crowd_of(threads));
  std::vector<std::string> words{"simulated"};
  if (*pages != '\0') words.insert(words.begin(), {"-m", pages});
  const Recorded recorded = record_and_report(kernel, words, "tid");
  INFO(recorded.messages);
  CHECK(sampled_rows(recorded.report) == threads);
  CHECK(contains(recorded.messages, "ulimit -l") == (*pages != '\0'));
}

TEST_CASE("threads that cannot be followed are counted, with the limit", "[record-targets]") {
  Machine machine = server_with(linux_6_1());
  std::string limit;
  SECTION("descriptors") {
    machine.descriptor_limit = 100;
    limit = "ulimit -n";
  }
  SECTION("locked memory") {
    machine.locked_memory_limit = 0;
    machine.mlock_kb = 132;
    limit = "ulimit -l";
  }
  FakeKernel kernel(machine, crowd_of(100));
  const Recorded recorded = record_and_report(kernel, {"--weight=cycles", "simulated"}, "tid");
  const std::size_t missed = 100 - sampled_rows(recorded.report);
  CHECK_CONTAINS(recorded.messages, std::to_string(missed) + " threads could not be sampled");
  CHECK_CONTAINS(recorded.messages, limit);
}

TEST_CASE("attaching covers the threads that start later", "[record-targets]") {
  FakeKernel kernel(server_with(GENERATE(linux_6_1(), linux_6_12())));
  Thread later{.turns = {{.function = "mispredict"}}, .work = 200 * kMillisecond};
  later.start = 100 * kMillisecond;
  const Thread first{.turns = {{.function = "miss_cache"}}, .work = 400 * kMillisecond};
  const Pid pid = kernel.run_in_background({.threads = {first, first, later}});
  const Recorded recorded = record_and_report(kernel, {"-p", std::to_string(raw(pid))});
  CHECK(symbol_sum(recorded.report, "miss_cache", "samples") == Approx(3200).epsilon(0.03));
  CHECK(symbol_sum(recorded.report, "mispredict", "samples") == Approx(800).epsilon(0.03));
}

TEST_CASE("-a sees every process, and -G only those of the cgroup", "[record-targets]") {
  Machine machine = server_with(GENERATE(linux_6_1(), linux_6_12()));
  machine.privileged = true;
  FakeKernel kernel(machine, {.threads = {{.work = 300 * kMillisecond}}});
  kernel.run_in_background({.threads = {endless_in("miss_cache")}, .cgroup = "/web"});
  kernel.run_in_background({.threads = {endless_in("mispredict")}, .cgroup = "/db"});
  const JsonValue all = record_and_report(kernel, {"-a", "simulated"}).report;
  CHECK(symbol_sum(all, "miss_cache", "samples") == Approx(1200).epsilon(0.05));
  CHECK(symbol_sum(all, "mispredict", "samples") == Approx(1200).epsilon(0.05));
  const JsonValue web = record_and_report(kernel, {"-G", "web", "simulated"}).report;
  CHECK(symbol_sum(web, "miss_cache", "samples") == Approx(1200).epsilon(0.05));
  CHECK(symbol_sum(web, "mispredict", "samples") == 0);
}

TEST_CASE("samples and losses add up when the recorder stalls", "[record-targets]") {
  const Machine machine = server_with(GENERATE(linux_6_1(), linux_6_12()));
  FakeKernel undisturbed(machine);
  const double all = record_and_report(undisturbed, {"simulated"}).report["samples"].number();
  FakeKernel kernel(machine);
  kernel.stall_reader(200 * kMillisecond, GENERATE(300 * kMillisecond, 2 * kSecond));
  const Recorded recorded = record_and_report(kernel, {"-m", "4", "simulated"});
  const double lost = recorded.report["lost"].number();
  CHECK(lost > 1000);
  CHECK(recorded.report["samples"].number() + lost == Approx(all).margin(10));
  CHECK_CONTAINS(recorded.messages, "larger rings (-m");
}

TEST_CASE("a loss is not blamed on -m when locked memory is the limit", "[record-targets]") {
  Machine machine = server_with(GENERATE(linux_6_1(), linux_6_12()));
  machine.locked_memory_limit = 0;
  machine.mlock_kb = 132;
  FakeKernel kernel(machine);
  kernel.stall_reader(200 * kMillisecond, 600 * kMillisecond);
  CHECK_CONTAINS(record_and_report(kernel, {"simulated"}).messages, "larger rings (ulimit -l)");
}

TEST_CASE("throttling is reported", "[record-targets]") {
  Machine machine = server_with(GENERATE(linux_6_1(), linux_6_16()));
  machine.max_sample_rate = 1000;
  FakeKernel kernel(machine);
  const Recorded recorded = record_and_report(kernel, {"-c", "100000", "simulated"});
  CHECK_CONTAINS(recorded.messages, "paused sampling");
  CHECK_CONTAINS(recorded.report["warnings"].dump(), "throttled");
}

// The files in tests/data are never made again: each stands for what one release wrote. This one is
// `record -F 1000 -g` of cache_and_branch_program(5 ms, 10 ms, 2 threads) on skylake_server().
TEST_CASE("a recording by pmuprof 0.1.0 still opens whole", "[old-recordings]") {
  const JsonValue report = report_json(source_path("tests/data/timer-led-0.1.0.data"));
  CHECK(report["complete"].boolean());
  CHECK(report["samples"].number() == 18);
  CHECK(report["lost"].number() == 0);
  CHECK(report["coverage"]["cpu_time_ns"].number() == 20 * kMillisecond);
  CHECK_CONTAINS(report["warnings"].dump(), "user-only");
  REQUIRE(report["events"].size() == 6);
  const JsonValue misses = report["events"][3];
  CHECK_CONTAINS(misses["name"].dump(), "cache-misses:u");
  CHECK(misses["total"].number() == 199796);
  CHECK(misses["counted"].number() == 200000);
}

// These two are from a real kernel. Each command is in its file's header.
TEST_CASE("stacks and sampled events by pmuprof 0.1.0 keep their totals", "[old-recordings]") {
  const std::string stacks = source_path("tests/data/stacks-0.1.0.data");
  const JsonValue read = report_json(stacks, {"--weight=page-faults"});
  CHECK(read["weight_total"].integer() == 2470);
  CHECK(read["events"][0]["total"].integer() == 18785715);
  CHECK(read["events"][1]["evidence"].text() == "timer");
  CHECK(symbol_sum(read, "load_data", "weight") == 1691);
  CHECK_CONTAINS(pmuprof({"report", "-i", stacks, "--format=folded"}).out,
                 ";main;work;load_data 8100467\n");

  const JsonValue sampled = report_json(source_path("tests/data/sampled-0.1.0.data"));
  CHECK(sampled["weight_total"].integer() == 187);
  CHECK(sampled["events"][0]["evidence"].text() == "overflow");
  CHECK(symbol_sum(sampled, "touch", "weight") == 140);
}

}  // namespace pmuprof::test
