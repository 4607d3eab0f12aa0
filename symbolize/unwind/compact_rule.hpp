#pragma once

#include "symbolize/unwind/frame_state.hpp"

namespace pmuprof {

/// The form of nearly every row of an unwind table: the caller's stack pointer is a register plus a
/// constant, and what the function saved lies at fixed distances from there.
struct CompactRule {
  struct Slot {
    std::uint8_t number = 0;
    std::int32_t offset = 0;

    bool operator==(const Slot&) const = default;
  };

  std::uint8_t base = 0;
  std::uint8_t slot_count = 0;
  std::int32_t offset = 0;
  std::array<Slot, 12> slots{};
  std::uint64_t lost = 0;  ///< A bit for each register whose saved value cannot be found.

  bool operator==(const CompactRule&) const = default;
  [[nodiscard]] std::uint64_t hash() const;

  /// The rule at a function's first instruction.
  static CompactRule at_entry(const CallingConvention& convention);

  Step apply(const CallingConvention& convention, const StackCopy& stack,
             FrameRegisters& registers) const;
};

}  // namespace pmuprof
