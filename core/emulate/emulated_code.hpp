#pragma once

#include <array>
#include <memory>
#include <vector>

#include "arch/base/instruction.hpp"
#include "core/base/bytes.hpp"
#include "core/base/ids.hpp"

namespace pmuprof {

/// A run of instructions, of which only the last can branch.
struct EmulatedBlock {
  Address start{};
  Address last{};  ///< Its last instruction.
  Address end{};
  Address target{};       ///< Of a direct branch.
  Address return_slot{};  ///< Of the latest return that led here.
  Flow flow = Flow::kNext;
  bool meets_unknown_instruction = false;  ///< One that QEMU lacks comes next.
  std::uint8_t signal = 0;                 ///< It begins a handler; kSeveralSignals if of several.
  std::uint32_t handlers_version = 0;      ///< For which `signal` holds.
  std::vector<std::uint16_t> offsets;      ///< Of each instruction.

  [[nodiscard]] Address address_of(std::size_t instruction) const {
    return instruction < offsets.size() ? start + offsets[instruction] : last;
  }
};

inline constexpr std::uint8_t kSeveralSignals = 0xff;

/// What the threads of one emulated process share.
class EmulatedCode {
 public:
  explicit EmulatedCode(Architecture architecture) : architecture_(architecture) {}
  /// For a forked child, which describes its blocks again.
  [[nodiscard]] std::shared_ptr<EmulatedCode> forked() const;

  /// Takes the body of a kBlock.
  void describe(Bytes body);
  /// Null if it was never described.
  [[nodiscard]] EmulatedBlock* block(std::uint64_t number) const {
    return number < blocks_.size() ? blocks_[number].get() : nullptr;
  }

  void set_handler(std::uint64_t signal, Address address);
  /// The signal whose handler the block begins, or 0.
  std::uint8_t signal_of(EmulatedBlock& block) const {
    if (block.handlers_version != handlers_version_) find_signal(block);
    return block.signal;
  }

  std::uint64_t maps_seen = 0;
  bool has_exited = false;
  std::vector<Address> traced_entries;  ///< Of the function that a trace is limited to.

 private:
  void find_signal(EmulatedBlock& block) const;

  Architecture architecture_;
  std::vector<std::unique_ptr<EmulatedBlock>> blocks_;
  std::array<Address, 65> handlers_{};
  std::uint32_t handlers_version_ = 0;
};

}  // namespace pmuprof
