#pragma once

#include <elfutils/libdw.h>

#include "symbolize/unwind/frame_state.hpp"

namespace pmuprof {

using CfiExpression = std::span<const Dwarf_Op>;

struct CfiInputs {
  const FrameRegisters* registers = nullptr;
  const StackCopy* stack = nullptr;
  std::optional<Word> frame_address;
};

/// Nothing if it needs what is not known, or an operation that has no place in an unwind table.
std::optional<Word> evaluate_cfi(CfiExpression expression, const CfiInputs& inputs);

}  // namespace pmuprof
