#include "core/probe/refusal.hpp"

#include <cerrno>

#include "core/event/catalog.hpp"
#include "tests/fake/fake_kernel.hpp"
#include "tests/support/host.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

/// Opens the events of `list` as typed, and explains the first refusal.
std::string first_refusal(Kernel& kernel, std::string_view list,
                          const EventScope& scope = {.tid = kThisThread}) {
  std::vector<OpenResult> held;
  for (const EventGroup& group : EventCatalog(kernel).parse(list)) {
    EventHandle* leader = nullptr;
    for (const Event& event : group.events) {
      const OpenResult& opened = held.emplace_back(kernel.open_event(event.attr, scope, leader));
      if (leader == nullptr) leader = opened.handle.get();
      if (opened.handle) continue;
      const Error error = explain_refusal(kernel, event, event.attr, scope, opened.error);
      return error.what() + ("\n" + error.cure());
    }
  }
  return "everything opened";
}

std::string refusal_on(const Machine& machine, std::string_view list,
                       const EventScope& scope = {.tid = kThisThread}) {
  FakeKernel kernel(machine);
  return first_refusal(kernel, list, scope);
}

TEST_CASE("a refusal names the paranoid level that would do", "[refusal]") {
  Machine machine = skylake_server();
  CHECK_CONTAINS(refusal_on(machine, "cycles:k"), "sudo sysctl kernel.perf_event_paranoid=1");
  CHECK_CONTAINS(refusal_on(machine, "cycles", {.cpu = Cpu{0}}), "perf_event_paranoid=0");
  CHECK_CONTAINS(refusal_on(machine, "msr/tsc/u"), "perf_event_paranoid=1");
  machine.paranoid = GENERATE(3, 4);
  CHECK_CONTAINS(refusal_on(machine, "cycles:u"), "forbids all profiling");
  CHECK_CONTAINS(refusal_on(machine, "cycles:u"), "perf_event_paranoid=2");
}

TEST_CASE("a container is not told to change a sysctl that it cannot", "[refusal]") {
  Machine machine = skylake_server();
  machine.files["/proc/mounts"] = "proc /proc/sys proc ro,nosuid 0 0\n";
  CHECK_CONTAINS(refusal_on(machine, "cycles:k"), "on its host");
  machine.seccomp = true;
  CHECK_CONTAINS(refusal_on(machine, "cycles:u"), "seccomp");
  CHECK_CONTAINS(refusal_on(machine, "cycles:u"), "--cap-add PERFMON");
  CHECK_FALSE(contains(refusal_on(machine, "cycles:u"), "paranoid"));
}

TEST_CASE("missing counters are blamed before permissions", "[refusal]") {
  CHECK_CONTAINS(refusal_on(vm_without_pmu(), "cycles"), "no hardware counters");
  CHECK_CONTAINS(refusal_on(vm_without_pmu(), "r76:u"), "no hardware counters");
}

TEST_CASE("a refusal is traced to the part of the event that caused it", "[refusal]") {
  Machine machine = skylake_server();
  machine.privileged = true;
  machine.pmu("cpu").max_precise = 2;
  machine.pmu("cpu").can_exclude_idle = false;
  const auto [list, expected] = GENERATE(table<std::string, std::string>({
      {"msr/tsc,period=100000/", "cannot interrupt"},
      {"msr/tsc/u", "cannot tell user code from the kernel"},
      {"cycles/period=100000/ppp", "Use :pp,"},
      {"cycles:I", ":I"},
      {"cpu-clock/freq=200000/", "perf_event_max_sample_rate=200000"},
      {"stalled-cycles-backend", "this CPU has no event for stalled-cycles-backend"},
      {"{r1,r2,r3,r4,r5}", "r5 opens alone but not in its group"},
  }));
  CHECK_CONTAINS(refusal_on(machine, list), expected);
}

TEST_CASE("a refusal is traced to its target", "[refusal]") {
  FakeKernel kernel(alder_lake());
  Program foreign = cache_and_branch_program();
  foreign.owned_by_another_user = true;
  const Tid theirs = main_thread(kernel.run_in_background(foreign));
  CHECK_CONTAINS(first_refusal(kernel, "cycles", {.tid = theirs}), "another user");
  CHECK_CONTAINS(first_refusal(kernel, "cycles:u", {.tid = Tid{999999}}), "no process");
  CHECK_CONTAINS(first_refusal(kernel, "cycles:u", {.tid = kThisThread, .cpu = Cpu{9}}), "offline");
  CHECK_CONTAINS(first_refusal(kernel, "cpu_atom/cycles/u", {.tid = kThisThread, .cpu = Cpu{0}}),
                 "-C 2");
}

TEST_CASE("a limit that is reached is named", "[refusal]") {
  Machine machine = skylake_server();
  machine.descriptor_limit = 2;
  machine.locked_memory_limit = 65536;
  CHECK_CONTAINS(refusal_on(machine, "faults:u,faults:u,faults:u"), "ulimit -n");
  const Error ring = explain_ring_refusal(FakeKernel(machine));
  CHECK_CONTAINS(ring.what(), "`ulimit -l` adds 64 KiB");
  CHECK_CONTAINS(ring.cure(), "sudo sysctl kernel.perf_event_mlock_kb=");
}

TEST_CASE("the real kernel's refusals of breakpoints are explained", "[refusal]") {
  SKIP_UNLESS(host_has_breakpoints(), kNoBreakpoints);
  const auto kernel = make_linux_kernel();
  CHECK(first_refusal(*kernel, "mem:0x1000:w:u") == "everything opened");
  CHECK_CONTAINS(first_refusal(*kernel, "mem:0x1000/16:w:u"), "length of 1, 2, 4 or 8");
  std::string many;
  for (int i = 0; i < 17; ++i) many += "mem:0x1000:w:u,";
  CHECK_CONTAINS(first_refusal(*kernel, many), "no debug register is free");
}

}  // namespace
}  // namespace pmuprof::test
