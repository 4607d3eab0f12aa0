// What is known of a thread while its stack is unwound.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "arch/call_frames.hpp"
#include "core/base/bytes.hpp"

namespace pmuprof {

using Word = std::uint64_t;

/// The registers of one frame, by DWARF number.
class FrameRegisters {
 public:
  [[nodiscard]] std::optional<Word> operator[](Word number) const {
    if (number >= kMostRegisters || (known_ >> number & 1U) == 0) return std::nullopt;
    return values_[number];
  }

  void set(unsigned number, std::optional<Word> value) {
    const std::uint64_t bit = std::uint64_t{1} << number;
    known_ = value ? known_ | bit : known_ & ~bit;
    values_[number] = value.value_or(0);
  }

  /// Forgets all but those whose bit is in `mask`.
  void keep_only(std::uint64_t mask) { known_ &= mask; }

 private:
  std::array<Word, kMostRegisters> values_{};
  std::uint64_t known_ = 0;
};

/// The top of a stack, as the kernel copied it.
struct StackCopy {
  Word start = 0;
  Bytes bytes;
  unsigned word_size = sizeof(Word);

  [[nodiscard]] std::optional<Word> read(Word address) const {
    if (bytes.size() < word_size || address - start > bytes.size() - word_size) return {};
    const std::byte* const word = bytes.data() + (address - start);
    return word_size == sizeof(Word) ? load<Word>(word) : load<std::uint32_t>(word);
  }

  /// Compilers leave a register's rule standing after an epilogue has popped it. Its slot is then
  /// just below the stack pointer, and the register holds the value itself.
  [[nodiscard]] bool was_popped(Word slot) const {
    constexpr Word kLargestSaveArea = 512;
    return slot < start && start - slot <= kLargestSaveArea;
  }
};

/// How a step from a frame to its caller went. On success, the registers are the caller's.
enum class Step : std::uint8_t {
  kCaller,
  kInterrupted,  ///< The "caller" is where a signal arrived.
  kOutermost,
  kNeverCalled,     ///< This frame is a return address that the maker of a fiber put at its base.
  kOtherStack,      ///< The callers are on another stack, and frame pointers lead there.
  kOutOfStack,      ///< It needs what the copy of the stack does not hold.
  kOutOfRegisters,  ///< There is a rule, but it needs a register that an earlier step lost.
  kNoRule,
};

}  // namespace pmuprof
