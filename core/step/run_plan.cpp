#include "core/step/run_plan.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/step/predicted_memory.hpp"

namespace pmuprof {
namespace {

/// These bound the work of looking ahead, which is wasted on a loop that does not end in time.
constexpr std::size_t kLongestRun = 4096;
constexpr std::size_t kMostVisits = 100;
/// Arm promises progress only for an exclusive sequence of at most 128 bytes.
constexpr std::size_t kLongestExclusive = 32;

using CodeBuffer = std::array<std::byte, kLongestInstruction>;
using Trait = Operation::Trait;

const Operation* decode_as_it_is(ProcessImage& image, Address pc) {
  CodeBuffer buffer{};
  return image.decode(pc, image.read(pc, buffer));
}

class Planner {
 public:
  Planner(const CpuState& cpu, ProcessImage& image, const PlanSetting& setting)
      : image_(&image),
        setting_(&setting),
        memory_(image, setting.alone, setting.rseq_area),
        state_(cpu.known),
        start_(cpu.pc) {}

  RunPlan plan() {
    const Operation* first = predict_code(start_);
    if (first == nullptr) first = decode_as_it_is(*image_, start_);
    arrive(start_, first);
    if (first == nullptr) return std::move(plan_);
    plan_.fails_exclusive_store = first->trait() == Trait::kStoreExclusive;
    if (first->trait() == Trait::kLoadExclusive) {
      cross_exclusive_sequence();
    } else {
      follow(first);
    }
    return std::move(plan_);
  }

 private:
  const Operation* predict_code(Address pc) {
    CodeBuffer buffer{};
    const Bytes code = memory_.read(pc, buffer, KnownMemory::Content::kData);
    return code.empty() ? nullptr : image_->decode(pc, code);
  }

  /// Adds a waypoint, unless it could be mistaken for an earlier one.
  bool arrive(Address pc, const Operation* operation) {
    Waypoint waypoint{.pc = pc};
    if (operation != nullptr) waypoint.instruction = operation->instruction();
    if (operation == nullptr || operation->trait() != Trait::kResumable)
      waypoint.registers = state_.registers;
    std::vector<std::size_t>& visits = visits_[pc];
    const auto differs = [&](std::size_t index) {
      return plan_.waypoints[index].registers.contradicts(waypoint.registers);
    };
    if (visits.size() >= kMostVisits || !std::ranges::all_of(visits, differs)) return false;
    if (visits.empty()) last_first_visit_ = plan_.waypoints.size();
    visits.push_back(plan_.waypoints.size());
    plan_.waypoints.push_back(waypoint);
    return true;
  }

  [[nodiscard]] bool must_stop_at(const Instruction& passed, Address pc) const {
    if (std::ranges::count(setting_->watched, pc) != 0) return true;
    if (!setting_->frame || !may_leave_frame(passed)) return false;
    const Known stack = stack_pointer_in(state_.registers);
    return !stack || Address{*stack} >= *setting_->frame;
  }

  void follow(const Operation* operation) {
    const Instruction first = operation->instruction();
    while (plan_.waypoints.size() < kLongestRun) {
      const Instruction instruction = operation->instruction();
      if (instruction.flow == Flow::kSystemCall) {
        plan_.kind = RunPlan::Kind::kSystemCall;
        return;
      }
      if (instruction.flow == Flow::kTrap || setting_->breakpoints == 0) break;
      const Known next = operation->apply(state_, memory_);
      if (!next) break;
      operation = predict_code(Address{*next});
      if (!arrive(Address{*next}, operation) || operation == nullptr) break;
      if (operation->trait() == Trait::kLoadExclusive || must_stop_at(instruction, Address{*next}))
        break;
    }
    end_at_first_visit(first);
  }

  /// A breakpoint stops the thread the first time that it gets there.
  void end_at_first_visit(const Instruction& first) {
    // For a lone branch a step is cheaper. Other instructions can repeat or see the trap flag.
    if (last_first_visit_ == 1 && first.flow != Flow::kNext) last_first_visit_ = 0;
    plan_.waypoints.resize(last_first_visit_ + 1);
    if (last_first_visit_ == 0) return;
    plan_.kind = RunPlan::Kind::kBreakpoint;
    plan_.breakpoints = {plan_.waypoints.back().pc};
  }

  /// Plans to run from a load-exclusive to just past its store, with a breakpoint on each way out.
  void cross_exclusive_sequence() {
    RunPlan crossing{.kind = RunPlan::Kind::kExclusive};
    Address pc = start_;
    for (bool stored = false; !stored;) {
      const Operation* const operation = decode_as_it_is(*image_, pc);
      if (operation == nullptr || crossing.waypoints.size() == kLongestExclusive) return;
      const Instruction& instruction = operation->instruction();
      if (instruction.flow != Flow::kNext && instruction.flow != Flow::kConditional) return;
      crossing.waypoints.push_back({.pc = pc, .instruction = instruction});
      stored = operation->trait() == Trait::kStoreExclusive;
      pc = pc + instruction.length;
    }
    crossing.waypoints.push_back({.pc = pc});
    crossing.breakpoints = {pc};
    for (const Waypoint& waypoint : crossing.waypoints) {
      if (!waypoint.instruction || !waypoint.instruction->target) continue;
      const Address target{*waypoint.instruction->target};
      if (target >= start_ && target < pc) {
        crossing.may_spin_unseen = true;
      } else if (std::ranges::count(crossing.breakpoints, target) == 0) {
        crossing.breakpoints.push_back(target);
      }
    }
    if (crossing.breakpoints.size() <= setting_->breakpoints) plan_ = std::move(crossing);
  }

  ProcessImage* image_;
  const PlanSetting* setting_;
  PredictedMemory memory_;
  KnownState state_;
  Address start_;
  RunPlan plan_;
  std::unordered_map<Address, std::vector<std::size_t>> visits_;
  std::size_t last_first_visit_ = 0;
};

/// Whether the thread has come straight from this conditional branch. It has stopped at once, so
/// the flags and registers are still those that the branch saw.
bool came_from(const Waypoint& waypoint, const CpuState& cpu, ProcessImage& image) {
  if (!waypoint.instruction || waypoint.instruction->target != raw(cpu.pc)) return false;
  const Operation* const branch = decode_as_it_is(image, waypoint.pc);
  KnownState state = cpu.known;
  PredictedMemory memory(image, false, {});
  return branch != nullptr && branch->apply(state, memory) == raw(cpu.pc);
}

}  // namespace

bool RunPlan::ends_in_call_before(Address pc) const {
  if (kind != Kind::kSystemCall) return false;
  const Waypoint& last = waypoints.back();
  return last.instruction && pc == last.pc + last.instruction->length;
}

std::optional<std::size_t> RunPlan::progress(const CpuState& cpu, ProcessImage& image) const {
  const bool may_have_left =
      kind == Kind::kExclusive && std::ranges::count(breakpoints, cpu.pc) != 0;
  for (std::size_t index = 0; index < waypoints.size(); ++index) {
    const Waypoint& waypoint = waypoints[index];
    if (waypoint.pc == cpu.pc && !waypoint.registers.contradicts(cpu.known.registers)) return index;
    if (may_have_left && came_from(waypoint, cpu, image)) return index + 1;
  }
  return std::nullopt;
}

RunPlan plan_run(const CpuState& cpu, ProcessImage& image, const PlanSetting& setting) {
  return Planner(cpu, image, setting).plan();
}

bool may_leave_frame(const std::optional<Instruction>& instruction) {
  return instruction &&
         (instruction->flow == Flow::kReturn || instruction->flow == Flow::kIndirectJump);
}

}  // namespace pmuprof
