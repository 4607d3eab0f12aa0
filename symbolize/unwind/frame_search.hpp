// /proc shows only a blocked thread's stack pointer and program counter.
#pragma once

#include "symbolize/unwind/unwinder.hpp"

namespace pmuprof {

/// Finds the frame pointer, and on arm64 a leaf's link register, from the first frame record above
/// the stack pointer whose return address follows a call that fits. False if there is none.
bool recover_frame_registers(const CallingConvention& convention, UnwindModules& modules,
                             UnwindCursor& cursor);

}  // namespace pmuprof
