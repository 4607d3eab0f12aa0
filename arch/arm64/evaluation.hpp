#pragma once

#include "arch/base/operation.hpp"

namespace pmuprof {

/// An A64 instruction. Every one is 32 bits, so plain bit tests tell them apart exactly.
struct Arm64Word {
  std::uint32_t bits = 0;

  [[nodiscard]] constexpr bool is(std::uint32_t mask, std::uint32_t pattern) const {
    return (bits & mask) == pattern;
  }
  [[nodiscard]] constexpr unsigned field(unsigned first, unsigned count) const {
    return bits >> first & ((1U << count) - 1);
  }
  [[nodiscard]] constexpr bool bit(unsigned index) const { return field(index, 1) != 0; }
};

struct Arm64Decoded {
  std::uint64_t address = 0;
  Instruction summary;
  Arm64Word word;
};

/// Operation::apply for arm64.
Known evaluate_arm64(const Arm64Decoded& decoded, KnownState& state, KnownMemory& memory);

}  // namespace pmuprof
