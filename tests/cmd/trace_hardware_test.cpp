// trace's hardware sources and record's branch stacks, against the fake kernel's known path.
#include <sstream>

#include "core/base/text.hpp"
#include "tests/fake/branch_path.hpp"
#include "tests/fake/fake_kernel.hpp"
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

using TraceFlags = std::vector<std::string>;
using BranchPath = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

enum class BtsWay : std::uint8_t { kAuxArea, kCounter };

/// intel_bts needs more rights than the branch counter does.
Machine bts_machine(BtsWay way) {
  Machine machine = with_branch_tracing(skylake_server());
  machine.paranoid = way == BtsWay::kAuxArea ? 1 : 2;
  return machine;
}

Machine without_ptrace(Machine machine) {
  machine.files["/proc/sys/kernel/yama/ptrace_scope"] = "3\n";
  return machine;
}

/// One thread that takes a branch every microsecond.
Program branching_program(std::uint64_t branches) {
  Program program;
  program.rates["branches"] = 1;
  program.threads[0].work = branches * kMicrosecond;
  return program;
}

BranchPath true_path(std::uint64_t length) {
  const Image image = load_image(workload("simulated"));
  BranchPath path;
  for (std::uint64_t index = 0; index < length; ++index) {
    const PathBranch branch = path_branch(image, index);
    path.emplace_back(raw(branch.from), raw(branch.to));
  }
  return path;
}

/// Whether `path` is `whole` with one stretch cut out of its middle.
bool lacks_one_stretch(const BranchPath& path, const BranchPath& whole) {
  if (path.size() >= whole.size()) return false;
  const auto cut = std::mismatch(path.begin(), path.end(), whole.begin()).first;
  return cut != path.begin() && cut != path.end() &&
         std::equal(cut, path.end(), whole.end() - (path.end() - cut));
}

bool asked_for_bts(const FakeKernel& kernel) {
  return std::ranges::any_of(kernel.open_log(), [](const OpenAttempt& attempt) {
    const perf_event_attr& attr = attempt.attr;
    return attr.type > PERF_TYPE_BREAKPOINT || (attr.sample_period == 1 && attr.freq == 0);
  });
}

/// A recording of the kernel's program by `trace` or `record`.
class FakeTrace {
 public:
  FakeTrace(FakeKernel& kernel, TraceFlags arguments, int code = 0) : kernel_(&kernel) {
    arguments.insert(arguments.end(), {"-o", file(), "--", "simulated"});
    const Outcome outcome = pmuprof_on(kernel, arguments);
    messages_ = outcome.err;
    INFO(messages_);
    REQUIRE(outcome.code == code);
    CHECK(kernel.open_descriptors() == 0);
  }

  [[nodiscard]] std::string file() const { return scratch_ / "perf.data"; }
  [[nodiscard]] const std::string& messages() const { return messages_; }

  [[nodiscard]] JsonValue view(const std::string& name) const {
    const Outcome outcome =
        pmuprof_on(*kernel_, {"trace", "-i", file(), "--view", name, "--format", "json"});
    INFO(outcome.err);
    REQUIRE(outcome.code == 0);
    return parse_json(outcome.out);
  }

  [[nodiscard]] BranchPath path() const {
    BranchPath path;
    for (const JsonValue& entry : view("list")["list"].items()) {
      if (!entry.has("from")) continue;
      path.emplace_back(*parse_unsigned(entry["from"].text()), *parse_unsigned(entry["to"].text()));
    }
    return path;
  }

  [[nodiscard]] BranchPath path_by_perf() const {
    const Outcome outcome = run({"perf", "script", "-i", file(), "--itrace=b", "-F", "ip,addr"});
    INFO(outcome.err);
    REQUIRE(outcome.code == 0);
    BranchPath path;
    std::istringstream lines(outcome.out);
    std::string arrow;
    for (std::uint64_t from = 0, to = 0; lines >> std::hex >> from >> arrow >> to;) {
      path.emplace_back(from, to);
    }
    return path;
  }

 private:
  FakeKernel* kernel_;
  ScratchDir scratch_;
  std::string messages_;
};

/// Both hold some 10,000 branches, so they wrap many times.
TraceFlags bts_in_small_buffers(BtsWay way) {
  return {"trace", "--source", "bts", "-m", way == BtsWay::kAuxArea ? "256K" : "512K"};
}

TEST_CASE("BTS gives every branch in order through buffers that wrap", "[trace-hardware]") {
  const BtsWay way = GENERATE(BtsWay::kAuxArea, BtsWay::kCounter);
  CAPTURE(way);
  constexpr std::uint64_t kBranches = 60'000;
  Program program = branching_program(kBranches);
  program.threads[0].migrations = {Cpu{1}, Cpu{2}};
  program.threads[0].migrate_every = 17 * kMillisecond;
  // Sleeps spread the trace over many rounds of the file.
  program.threads[0].sleep_every = 7 * kMillisecond;
  program.threads[0].sleep_for = 150 * kMillisecond;
  program.exit_code = 3;
  FakeKernel kernel(bts_machine(way), program);
  const FakeTrace trace(kernel, bts_in_small_buffers(way), 3);
  CHECK_CONTAINS(trace.messages(), "60,000 branches");

  const JsonValue edges = trace.view("edges");
  CHECK(edges["source"].text() == "bts");
  CHECK(edges["exact"].boolean());
  CHECK(edges["gaps"].integer() == 0);
  CHECK(edges.warns("bts-through-counter") == (way == BtsWay::kCounter));
  const JsonValue call = edges["edges"].find("to_symbol", "zeta");
  CHECK(call["from_symbol"].text() == "main");

  const BranchPath truth = true_path(kBranches);
  CHECK((trace.path() == truth));
  SKIP_UNLESS(has_program("perf"), "perf is not installed");
  CHECK((trace.path_by_perf() == truth));
}

TEST_CASE("a BTS buffer that overflows leaves one gap, and the trace resumes", "[trace-hardware]") {
  const BtsWay way = GENERATE(BtsWay::kAuxArea, BtsWay::kCounter);
  CAPTURE(way);
  constexpr std::uint64_t kBranches = 90'000;
  FakeKernel kernel(bts_machine(way), branching_program(kBranches));
  kernel.stall_reader(20 * kMillisecond, 40 * kMillisecond);
  const FakeTrace trace(kernel, bts_in_small_buffers(way));
  CHECK_CONTAINS(trace.messages(), "1 gap");
  const JsonValue edges = trace.view("edges");
  CHECK_FALSE(edges["exact"].boolean());
  CHECK(edges["gaps"].integer() == 1);
  const BranchPath path = trace.path();
  CHECK(lacks_one_stretch(path, true_path(kBranches)));
  SKIP_UNLESS(has_program("perf"), "perf is not installed");
  CHECK((trace.path_by_perf() == path));
}

TEST_CASE("BTS follows threads and children", "[trace-hardware]") {
  const BtsWay way = GENERATE(BtsWay::kAuxArea, BtsWay::kCounter);
  CAPTURE(way);
  Program program = branching_program(20'000);
  program.threads.push_back({.work = 9 * kMillisecond, .start = kMillisecond});
  program.threads.push_back(
      {.work = 9 * kMillisecond, .start = 2 * kMillisecond, .origin = Thread::Origin::kFork});
  FakeKernel kernel(bts_machine(way), program);
  const JsonValue edges = FakeTrace(kernel, {"trace"}).view("edges");
  // The counter is inherited. intel_bts is opened for each new thread, a moment after it starts.
  const bool inherited = way == BtsWay::kCounter;
  CHECK(edges["exact"].boolean() == inherited);
  CHECK(edges["gaps"].integer() == (inherited ? 0 : 2));
  CHECK(edges["branches"].integer() >= (inherited ? 38'000 : 37'800));
  CHECK(edges["branches"].integer() <= 38'000);
  CHECK(edges["edges"].size() == 7);  // The child has its parent's names.
}

TEST_CASE("intel_bts on whole CPUs has an AUX area for each", "[trace-hardware]") {
  Machine machine = bts_machine(BtsWay::kAuxArea);
  machine.paranoid = 0;
  Program program = branching_program(9'000);
  program.threads.push_back({.work = 6 * kMillisecond});
  FakeKernel kernel(machine, program);
  const FakeTrace trace(kernel, {"record", "-a", "-e", "intel_bts//u"});
  CHECK(trace.view("edges")["branches"].integer() == 15'000);
}

TEST_CASE("--max-branches ends a hardware trace exactly, and not the command", "[trace-hardware]") {
  const BtsWay way = GENERATE(BtsWay::kAuxArea, BtsWay::kCounter);
  const std::string source = GENERATE("bts", "lbr");
  CAPTURE(way, source);
  Program program = branching_program(2'000'000);
  program.exit_code = 7;
  FakeKernel kernel(bts_machine(way), program);
  const FakeTrace trace(kernel, {"trace", "--source", source, "--max-branches", "1000"}, 7);
  const JsonValue edges = trace.view("edges");
  CHECK(edges["branches"].integer() == 1000);
  CHECK(edges.warns("max-branches"));
  if (source == "bts") CHECK((trace.path() == true_path(1000)));
}

TEST_CASE("without BTS the branch counter gives a throttled, inexact trace", "[trace-hardware]") {
  const bool intel = GENERATE(false, true);
  CAPTURE(intel);
  FakeKernel kernel(intel ? skylake_server() : amd_zen(), branching_program(40'000));
  const FakeTrace trace(kernel, {"trace", "--source", "branches"});
  const JsonValue edges = trace.view("edges");
  CHECK(edges["source"].text() == "branches");
  CHECK_FALSE(edges["exact"].boolean());
  CHECK(edges["gaps"].integer() >= 9);  // One in each tick of 4 ms.
  CHECK(edges["branches"].integer() > 3'000);
  CHECK(edges.warns("period-raised") == intel);
  CHECK(edges.warns("crude-trace"));
  CHECK(trace.view("list")["list"].where("cause", "throttled").size() == edges["gaps"].integer());
}

TEST_CASE("-c samples on an ordinary counter and never asks for BTS", "[trace-hardware]") {
  const Machine machine = GENERATE(amd_zen(), skylake_server(), bts_machine(BtsWay::kAuxArea));
  const std::string source = GENERATE("auto", "branches");
  CAPTURE(machine.cpu_description, source);
  FakeKernel kernel(machine, branching_program(2'050'000));
  const JsonValue edges =
      FakeTrace(kernel, {"trace", "--source", source, "-c", "100000"}).view("edges");
  CHECK(edges["source"].text() == "branches");
  CHECK_FALSE(edges["exact"].boolean());
  CHECK(edges["branches"].integer() == 20);
  CHECK_FALSE(asked_for_bts(kernel));
}

TEST_CASE("auto takes the best source, and says why not a better one", "[trace-hardware]") {
  Machine lbr_only = without_ptrace(skylake_server());
  lbr_only.pmu("cpu").branch_stack_depth = 16;
  const std::vector<std::tuple<Machine, std::string, std::string>> cases{
      {with_branch_tracing(alder_lake()), "bts", "intel_bts may not be used"},
      {lbr_only, "lbr",
       "using lbr; not bts: this machine has no BTS; not emulate: qemu-x86_64 is not installed; "
       "not step: ptrace"},
      {without_ptrace(arm_neoverse()), "branches", "; not lbr: "}};
  for (const auto& [machine, source, reason] : cases) {
    FakeKernel kernel(machine, branching_program(10'000));
    const FakeTrace trace(kernel, {"trace"});
    CHECK_CONTAINS(trace.messages(), reason);
    const JsonValue edges = trace.view("edges");
    CHECK(edges["source"].text() == source);
    CHECK(edges["exact"].boolean() == (source == "bts"));
    CHECK(edges["branches"].integer() > 0);
  }
  FakeKernel bare(without_ptrace(vm_without_pmu()));
  CHECK_CONTAINS(FakeTrace(bare, {"trace"}, 125).messages(), "no source of branches");
}

TEST_CASE("record takes branch stacks of the kinds asked for", "[trace-hardware]") {
  FakeKernel kernel(with_branch_tracing(skylake_server()), branching_program(20'000));
  const JsonValue all = FakeTrace(kernel, {"record", "-b"}).view("edges");
  CHECK(all["source"].text() == "lbr");
  CHECK(all["edges"].size() == 7);

  const FakeTrace calls(kernel, {"record", "-e", "instructions", "-j", "any_call,u,save_type"});
  const JsonValue edges = calls.view("edges")["edges"];
  CHECK(edges.size() == 3);
  CHECK(edges.where("kind", "call").size() == 3);
  CHECK(edges.find("to_symbol", "alpha")["mispredicted"].integer() == 0);
  CHECK(edges.find("to_symbol", "zeta")["mispredicted"].integer() > 0);

  const FakeTrace stacks(kernel, {"record", "--call-graph", "lbr"});
  CHECK((kernel.open_log().rbegin()[1].attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) !=
        0);
  SKIP_UNLESS(has_program("perf"), "perf is not installed");
  CHECK_CONTAINS(run({"perf", "script", "-i", calls.file(), "-F", "brstacksym"}).out,
                 "/zeta+0x0/M");
  CHECK_CONTAINS(run({"perf", "script", "-i", stacks.file(), "-F", "ip,sym"}).out, "main");
}

TEST_CASE("record names the samples that BTS labels as the kernel's", "[trace-hardware]") {
  FakeKernel kernel(bts_machine(BtsWay::kCounter), branching_program(5'000));
  const FakeTrace recording(kernel, {"record", "-e", GENERATE("branches:u", "rc4:u"), "-c", "1"});
  const JsonValue profile = report_json(recording.file(), {"--sort", "symbol"});
  INFO(profile.dump());
  CHECK(symbol_sum(profile, "alpha", "percent") > 5);
}

TEST_CASE("a trace that would be left unread is refused", "[trace-hardware]") {
  Machine machine = bts_machine(BtsWay::kAuxArea);
  machine.pmus.push_back({.name = "intel_pt", .type = 12, .kind = PmuModel::Kind::kBts});
  FakeKernel kernel(machine, branching_program(1'000));
  CHECK_CONTAINS(FakeTrace(kernel, {"record", "-e", "intel_pt//u"}, 2).messages(), "cannot record");
  CHECK_CONTAINS(FakeTrace(kernel, {"record", "--weight", "intel_bts//u"}, 2).messages(),
                 "by itself");
}

TEST_CASE("what cannot be traced is refused with its cause", "[trace-hardware]") {
  const std::vector<std::tuple<TraceFlags, int, std::string>> cases{
      {{"trace", "--source", "bts"}, 125, "no BTS"},
      {{"trace", "--source", "lbr"}, 125, "no branch stacks"},
      {{"trace", "--source", "bts", "--function", "alpha"}, 2, "--source emulate or step"},
      {{"trace", "--source", "step", "-c", "10"}, 2, "-c samples"},
      {{"trace", "-i", "other.data"}, 2, "one of them"},
      {{"record", "-b"}, 125, "cannot record branch stacks"},
      {{"record", "-b", "-e", "page-faults"}, 125, "hardware event"},
      {{"record", "-j", "calls"}, 2, "not a branch filter"},
      {{"record", "-b", "--call-graph", "lbr"}, 2, "-b and -j"},
      {{"record", "--all-user", "--all-kernel"}, 2, "exclude each other"}};
  for (const auto& [arguments, code, cause] : cases) {
    FakeKernel kernel(amd_zen());
    CHECK_CONTAINS(FakeTrace(kernel, arguments, code).messages(), cause);
  }
  FakeKernel kernel(amd_zen());
  CHECK(pmuprof_on(kernel, {"trace", "-i", "/nonexistent/perf.data"}).code == 1);
  kernel.set_program({.launch = Program::Launch::kNotFound});
  CHECK_CONTAINS(FakeTrace(kernel, {"trace", "-c", "1000"}, 127).messages(), "not found");
}

}  // namespace
}  // namespace pmuprof::test
