// Integer arithmetic of any width up to 64 bits, on values that may be unknown.
#pragma once

#include "arch/base/operation.hpp"

namespace pmuprof {

constexpr std::uint64_t low_bits(std::uint64_t value, unsigned bits) {
  return bits >= 64 ? value : value & ((std::uint64_t{1} << bits) - 1);
}

constexpr std::uint64_t sign_extended(std::uint64_t value, unsigned bits) {
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(value << (64 - bits)) >> (64 - bits));
}

constexpr Known low_bits(Known value, unsigned bits) {
  return value ? Known(low_bits(*value, bits)) : std::nullopt;
}

constexpr Known sign_extended(Known value, unsigned bits) {
  return value ? Known(sign_extended(*value, bits)) : std::nullopt;
}

constexpr Known plus(Known left, Known right) {
  return left && right ? Known(*left + *right) : std::nullopt;
}

enum class Arithmetic : std::uint8_t { kAdd, kSubtract, kAnd, kOr, kXor };
enum class Shift : std::uint8_t { kLeft, kRight, kRightSigned, kRotateRight };

struct Computed {
  Known value;
  ConditionFlags flags;  ///< After a subtraction, carry means a borrow.
};

Computed compute(Arithmetic arithmetic, Known left, Known right, unsigned bits);

/// `count` is less than `bits`.
Known shifted(Shift shift, Known value, unsigned count, unsigned bits);

/// What conditional instructions ask of the flags. kBelow takes carry to mean a borrow.
enum class Condition : std::uint8_t {
  kOverflow,
  kBelow,
  kEqual,
  kBelowOrEqual,
  kNegative,
  kUnmodelled,
  kLess,
  kLessOrEqual,
};

std::optional<bool> flags_satisfy(const ConditionFlags& flags, Condition condition, bool negated);

}  // namespace pmuprof
