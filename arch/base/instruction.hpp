// What one machine instruction does to the flow of control.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "arch/base/architecture.hpp"

namespace pmuprof {

inline constexpr std::size_t kLongestInstruction = 15;

/// Where an instruction sends control.
enum class Flow : std::uint8_t {
  kNext,  ///< It is no branch.
  kCall,
  kIndirectCall,
  kReturn,
  kJump,
  kIndirectJump,
  kConditional,
  kSystemCall,
  kTrap,  ///< A breakpoint, a software interrupt, or an instruction that is meant to fault.
};

struct Instruction {
  std::uint8_t length = 0;
  Flow flow = Flow::kNext;
  std::optional<std::uint64_t> target;  ///< Of a direct call, jump or conditional branch.

  bool operator==(const Instruction&) const = default;
};

}  // namespace pmuprof
