// Steps out of code that has no unwind table but keeps a chain of frame pointers.
#pragma once

#include "symbolize/unwind/frame_state.hpp"

namespace pmuprof {

Step step_by_frame_pointer(const CallingConvention& convention, const StackCopy& stack,
                           FrameRegisters& registers);

/// For an interrupted function whose link register still holds its return address. It may not have
/// made its frame yet, or may never make one.
Step step_by_link_register(const CallingConvention& convention, const StackCopy& stack,
                           FrameRegisters& registers);

}  // namespace pmuprof
