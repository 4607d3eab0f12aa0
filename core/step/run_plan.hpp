// How far a stopped thread can run before its path becomes uncertain.
#pragma once

#include <optional>
#include <vector>

#include "core/step/cpu_state.hpp"
#include "core/step/process_image.hpp"

namespace pmuprof {

/// An instruction that the thread will reach, and what is known of its registers just before.
struct Waypoint {
  Address pc{};
  std::optional<Instruction> instruction;  ///< Empty if it is unknown.
  KnownRegisters registers;
};

/// The thread itself runs every instruction. Nothing is emulated in its place, so a wrong plan can
/// spoil the trace, which is noticed, but never the program.
struct RunPlan {
  enum class Kind : std::uint8_t {
    kOneStep,     ///< Run the only waypoint, and see where that leads.
    kBreakpoint,  ///< Stop at the last waypoint, whose address no other has.
    kSystemCall,  ///< The last waypoint enters the kernel.
    kExclusive,   ///< As kBreakpoint, but any of its conditional branches may leave early.
  };

  Kind kind = Kind::kOneStep;
  /// Two at one address differ in a register, so an interrupted thread can always be placed.
  std::vector<Waypoint> waypoints;
  std::vector<Address> breakpoints;
  bool fails_exclusive_store = false;  ///< It steps a store-exclusive, which can only fail.
  bool may_spin_unseen = false;        ///< It has a loop that no breakpoint can interrupt.

  /// Whether a thread that stops in the kernel with this `pc` got there as planned.
  [[nodiscard]] bool ends_in_call_before(Address pc) const;
  /// How many waypoints a thread now at `cpu` has passed. Nothing if it has left the plan.
  [[nodiscard]] std::optional<std::size_t> progress(const CpuState& cpu, ProcessImage& image) const;
};

struct PlanSetting {
  bool alone = false;  ///< No other thread shares the image.
  Address rseq_area{};
  std::size_t breakpoints = 0;  ///< How many it may use.
  /// It ends at a return or an indirect jump that may leave the stack pointer this high.
  std::optional<Address> frame;
  std::span<const Address> watched;  ///< It ends on reaching one of these.
};

RunPlan plan_run(const CpuState& cpu, ProcessImage& image, const PlanSetting& setting);

/// Whether a function can be left for good by this instruction, as longjmp and exceptions leave it.
bool may_leave_frame(const std::optional<Instruction>& instruction);

}  // namespace pmuprof
