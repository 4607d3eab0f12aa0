// Working out what instructions will do before they run, as far as their inputs are known.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "arch/base/instruction.hpp"

namespace pmuprof {

/// A value, if it is known.
using Known = std::optional<std::uint64_t>;

/// Each is empty when unknown.
struct ConditionFlags {
  std::optional<bool> negative;
  std::optional<bool> zero;
  std::optional<bool> carry;  ///< As on x86, where it means a borrow: the inverse of arm64's.
  std::optional<bool> overflow;
};

/// The general registers, by their numbers in instructions. On arm64, 31 is the stack pointer.
class KnownRegisters {
 public:
  static constexpr unsigned kCount = 32;

  [[nodiscard]] Known get(unsigned number) const {
    return (known_ >> number & 1U) != 0 ? Known(values_[number]) : std::nullopt;
  }
  void set(unsigned number, Known value) {
    values_[number] = value.value_or(0);
    known_ = (known_ & ~(1U << number)) | (value ? 1U << number : 0);
  }
  /// Whether some register is known in both, and differs.
  [[nodiscard]] bool contradicts(const KnownRegisters& other) const;

 private:
  std::array<std::uint64_t, kCount> values_{};
  std::uint32_t known_ = 0;
};

struct KnownState {
  KnownRegisters registers;
  ConditionFlags flags;
  Known thread_pointer;
};

/// Memory as the instructions so far will have left it.
class KnownMemory {
 public:
  /// A saved register is on the stack, where no other thread has any business with it.
  enum class Content : std::uint8_t { kData, kSavedRegister };

  KnownMemory() = default;
  KnownMemory(const KnownMemory&) = delete;
  KnownMemory& operator=(const KnownMemory&) = delete;
  virtual ~KnownMemory() = default;

  /// Up to 8 bytes.
  virtual Known load(Known address, unsigned size, Content content) = 0;
  /// A store to an unknown address may have changed anything that is writable.
  virtual void store(Known address, unsigned size, Known value) = 0;
};

/// A decoded instruction that can be applied to what is known.
class Operation {
 public:
  enum class Trait : std::uint8_t {
    kNone,
    kResumable,       ///< An interrupt can find it half done, with registers changed.
    kLoadExclusive,   ///< Any stop between this...
    kStoreExclusive,  ///< ...and this makes the store fail.
  };

  Operation(Instruction instruction, Trait trait) : instruction_(instruction), trait_(trait) {}
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  virtual ~Operation() = default;

  [[nodiscard]] const Instruction& instruction() const { return instruction_; }
  [[nodiscard]] Trait trait() const { return trait_; }

  /// Returns where control goes next. Whatever it may change in a way that is not modelled becomes
  /// unknown, so a known value is never a guess.
  virtual Known apply(KnownState& state, KnownMemory& memory) const = 0;

 private:
  Instruction instruction_;
  Trait trait_;
};

}  // namespace pmuprof
