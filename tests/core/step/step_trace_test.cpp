// The step source on the real kernel.
#include <algorithm>
#include <map>

#include "arch/decode.hpp"
#include "core/hwtrace/branch_record.hpp"
#include "core/perfdata/read/reader.hpp"
#include "core/perfdata/records/side_records.hpp"
#include "core/step/cpu_state.hpp"
#include "symbolize/function_finder.hpp"
#include "tests/lab/lab.hpp"
#include "tests/support/run.hpp"

namespace pmuprof::test {
namespace {

using StepEdge = std::pair<Address, Address>;

/// A step trace, with its calls into one program placed in that program's file.
struct Stepped {
  Stepped(const std::string& path, std::string program_path) : program(std::move(program_path)) {
    std::vector<MmapRecord> maps;
    Reader reader(path);
    while (const DecodedRecord* item = reader.next()) {
      const auto map = parse_mmap(item->record);
      if (map && map->path.ends_with(program.substr(program.rfind('/')))) maps.push_back(*map);
      if (const auto mark = parse_step_mark(reader.info().events[0].attr, item->record))
        ++marks[mark->type];
      if (!item->record.is_sample()) continue;
      edges.emplace_back(item->sample.ip, item->sample.addr);
      const auto home = std::ranges::find_if(maps, [&](const MmapRecord& code) {
        return item->sample.addr - code.start < code.length;
      });
      if (home != maps.end() && is_call(step_branch_type(item->sample.misc))) {
        callees.push_back(home->offset + (item->sample.addr - home->start));
      }
    }
    gaps = reader.summary().lost;
  }

  [[nodiscard]] FileOffset entry_of(const std::string& function) const {
    return make_function_finder()->find(program, function).at(0).offset;
  }
  [[nodiscard]] long calls_of(const std::string& function) const {
    return std::ranges::count(callees, entry_of(function));
  }

  std::string program;
  std::vector<StepEdge> edges;
  std::vector<FileOffset> callees;
  std::map<MarkType, long> marks;
  std::uint64_t gaps = 0;
};

struct HazardCase {
  std::string mode;
  std::string function;
  long ticks = 0;  ///< Calls of tick() in the trace; -1 for as many as the program prints.
  long stretches = 1;
  long signals = 0;
};

std::vector<HazardCase> hazard_cases() {
  return {{"threads", "worker", 300, 3},
          {"children", "worker", 400, 4},
          {"children", "children", 100, 2},
          {"thread_execs", "descend", 10},
          {"interrupted", "interrupted", -1, 1, 50},
          {"faults", "faults", 20, 1, 2},
          {"own_traps", "own_traps", 3, 1, 3},
          {"recurse", "descend", 10},
          {"jumps_out", "jumps_out", 1},
          {"throws", "shapes::throws", 1},
          {"many", "shapes::many<3>", 3},
          {"rewrites", "rewrites", 10},
          {"unsteppable", "unsteppable", 10},
          {"loads", "compressBound", 0}};
}

std::string step_command(const std::string& function, const std::string& file) {
  return "pmuprof trace --source step -o " + file +
         (function.empty() ? " " : " --function '" + function + "' ");
}

void check_hazard(const HazardCase& hazard, Stepped trace, const std::string& printed) {
  INFO(hazard.mode << " in " << hazard.function << " printed " << printed);
  REQUIRE(!printed.empty());
  CHECK(trace.gaps == 0);
  CHECK(trace.calls_of("tick") == (hazard.ticks < 0 ? std::stol(printed) : hazard.ticks));
  CHECK(trace.marks[MarkType::kStart] == hazard.stretches);
  CHECK(trace.marks[MarkType::kEnd] == hazard.stretches);
  CHECK(trace.marks[MarkType::kSignal] == hazard.signals);
  CHECK(trace.marks[MarkType::kSignalReturn] == hazard.signals);
}

void check_walk(const Stepped& trace) {
  const std::array in_turn{trace.entry_of("even"), trace.entry_of("odd")};
  std::vector<FileOffset> expected;
  for (std::size_t call = 0; call < 1001; ++call) expected.push_back(in_turn.at(call % 2));
  CHECK((trace.callees == expected));
  CHECK(trace.gaps == 0);
}

/// Checks a trace against the file of the naive stepper, branch for branch.
void check_against_naive(const Stepped& trace, const std::string& steps,
                         Architecture architecture) {
  constexpr std::size_t kStepSize = 24;
  const Bytes bytes = std::as_bytes(std::span(steps));
  std::vector<StepEdge> edges;
  for (std::size_t at = 0; at + kStepSize < bytes.size(); at += kStepSize) {
    const auto from = load<Address>(&bytes[at]);
    const auto to = load<Address>(&bytes[at + kStepSize]);
    const Instruction ran =
        decode_instruction(architecture, bytes.subspan(at + 8, 16), raw(from)).value();
    const bool repeats = ran.flow == Flow::kNext && to == from;
    const bool always_taken =
        ran.flow == Flow::kJump || ran.flow == Flow::kIndirectJump || ran.flow == Flow::kCall;
    if (always_taken || (to != from + ran.length && !repeats)) edges.emplace_back(from, to);
  }
  CHECK(edges.size() > 5000);
  CHECK(trace.edges.size() == edges.size());
  CHECK(std::ranges::mismatch(edges, trace.edges).in1 - edges.begin() == std::ssize(edges));
  CHECK(trace.gaps == 0);
}

/// Runs `sorts` both ways, at the same addresses and with the same environment.
constexpr std::string_view kBothWays = R"sh(
env -i $fixed "$(which naive_stepper)" naive.steps "$(which sorts)"
env -i $fixed "$(which pmuprof)" trace --source step -o whole.data "$(which sorts)"
)sh";

}  // namespace

TEST_CASE("stepping one function gives its calls in order", "[step]") {
  const ScratchDir scratch;
  const Outcome outcome = shell(scratch.path(), step_command("walk", "t.data") + "branches 1001");
  INFO(outcome.err);
  REQUIRE(outcome.code == 0);
  CHECK(outcome.out == "501 500\n");
  const Stepped trace(scratch / "t.data", workload("branches"));
  check_walk(trace);

  SKIP_UNLESS(has_program("perf"), "perf is not installed");
  const std::string shown = shell(scratch.path(), "perf script -i t.data -F ip,addr").out;
  CHECK(std::ranges::count(shown, '\n') == std::ssize(trace.edges));
  CHECK(std::stoull(shown, nullptr, 16) == raw(trace.edges[0].first));
  CHECK(std::stoull(shown.substr(shown.find("=>") + 2), nullptr, 16) == raw(trace.edges[0].second));
}

TEST_CASE("a step trace equals that of a naive single-stepper", "[step]") {
  const ScratchDir scratch;
  SKIP_UNLESS(shell(scratch.path(), "setarch -R true").code == 0,
              "this user may not turn off address randomization");
  const Outcome outcome =
      shell(scratch.path(), "fixed=\"$(which setarch) -R\"" + std::string(kBothWays));
  INFO(outcome.err);
  check_against_naive(Stepped(scratch / "whole.data", workload("sorts")),
                      read_whole_file(scratch / "naive.steps"), stepped_architecture());
}

TEST_CASE("stepping follows every hazard, and no further than the function", "[step]") {
  const ScratchDir scratch;
  const HazardCase hazard = GENERATE(from_range(hazard_cases()));
  const Outcome outcome = shell(scratch.path(), step_command(hazard.function, "t.data") +
                                                    workload("hazards") + " " + hazard.mode);
  INFO(hazard.mode << '\n' << outcome.err);
  REQUIRE(outcome.code == 0);
  if (hazard.ticks >= 0) CHECK(outcome.out == run({workload("hazards"), hazard.mode}).out);
  check_hazard(hazard, Stepped(scratch / "t.data", workload("hazards")), outcome.out);
}

TEST_CASE("a whole trace follows threads, forks and execs", "[step]") {
  const ScratchDir scratch;
  const Outcome outcome =
      shell(scratch.path(), step_command("", "t.data") + workload("hazards") + " children");
  CHECK(outcome.out == "300\n0\n");
  const Stepped trace(scratch / "t.data", workload("hazards"));
  CHECK(trace.calls_of("tick") == 402);
  CHECK(trace.gaps == 0);
}

TEST_CASE("a function may be an IFUNC, or have more entries than there are breakpoints", "[step]") {
  const ScratchDir scratch;
  const long comparisons = std::stol(
      shell(scratch.path(), "LD_BIND_NOW=1 " + step_command("strcmp", "a.data") + "sorts").out);
  CHECK(Stepped(scratch / "a.data", workload("hazards")).marks[MarkType::kStart] >= comparisons);
  shell(scratch.path(), step_command("shapes::many", "b.data") + "hazards many");
  CHECK(Stepped(scratch / "b.data", workload("hazards")).calls_of("tick") == 28);
}

TEST_CASE("the program runs on when a step trace ends early", "[step]") {
  const ScratchDir scratch;
  const Outcome limited = shell(
      scratch.path(), step_command("worker", "a.data") + "--max-branches 250 hazards threads");
  CHECK(limited.code == 0);
  CHECK(limited.out == "300\n");
  CHECK(Stepped(scratch / "a.data", workload("hazards")).edges.size() == 250);

  const Outcome stopped =
      shell(scratch.path(), "mkfifo said; " + step_command("waits", "b.data") +
                                "hazards waits >said & { read -r; kill $!; cat; } <said; wait $!");
  INFO(stopped.err);
  CHECK(stopped.code == 0);
  CHECK(stopped.out == "300\n");
  CHECK(!Stepped(scratch / "b.data", workload("hazards")).edges.empty());
}

TEST_CASE("a thread that is born as a step trace ends is let go too", "[step]") {
  const ScratchDir scratch;
  // Many ends, so that some fall between a clone and the first stop of its child.
  for (int branches = 1; branches <= 20; ++branches) {
    const Outcome outcome =
        shell(scratch.path(), "timeout -s KILL 60 " + step_command("worker", "a.data") +
                                  "--max-branches " + std::to_string(branches) +
                                  " hazards keeps_cloning");
    REQUIRE(outcome.out == "6000\n");
  }
}

TEST_CASE("stepping says what it could not find", "[step]") {
  const ScratchDir scratch;
  const Outcome misspelt = shell(scratch.path(), step_command("wakl", "a.data") + "branches 1");
  CHECK(misspelt.code != 0);
  CHECK_CONTAINS(misspelt.err, "walk");
  CHECK_CONTAINS(shell(scratch.path(), "pmuprof trace -i a.data").out, "no function wakl");
  CHECK_CONTAINS(shell(scratch.path(), step_command("many", "a.data") + "hazards").err,
                 "shapes::many");
  CHECK_CONTAINS(shell(scratch.path(), step_command("odd", "a.data") + "branches 1").err,
                 "never called");

  write_whole_file(scratch / "old.data", "kept");
  CHECK(shell(scratch.path(), step_command("", "old.data") + "no-such-command").code == 127);
  CHECK(read_whole_file(scratch / "old.data") == "kept");
}

TEST_CASE("stepping is exact on arm64", "[lab][step-lab]") {
  SKIP_WITHOUT_LAB();
  std::string script = step_command("walk", "walk.data") + "branches 1001 >walk.out\n";
  for (const HazardCase& hazard : hazard_cases()) {
    const std::string name = hazard.mode + std::to_string(hazard.stretches);
    script += step_command(hazard.function, name + ".data") + "/job/hazards " + hazard.mode + " >" +
              name + ".out\n";
  }
  const LabRun lab = run_in_lab("6.1", script);
  INFO(lab.output);
  const std::string programs = source_path("build-arm64/workloads/");
  CHECK(lab.read("walk.out") == "501 500\n");
  check_walk(Stepped(lab.path("walk.data"), programs + "branches"));
  for (const HazardCase& hazard : hazard_cases()) {
    const std::string name = hazard.mode + std::to_string(hazard.stretches);
    check_hazard(hazard, Stepped(lab.path(name + ".data"), programs + "hazards"),
                 lab.read(name + ".out"));
  }
}

}  // namespace pmuprof::test
