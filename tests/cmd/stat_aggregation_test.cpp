// --per-core and its kin, on a simulated machine with several sockets.
#include <fmt/core.h>

#include "core/base/text.hpp"
#include "tests/fake/fake_kernel.hpp"
#include "tests/support/host.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

/// Two sockets of two dies of two cores. CPUs N and N+8 are the threads of one core.
Machine two_sockets() {
  Machine machine = skylake_server();
  machine.cpu_count = 16;
  machine.privileged = true;
  for (int cpu = 0; cpu < machine.cpu_count; ++cpu) {
    const int core = cpu % 8;
    const auto set = [&](const std::string& name, const auto& value) {
      machine.files[fmt::format("/sys/devices/system/cpu/cpu{}/{}", cpu, name)] =
          fmt::format("{}\n", value);
    };
    set("topology/physical_package_id", core / 4);
    set("topology/die_id", core / 2 % 2);
    set("topology/cluster_id", core / 2);
    set("topology/core_id", core % 4);
    set("cache/index0/level", 2);
    set("cache/index0/shared_cpu_list", fmt::format("{},{}", core, core + 8));
    set("cache/index1/level", 3);
    const int first = core / 2 * 2;
    set("cache/index1/shared_cpu_list",
        fmt::format("{}-{},{}-{}", first, first + 1, first + 8, first + 9));
  }
  machine.files["/sys/devices/system/node/node0/cpulist"] = "0-3,8-11\n";
  machine.files["/sys/devices/system/node/node1/cpulist"] = "4-7,12-15\n";
  return machine;
}

/// The work is on both threads of the last core, and a tenth as much on the first CPU.
Outcome aggregated(std::vector<std::string> words) {
  FakeKernel kernel(two_sockets(), {.threads = {Thread{.work = 10 * kMillisecond, .cpu = Cpu{7}},
                                                Thread{.work = 10 * kMillisecond, .cpu = Cpu{15}},
                                                Thread{.work = 2 * kMillisecond, .cpu = Cpu{0}}}});
  words.insert(words.begin(), {"stat", "-o", "-", "-e", "instructions:u"});
  words.emplace_back("simulated");
  return pmuprof_on(kernel, words);
}

}  // namespace

TEST_CASE("CPUs are summed under perf's labels", "[statgate]") {
  struct Case {
    std::string flag;
    std::string key;
    std::string last;
    std::size_t groups;
  };
  for (const Case& way : std::vector<Case>{{"--per-core", "core", "S1-D1-C3", 8},
                                           {"--per-socket", "socket", "S1", 2},
                                           {"--per-die", "die", "S1-D1", 4},
                                           {"--per-node", "node", "N1", 2},
                                           {"--per-cluster", "cluster", "S1-D1-CLS3", 4},
                                           {"--per-cache", "cache", "S1-D1-L3-ID6", 4},
                                           {"--per-cache=L2", "cache", "S1-D1-L2-ID7", 8}}) {
    INFO(way.flag);
    const JsonValue json = parse_json(aggregated({"-a", way.flag, "--format=json"}).out);
    REQUIRE(json["aggregates"].size() == way.groups);
    const JsonValue last = json["aggregates"][way.groups - 1];
    CHECK(last[way.key].text() == way.last);
    const std::uint64_t count = last["events"][0]["value"].integer();
    CHECK(static_cast<double>(count) ==
          Approx(json["events"][0]["value"].number() * 20 / 22).epsilon(0.001));
    const std::size_t cpus = 16 / way.groups;
    CHECK_CONTAINS(aggregated({"-a", way.flag, "-x,"}).out,
                   fmt::format("\n{},{},{},,instructions:u,", way.last, cpus, count));
    CHECK_CONTAINS(aggregated({"-a", way.flag, "-j"}).out,
                   fmt::format(R"({{"{}" : "{}", "aggregate-number" : {}, "counter-value" : "{}.)",
                               way.key, way.last, cpus, count));
    CHECK_CONTAINS(aggregated({"-a", way.flag}).out, fmt::format("{}  {} ", way.last, cpus));
  }
}

TEST_CASE("aggregates go with intervals, repeats and a command", "[statgate]") {
  const std::string lines =
      aggregated({"-a", "--per-socket", "-I", "4", "-x,", "-e", "cycles"}).out;
  std::string order;
  for (const std::string_view line : split(lines, '\n')) {
    if (!line.starts_with('#'))
      order += fmt::format("{}/{} ", split(line, ',')[1], split(line, ',')[2]);
  }
  CHECK(order.starts_with("S0/8 S0/8 S1/8 S1/8 S0/8 "));
  const JsonValue repeated =
      parse_json(aggregated({"--per-socket", "-r", "3", "--format=json"}).out);
  const JsonValue sums = repeated["aggregates"];
  CHECK(sums[1]["events"][0]["value"].number() ==
        Approx(10 * sums[0]["events"][0]["value"].number()).epsilon(0.01));
}

TEST_CASE("an aggregation that makes no sense is refused", "[statgate]") {
  CHECK(aggregated({"--per-core", "--per-socket"}).code == 2);
  CHECK(aggregated({"--per-core", "-A"}).code == 2);
  CHECK(aggregated({"--per-cache=big"}).code == 2);
  CHECK_CONTAINS(aggregated({"--per-cache=L4"}).err, "no such cache");
}

}  // namespace pmuprof::test
