// From registers and a copy of the stack to a call chain. A chain may stop short; it is never
// continued by guessing.
#pragma once

#include <set>
#include <vector>

#include "arch/call_frames.hpp"
#include "core/base/non_movable.hpp"
#include "core/process/module.hpp"
#include "symbolize/unwind/frame_state.hpp"

namespace pmuprof {

class UnwindTable;

/// What takes the steps that an unwind table describes. Any but the first is for cross-checks.
enum class UnwindEngine : std::uint8_t { kFastest, kLibunwind, kLibdw };

/// How many steps each means has taken.
struct StepCounts {
  std::uint64_t cached = 0;
  std::uint64_t libunwind = 0;
  std::uint64_t libdw = 0;
  std::uint64_t frame_pointers = 0;
};

/// The code of the process whose stack is unwound.
class UnwindModules : NonMovable {
 public:
  virtual ~UnwindModules() = default;

  /// kUnknownModule for an address that is no code.
  virtual Location locate(Address address) = 0;
  /// Null if it has none.
  virtual UnwindTable* table_of(ModuleId module) = 0;
  /// Elsewhere that register may still point at the frame of some outer function, and following it
  /// would skip callers.
  virtual bool keeps_frame_pointers(ModuleId module) = 0;
  /// Where calls return to in those of CPython's trampolines that stacks have passed so far.
  virtual std::set<FileOffset>& python_trampolines(ModuleId module) = 0;
};

/// The frame that an unwind has come to.
struct UnwindCursor {
  FrameRegisters registers;
  StackCopy stack;
  Location place;
  bool was_interrupted = true;
  bool began_without_registers = false;  ///< It had only the stack pointer and the program counter.
  Location callee;                       ///< The place of the frame before.
  /// The return addresses that the kernel found by frame pointers, and the pointer it began with.
  std::span<const Word> kernels_callers;
  Word first_frame_pointer = 0;
};

/// Appends return addresses to `chain`, which ends with the cursor's own address, and moves the
/// cursor outwards. Returns why there are no more.
Step unwind_callers(const CallingConvention& convention, UnwindModules& modules,
                    UnwindCursor& cursor, std::vector<std::uint64_t>& chain, StepCounts& steps);

}  // namespace pmuprof
