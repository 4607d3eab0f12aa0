// `doctor` and `list`, through their command lines.
#include "tests/fake/fake_kernel.hpp"
#include "tests/support/host.hpp"
#include "tests/support/json.hpp"
#include "tests/support/run.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

JsonValue json_on(const Machine& machine, std::vector<std::string> arguments) {
  FakeKernel kernel(machine);
  arguments.insert(arguments.end(), {"--format", "json"});
  const Outcome outcome = pmuprof_on(kernel, arguments);
  REQUIRE(outcome.code == 0);
  CHECK(kernel.open_descriptors() == 0);
  return parse_json(outcome.out);
}

JsonValue finding_on(const Machine& machine, std::string_view name) {
  return json_on(machine, {"doctor"})["capabilities"].find("name", name);
}

std::string status_on(const Machine& machine, std::string_view name) {
  return finding_on(machine, name)["status"].text();
}

TEST_CASE("doctor counts the counters that really run", "[doctor]") {
  CHECK(finding_on(skylake_server(), "counters")["amount"].integer() == 6);
  CHECK(finding_on(arm_neoverse(), "counters")["amount"].integer() == 7);
  CHECK_CONTAINS(finding_on(alder_lake(), "counters")["detail"].text(),
                 "10 events on cpu_core and 8 events on cpu_atom");
  CHECK(status_on(vm_without_pmu(), "counters") == "missing");

  Machine machine = amd_zen();
  CHECK(finding_on(machine, "counters")["amount"].integer() == 6);
  machine.nmi_watchdog = true;
  const JsonValue counters = finding_on(machine, "counters");
  CHECK(counters["amount"].integer() == 5);
  CHECK_CONTAINS(counters["cure"].text(), "kernel.nmi_watchdog=0");
}

TEST_CASE("doctor finds BTS and LBR only where they open", "[doctor]") {
  for (const Machine& machine : {skylake_server(), amd_zen(), arm_neoverse(), vm_without_pmu()}) {
    INFO(machine.cpu_description);
    CHECK(status_on(machine, "branch-trace") == "missing");
    CHECK(status_on(machine, "branch-stacks") == "missing");
  }
  Machine machine = with_branch_tracing(skylake_server());
  CHECK(status_on(machine, "branch-trace") == "available");
  CHECK(finding_on(machine, "branch-stacks")["amount"].integer() == 32);

  machine.pmu("cpu").every_branch = PmuModel::EveryBranch::kRefused;
  CHECK_CONTAINS(finding_on(machine, "branch-trace")["cure"].text(), "perf_event_paranoid=1");
  machine.paranoid = 1;
  CHECK_CONTAINS(finding_on(machine, "branch-trace")["detail"].text(), "through intel_bts");
}

TEST_CASE("doctor finds features by trial", "[doctor]") {
  Machine machine = amd_zen();
  for (const char* name : {"timer", "interrupts", "inherited-reads", "locked-memory"}) {
    INFO(name);
    CHECK(status_on(machine, name) == "available");
  }
  // AMD accepts a period of 1 on branches, which is no trace.
  CHECK(status_on(machine, "branch-trace") == "missing");

  machine.pmu("cpu").can_interrupt = false;
  machine.kernel.inherits_sample_read = false;
  machine.mlock_kb = 68;
  machine.locked_memory_limit = 0;
  CHECK(status_on(machine, "interrupts") == "missing");
  CHECK(status_on(machine, "inherited-reads") == "limited");
  CHECK(finding_on(machine, "locked-memory")["amount"].integer() == 65536);
}

TEST_CASE("doctor gives the cure for each missing permission", "[doctor]") {
  Machine machine = skylake_server();
  CHECK_CONTAINS(finding_on(machine, "kernel-code")["cure"].text(), "paranoid=1");
  CHECK_CONTAINS(finding_on(machine, "whole-cpus")["cure"].text(), "paranoid=0");
  CHECK(status_on(machine, "kernel-symbols") == "missing");
  machine.privileged = true;
  CHECK(status_on(machine, "whole-cpus") == "available");
  CHECK(status_on(machine, "kernel-symbols") == "available");

  machine.seccomp = true;
  CHECK(status_on(machine, "counters") == "unknown");
  FakeKernel kernel(machine);
  CHECK_CONTAINS(pmuprof_on(kernel, {"doctor"}).out, "--cap-add PERFMON");
  CHECK(pmuprof_on(kernel, {"list"}).code == 1);
}

TEST_CASE("list shows only what opens", "[list]") {
  const JsonValue listing = json_on(skylake_server(), {"list"});
  const JsonValue cycles = listing["events"].find("name", "cycles");
  CHECK(cycles["aliases"][0].text() == "cpu-cycles");
  CHECK((cycles["can_sample"].boolean() && cycles["user_only"].boolean()));
  CHECK(listing.warns("user-only"));
  for (const char* name : {"stalled-cycles-backend", "context-switches", "msr/tsc/"}) {
    INFO(name);
    CHECK(listing["events"].where("name", name).empty());
  }

  Machine machine = vm_without_pmu();
  machine.privileged = true;
  const JsonValue bare = json_on(machine, {"list"});
  CHECK(bare["events"].where("kind", "hardware").empty());
  CHECK_CONTAINS(bare["kinds"].find("kind", "hardware")["cause"].text(), "no hardware counters");
  CHECK_FALSE(bare["events"].find("name", "msr/tsc/")["can_sample"].boolean());
}

TEST_CASE("list filters by kind, part of a name and pattern", "[list]") {
  const JsonValue software = json_on(alder_lake(), {"list", "sw"})["events"];
  CHECK(software.where("kind", "software").size() == software.size());
  CHECK(json_on(alder_lake(), {"list", "Task"})["events"][0]["name"].text() == "task-clock");
  const JsonValue exact = json_on(alder_lake(), {"list", "cycl?s"})["events"];
  REQUIRE(exact.size() == 1);
  CHECK(exact[0]["pmus"].size() == 2);
  CHECK(json_on(alder_lake(), {"list", "nonesuch"}).warns("no-match"));
}

TEST_CASE("doctor and list agree about the real kernel", "[doctor][list]") {
  SKIP_WITHOUT_PROFILING();
  const JsonValue found = parse_json(pmuprof({"doctor", "--format", "json"}).out)["capabilities"];
  CHECK(found.find("name", "user-code")["status"].text() == "available");
  CHECK((found.find("name", "kernel-code")["status"].text() != "missing") ==
        host_allows_kernel_profiling());
  CHECK(found.find("name", "timer")["status"].text() != "missing");
  const JsonValue events = parse_json(pmuprof({"list", "--format", "json"}).out)["events"];
  CHECK(events.find("name", "page-faults")["user_only"].boolean() ==
        (found.find("name", "kernel-code")["status"].text() == "missing"));
}

}  // namespace
}  // namespace pmuprof::test
