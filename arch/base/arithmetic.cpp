#include "arch/base/arithmetic.hpp"

namespace pmuprof {
namespace {

std::optional<bool> either_holds(std::optional<bool> first, std::optional<bool> second) {
  if (first.value_or(false) || second.value_or(false)) return true;
  return first && second ? std::optional(false) : std::nullopt;
}

std::optional<bool> plain_condition(const ConditionFlags& flags, Condition condition) {
  std::optional<bool> less;
  if (flags.negative && flags.overflow) less = *flags.negative != *flags.overflow;
  switch (condition) {
    case Condition::kOverflow:
      return flags.overflow;
    case Condition::kBelow:
      return flags.carry;
    case Condition::kEqual:
      return flags.zero;
    case Condition::kBelowOrEqual:
      return either_holds(flags.carry, flags.zero);
    case Condition::kNegative:
      return flags.negative;
    case Condition::kLess:
      return less;
    case Condition::kLessOrEqual:
      return either_holds(less, flags.zero);
    case Condition::kUnmodelled:
      break;
  }
  return std::nullopt;
}

}  // namespace

Computed compute(Arithmetic arithmetic, Known left, Known right, unsigned bits) {
  if (!left || !right) return {};
  const std::uint64_t a = low_bits(*left, bits);
  const std::uint64_t b = low_bits(*right, bits);
  const auto top_bit = [&](std::uint64_t word) { return (word >> (bits - 1) & 1) != 0; };
  std::uint64_t value = 0;
  bool carry = false;
  bool overflow = false;
  switch (arithmetic) {
    case Arithmetic::kAdd:
      value = low_bits(a + b, bits);
      carry = value < a;
      overflow = top_bit(~(a ^ b) & (a ^ value));
      break;
    case Arithmetic::kSubtract:
      value = low_bits(a - b, bits);
      carry = a < b;
      overflow = top_bit((a ^ b) & (a ^ value));
      break;
    case Arithmetic::kAnd:
      value = a & b;
      break;
    case Arithmetic::kOr:
      value = a | b;
      break;
    case Arithmetic::kXor:
      value = a ^ b;
      break;
  }
  return {value, {top_bit(value), value == 0, carry, overflow}};
}

Known shifted(Shift shift, Known value, unsigned count, unsigned bits) {
  if (!value || count == 0) return low_bits(value, bits);
  const std::uint64_t word = low_bits(*value, bits);
  switch (shift) {
    case Shift::kLeft:
      return low_bits(word << count, bits);
    case Shift::kRight:
      return word >> count;
    case Shift::kRightSigned:
      return low_bits(sign_extended(word >> count, bits - count), bits);
    case Shift::kRotateRight:
      return low_bits(word >> count | word << (bits - count), bits);
  }
  return std::nullopt;
}

std::optional<bool> flags_satisfy(const ConditionFlags& flags, Condition condition, bool negated) {
  const std::optional<bool> holds = plain_condition(flags, condition);
  return holds ? std::optional(*holds != negated) : std::nullopt;
}

}  // namespace pmuprof
