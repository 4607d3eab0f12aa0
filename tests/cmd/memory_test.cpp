// From `record --mem` to `report --mem` on each facility, against the fake kernel's known truth.
#include <algorithm>
#include <set>
#include <tuple>

#include "core/base/text.hpp"
#include "tests/fake/fake_kernel.hpp"
#include "tests/fake/memory_machines.hpp"
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

using MemoryFlags = std::vector<std::string>;

/// Two threads that share CPU 0, and one on a CPU that is an E-core where there are any.
Program memory_program(Nanos work = 60 * kMillisecond) {
  const Rates slow = {{"mem-loads", 40}, {"mem-stores", 2000}, {"instructions", 2000}};
  const auto thread = [&](const char* function, int cpu) {
    return Thread{.turns = {{.function = function, .rates = slow}}, .work = work, .cpu = Cpu{cpu}};
  };
  return {.threads = {thread("miss_cache", 0), thread("compute", 0), thread("alpha", 3)}};
}

Machine with_root(Machine machine, KernelModel kernel = linux_6_12()) {
  machine.privileged = true;
  machine.kernel = std::move(kernel);
  return machine;
}

class MemoryRun {
 public:
  MemoryRun(const Machine& machine, MemoryFlags flags, Program program = memory_program())
      : kernel_(machine, std::move(program)) {
    flags.insert(flags.begin(), {"record", "-o", path()});
    flags.insert(flags.end(), {"--", "simulated"});
    recorded_ = pmuprof_on(kernel_, flags);
  }

  [[nodiscard]] std::string path() const { return scratch_ / "perf.data"; }
  [[nodiscard]] const Outcome& recorded() const { return recorded_; }
  [[nodiscard]] const std::deque<Truth::Access>& truth() const { return kernel_.truth().accesses; }

  std::string print(MemoryFlags flags) {
    INFO(recorded_.err);
    REQUIRE(recorded_.code == 0);
    flags.insert(flags.begin(), {"report", "--mem", "-i", path()});
    const Outcome outcome = pmuprof_on(kernel_, flags);
    INFO(outcome.err);
    REQUIRE(outcome.code == 0);
    return outcome.out;
  }

  JsonValue report(const std::string& sort, MemoryFlags flags = {}) {
    flags.insert(flags.end(), {"--sort", sort, "--format", "json"});
    return parse_json(print(flags));
  }

  /// What was opened on the command, with this config.
  [[nodiscard]] std::vector<OpenAttempt> opened(std::uint64_t config) const {
    std::vector<OpenAttempt> found;
    for (const OpenAttempt& attempt : kernel_.open_log()) {
      if (attempt.error == 0 && attempt.scope.tid != kThisThread && attempt.attr.config == config) {
        found.push_back(attempt);
      }
    }
    REQUIRE_FALSE(found.empty());
    return found;
  }

 private:
  FakeKernel kernel_;
  ScratchDir scratch_;
  Outcome recorded_;
};

/// Samples and their summed latency, by thread, address and level.
using AccessSums = std::map<std::tuple<std::uint64_t, std::uint64_t, std::string>,
                            std::pair<std::uint64_t, std::uint64_t>>;

void check_report_is_the_truth(MemoryRun& run, std::uint64_t min_latency = 0) {
  AccessSums expected;
  for (const Truth::Access& access : run.truth()) {
    if (access.latency < min_latency) continue;
    auto& [samples, cycles] = expected[{raw(access.tid), raw(access.address), access.level}];
    ++samples;
    cycles += access.latency;
  }
  AccessSums found;
  const JsonValue report = run.report("tid,address,mem");
  for (const JsonValue& row : report["rows"].items()) {
    found[{row["tid"].integer(), parse_unsigned(row["address"].text()).value_or(0),
           row["mem"].text()}] = {row["samples"].integer(), row["weight"].integer()};
  }
  CHECK(expected.size() > 100);
  CHECK(found.size() == expected.size());
  CHECK((found == expected));
  CHECK_FALSE(report.warns("spe-threads"));
}

void check_perf_sees_the_truth(const MemoryRun& run) {
  std::multiset<std::array<std::uint64_t, 3>> expected;
  for (const Truth::Access& access : run.truth()) {
    expected.insert({raw(access.address), access.latency, raw(access.ip)});
  }
  const Outcome script =
      test::run({"perf", "script", "-i", run.path(), "--itrace=M", "-F", "addr,weight,ip"});
  INFO(script.err);
  std::multiset<std::array<std::uint64_t, 3>> found;
  for (const std::string_view line : split(script.out, '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    REQUIRE(words.size() == 3);
    found.insert({parse_unsigned(words[0], 16).value_or(0), parse_unsigned(words[1]).value_or(0),
                  parse_unsigned(words[2], 16).value_or(0)});
  }
  CHECK(found.size() == expected.size());
  CHECK((found == expected));
}

Machine each_memory_machine() {
  return GENERATE(nehalem_with_pebs(), skylake_with_pebs(), sapphire_rapids_with_pebs(),
                  alder_lake_with_pebs(), zen3_with_ibs(), zen5_with_ibs(), neoverse_with_spe(),
                  with_root(neoverse_with_spe()));
}

TEST_CASE("every facility reports each access with its thread, level and latency",
          "[memory][slow]") {
  const Machine machine = each_memory_machine();
  INFO(machine.cpu_description);
  MemoryRun run(machine, {"--mem"});
  check_report_is_the_truth(run);

  const JsonValue rows = run.report("symbol,data")["rows"];
  CHECK(rows[0]["symbol"].text() == "miss_cache");
  CHECK(rows[0]["data"].text() == "big_table");
  CHECK(rows[0]["p50"].integer() > 200);
  CHECK(rows[0]["tlbs"]["miss"].integer() == rows[0]["levels"]["RAM"].integer());
  CHECK(rows.find("data", "hot_counter")["symbol"].text() == "compute");
  CHECK(rows.find("data", "[anon 0x7f1000000000]")["symbol"].text() == "alpha");
}

TEST_CASE("perf decodes each facility's file to the same addresses and latencies", "[memory]") {
  SKIP_UNLESS(has_program("perf"), "perf is not installed");
  const Machine machine = each_memory_machine();
  INFO(machine.cpu_description);
  const MemoryRun run(machine, {"--mem"});
  REQUIRE(run.truth().size() > 100);
  check_perf_sees_the_truth(run);
}

TEST_CASE("PEBS gets each core's own events, precision and leader", "[memory]") {
  const MemoryRun nehalem(nehalem_with_pebs(), {"--mem"});
  CHECK(nehalem.opened(0x100b).front().attr.precise_ip == 2);
  CHECK(nehalem.opened(0x100b).front().attr.config1 == 30);

  MemoryRun hybrid(alder_lake_with_pebs(), {"--mem"});
  const OpenAttempt loads = hybrid.opened(0x1cd).front();
  CHECK(loads.attr.precise_ip == 2);
  // An E-core has one counter for level 3.
  CHECK(hybrid.opened(0x5d0).front().attr.precise_ip == 2);
  CHECK(hybrid.opened(0x6d0).front().attr.precise_ip == 3);
  CHECK(loads.leader == hybrid.opened(0x8203).front().id);
  CHECK(hybrid.opened(0x5d0).front().leader == EventId{});
  CHECK(hybrid.opened(0x6d0).front().scope.cpu == Cpu{2});
  CHECK(hybrid.report("op,data")["rows"].find("op", "store")["data"].text() == "[stack]");

  MemoryRun typed(sapphire_rapids_with_pebs(), {"-e", "cpu/mem-loads/P", "-d", "-W", "-c", "5000"});
  check_report_is_the_truth(typed);

  MemoryRun with_branches(with_branch_tracing(sapphire_rapids_with_pebs()), {"--mem", "-b"});
  check_report_is_the_truth(with_branches);
}

TEST_CASE("thresholds share a register: the lowest is programmed, and the rest filtered",
          "[memory]") {
  const std::string both = "cpu/mem-loads,ldlat=30/pp,cpu/mem-loads,ldlat=100/pp";
  const bool grouped = GENERATE(false, true);
  MemoryRun run(nehalem_with_pebs(),
                {"-e", grouped ? "{" + both + "}" : both, "-d", "-W", "-c", "2000"});
  CHECK_CONTAINS(run.recorded().err, "samples under 100 are discarded");
  CHECK_FALSE(run.report("mem").warns("multiplexed"));
  for (const OpenAttempt& attempt : run.opened(0x100b)) CHECK(attempt.attr.config1 == 30);

  const auto count = [&](std::size_t event, const char* min_latency) {
    const std::string name = run.report("mem")["events"][event]["name"].text();
    return run.report("mem", {"--weight", name, "--min-latency", min_latency})["summary"]["samples"]
        .integer();
  };
  CHECK(count(0, "1") > count(0, "100"));
  CHECK(count(1, "1") == count(1, "100"));
  CHECK(count(1, "1") > 500);
  CHECK(run.report("mem").warns("events-overlap"));
}

TEST_CASE("--min-latency keeps all that is as slow, and nothing else", "[memory][slow]") {
  const Machine machine =
      GENERATE(zen3_with_ibs(), zen5_with_ibs(), skylake_with_pebs(), neoverse_with_spe());
  const std::uint64_t least = GENERATE(50U, 300U);
  MemoryRun run(machine, {"--mem", "--min-latency", std::to_string(least), "-c", "32768"},
                memory_program(250 * kMillisecond));
  check_report_is_the_truth(run, least);
  CHECK(
      run.report("mem", {"--min-latency", std::to_string(least)})["summary"]["samples"].integer() ==
      run.report("mem")["accesses"].integer());
}

TEST_CASE("IBS follows its kernel's rules", "[memory]") {
  SECTION("Without swfilt it needs the right to watch the kernel") {
    Machine machine = zen3_with_ibs();
    machine.paranoid = 2;
    const MemoryRun run(machine, {"--mem"});
    CHECK(run.recorded().code == 125);
    CHECK_CONTAINS(run.recorded().err, "perf_event_paranoid");
  }
  SECTION("Without swfilt it cannot leave the kernel out") {
    const MemoryRun run(zen3_with_ibs(), {"-e", "ibs_op//u"});
    CHECK_CONTAINS(run.recorded().err, "cannot tell user code from the kernel");
  }
  SECTION("Old kernels watch whole CPUs, and leave the registers undecoded") {
    const Machine machine = with_root(zen3_with_ibs(), GENERATE(linux_5_10(), linux_6_1()));
    CHECK_CONTAINS(MemoryRun(machine, {"--mem"}).recorded().err, "Add -a");
    MemoryRun run(machine, {"--mem", "-a"});
    check_report_is_the_truth(run);
  }
  SECTION("Only loads and stores reach the file") {
    MemoryRun run(zen3_with_ibs(), {"--mem"});
    CHECK(run.report("op")["samples"].integer() == run.truth().size());
  }
}

TEST_CASE("SPE's buffers wrap, and serve whole CPUs", "[memory][slow]") {
  Machine machine = neoverse_with_spe();
  machine.locked_memory_limit = 0;
  machine.mlock_kb = 256;
  MemoryRun small(machine, {"--mem", "-c", "16384"});
  check_report_is_the_truth(small);

  MemoryRun wide(with_root(neoverse_with_spe()), {"--mem", "-a"});
  check_report_is_the_truth(wide);
  CHECK(MemoryRun(neoverse_with_spe(), {"--mem", "-F", "1000"}).recorded().code == 2);
}

TEST_CASE("a running process gets its data maps", "[memory]") {
  FakeKernel kernel(GENERATE(skylake_with_pebs(), neoverse_with_spe()));
  const Pid pid = kernel.run_in_background(memory_program());
  const ScratchDir scratch;
  const std::string path = scratch / "perf.data";
  REQUIRE(
      pmuprof_on(kernel, {"record", "--mem", "-o", path, "-p", std::to_string(raw(pid))}).code ==
      0);
  const JsonValue report = report_json(path, {"--mem", "--sort", "op,data"});
  CHECK(report["accesses"].integer() == kernel.truth().accesses.size());
  CHECK(report["rows"].find("op", "store")["data"].text() == "[stack]");
}

TEST_CASE("without a facility, --mem says why and offers page faults", "[memory]") {
  const MemoryRun run(GENERATE(vm_without_pmu(), skylake_server(), arm_neoverse()), {"--mem"});
  CHECK(run.recorded().code == 125);
  CHECK_CONTAINS(run.recorded().err, "cannot sample memory latency: ");
  CHECK_CONTAINS(run.recorded().err, "record -e page-faults -c 1 -d -- simulated");
}

TEST_CASE("doctor names the facility that --mem will use", "[memory][doctor]") {
  using Case = std::pair<Machine, std::string>;
  const auto [machine, name] =
      GENERATE(Case{nehalem_with_pebs(), "PEBS"}, Case{skylake_with_pebs(), "PEBS"},
               Case{sapphire_rapids_with_pebs(), "PEBS"}, Case{alder_lake_with_pebs(), "PEBS"},
               Case{zen3_with_ibs(), "IBS"}, Case{zen5_with_ibs(), "IBS, in user code"},
               Case{with_root(zen3_with_ibs(), linux_6_1()), "whole CPUs"},
               Case{neoverse_with_spe(), "SPE"});
  FakeKernel kernel(machine);
  const JsonValue finding =
      parse_json(pmuprof_on(kernel, {"doctor", "--format", "json"}).out)["capabilities"].find(
          "name", "memory-sampling");
  CHECK(finding["status"].text() != "missing");
  CHECK_CONTAINS(finding["detail"].text(), name);
}

TEST_CASE("precise sampling takes the level that is asked for, or the best", "[memory]") {
  const auto level_of = [](const Machine& machine, const std::string& modifier) -> unsigned {
    return MemoryRun(machine, {"-e", "instructions:" + modifier})
        .opened(PERF_COUNT_HW_INSTRUCTIONS)
        .back()
        .attr.precise_ip;
  };
  CHECK(level_of(skylake_with_pebs(), "p") == 1);
  CHECK(level_of(skylake_with_pebs(), "pp") == 2);
  CHECK(level_of(skylake_with_pebs(), "ppp") == 3);
  CHECK(level_of(skylake_with_pebs(), "P") == 3);
  CHECK(level_of(nehalem_with_pebs(), "P") == 2);
  CHECK_CONTAINS(MemoryRun(nehalem_with_pebs(), {"-e", "cycles:ppp"}).recorded().err, "Use :pp,");
  CHECK_CONTAINS(MemoryRun(arm_neoverse(), {"-e", "cycles:P"}).recorded().err, "cannot be precise");
}

TEST_CASE("the text and CSV of --mem show every view", "[memory]") {
  MemoryRun run(skylake_with_pebs(), {"--mem"});
  const std::string text = run.print({});
  for (const char* part : {"Levels", "Cache lines", "miss_cache+0x", "big_table (1", "TLB ", "█"}) {
    CHECK_CONTAINS(text, part);
  }
  const std::string csv = run.print({"--format", "csv", "--sort", "mem,symbol", "-S", "alpha"});
  CHECK(
      csv.starts_with("mem,symbol,samples,weight,percent,error,timed,mean,p50,p99,max\nL3,alpha,"));
  CHECK(csv.find("miss_cache") == std::string::npos);
}

}  // namespace
}  // namespace pmuprof::test
