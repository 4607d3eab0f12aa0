#pragma once

#include <Zydis/Zydis.h>

#include <array>

#include "arch/base/operation.hpp"

namespace pmuprof {

struct X86Decoded {
  std::uint64_t address = 0;
  Instruction summary;
  ZydisDecodedInstruction details{};
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
};

/// Operation::apply for x86-64.
Known evaluate_x86(const X86Decoded& decoded, KnownState& state, KnownMemory& memory);

}  // namespace pmuprof
