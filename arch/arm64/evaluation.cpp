#include "arch/arm64/evaluation.hpp"

#include <bit>

#include "arch/base/arithmetic.hpp"

namespace pmuprof {
namespace {

class Arm64Evaluation {
 public:
  Arm64Evaluation(const Arm64Decoded& decoded, KnownState& state, KnownMemory& memory)
      : decoded_(&decoded), word_(decoded.word), state_(&state), memory_(&memory) {}

  Known run() {
    if (decoded_->summary.flow != Flow::kNext) return branch();
    if (!calculate() && !transfer()) forget_outputs();
    return decoded_->address + 4;
  }

 private:
  static constexpr unsigned kLink = 30;
  static constexpr unsigned kStackOrZero = 31;

  [[nodiscard]] unsigned rd() const { return word_.field(0, 5); }
  [[nodiscard]] unsigned rn() const { return word_.field(5, 5); }
  [[nodiscard]] unsigned rm() const { return word_.field(16, 5); }
  [[nodiscard]] unsigned width() const { return word_.bit(31) ? 64 : 32; }
  [[nodiscard]] std::uint64_t signed_field(unsigned first, unsigned count) const {
    return sign_extended(std::uint64_t{word_.field(first, count)}, count);
  }

  /// These two take 31 for the zero register.
  [[nodiscard]] Known read(unsigned number) const {
    return number == kStackOrZero ? 0 : state_->registers.get(number);
  }
  void write(unsigned number, Known value) {
    if (number != kStackOrZero) state_->registers.set(number, value);
  }

  [[nodiscard]] std::optional<bool> condition(unsigned code) const {
    constexpr std::array kConditions{
        Condition::kEqual,        Condition::kBelow, Condition::kNegative,   Condition::kOverflow,
        Condition::kBelowOrEqual, Condition::kLess,  Condition::kLessOrEqual};
    constexpr std::array kEvenCodeNegates{false, true, false, false, true, true, true};
    if (code / 2 >= kConditions.size()) return true;
    return flags_satisfy(state_->flags, kConditions[code / 2],
                         kEvenCodeNegates[code / 2] != (code % 2 != 0));
  }

  [[nodiscard]] std::optional<bool> is_taken() const {
    if (word_.is(0xff000000, 0x54000000)) return condition(word_.field(0, 4));
    const Known value = read(rd());
    if (!value || !word_.is(0x7c000000, 0x34000000)) return std::nullopt;
    const unsigned tested_bit = (word_.field(31, 1) << 5) | word_.field(19, 5);
    const std::uint64_t tested =
        word_.bit(25) ? *value >> tested_bit & 1 : low_bits(*value, width());
    return (tested != 0) == word_.bit(24);
  }

  Known branch() {
    const Flow flow = decoded_->summary.flow;
    Known target = decoded_->summary.target;
    if (flow == Flow::kConditional) {
      const std::optional<bool> taken = is_taken();
      if (!taken) return std::nullopt;
      return *taken ? target : decoded_->address + 4;
    }
    if (word_.is(0xff9ffc1f, 0xd61f0000)) target = read(rn());  // Without authentication.
    if (flow == Flow::kCall || flow == Flow::kIndirectCall) write(kLink, decoded_->address + 4);
    return target;
  }

  bool calculate() {
    if (word_.is(0x1f000000, 0x10000000)) {  // adr, adrp
      const std::uint64_t offset = signed_field(5, 19) << 2 | word_.field(29, 2);
      const std::uint64_t here = decoded_->address;
      write(rd(), word_.bit(31) ? (here >> 12 << 12) + (offset << 12) : here + offset);
    } else if (word_.is(0x1f800000, 0x11000000)) {  // add, sub: an immediate
      const Known sum = add_or_subtract(state_->registers.get(rn()),
                                        word_.field(10, 12) << (word_.bit(22) ? 12 : 0));
      write_result(sum, word_.bit(29));
    } else if (word_.is(0x1f200000, 0x0b000000)) {  // add, sub: a shifted register
      write(rd(), add_or_subtract(read(rn()), shifted_register()));
    } else if (word_.is(0x1f800000, 0x12000000)) {  // and, orr, eor: an immediate
      write_result(logical(bit_pattern()), word_.field(29, 2) == 3);
    } else if (word_.is(0x1f000000, 0x0a000000)) {  // and, orr, eor: a shifted register
      const std::uint64_t inversion = word_.bit(21) ? UINT64_MAX : 0;
      write(rd(), logical(compute(Arithmetic::kXor, shifted_register(), inversion, 64).value));
    } else if (word_.is(0x1f800000, 0x12800000)) {
      move_wide();
    } else {
      return false;
    }
    return true;
  }

  /// With an immediate, 31 is the stack pointer unless the instruction sets the flags.
  void write_result(Known value, bool sets_flags) {
    if (!sets_flags || rd() != kStackOrZero) state_->registers.set(rd(), value);
  }

  [[nodiscard]] Known shifted_register() const {
    return shifted(static_cast<Shift>(word_.field(22, 2)), read(rm()), word_.field(10, 6) % width(),
                   width());
  }

  /// A run of ones, rotated within an element that repeats.
  [[nodiscard]] Known bit_pattern() const {
    const unsigned element =
        std::bit_floor((word_.field(22, 1) << 6) | (~word_.field(10, 6) & 0x3fU));
    if (element < 2) return std::nullopt;
    const std::uint64_t ones = low_bits(UINT64_MAX, (word_.field(10, 6) % element) + 1);
    std::uint64_t pattern =
        shifted(Shift::kRotateRight, ones, word_.field(16, 6) % element, element).value_or(0);
    for (unsigned filled = element; filled < 64; filled *= 2) pattern |= pattern << filled;
    return pattern;
  }

  Known add_or_subtract(Known left, Known right) {
    const bool subtracts = word_.bit(30);
    const Computed result =
        compute(subtracts ? Arithmetic::kSubtract : Arithmetic::kAdd, left, right, width());
    if (word_.bit(29)) set_flags(result.flags, subtracts);
    return result.value;
  }

  Known logical(Known right) {
    constexpr std::array kKinds{Arithmetic::kAnd, Arithmetic::kOr, Arithmetic::kXor,
                                Arithmetic::kAnd};
    const Computed result = compute(kKinds[word_.field(29, 2)], read(rn()), right, width());
    if (word_.field(29, 2) == 3) set_flags(result.flags, false);
    return result.value;
  }

  void set_flags(ConditionFlags flags, bool subtracted) {
    if (flags.carry && !subtracted) flags.carry = !*flags.carry;
    state_->flags = flags;
  }

  void move_wide() {
    const unsigned first = 16 * word_.field(21, 2);
    const std::uint64_t part = std::uint64_t{word_.field(5, 16)} << first;
    std::uint64_t value = word_.bit(30) ? part : ~part;
    if (word_.bit(29)) {  // movk
      const Known old = read(rd());
      if (!old) {
        write(rd(), std::nullopt);
        return;
      }
      value = (*old & ~(std::uint64_t{0xffff} << first)) | part;
    }
    write(rd(), low_bits(value, width()));
  }

  /// Loads and stores of general registers.
  bool transfer() {
    const Known base = state_->registers.get(rn());
    const unsigned scale = word_.field(30, 2);
    if (word_.is(0x3f000000, 0x39000000)) {  // A scaled offset.
      transfer_one(plus(base, word_.field(10, 12) << scale));
    } else if (word_.is(0x3f200000, 0x38000000)) {  // An offset in bytes, perhaps written back.
      const Known moved = plus(base, signed_field(12, 9));
      transfer_one(word_.field(10, 2) == 1 ? base : moved);
      if (word_.bit(10)) state_->registers.set(rn(), moved);
    } else if (word_.is(0x3f204c00, 0x38204800)) {  // An offset in a register.
      Known index = low_bits(read(rm()), word_.bit(13) ? 64 : 32);
      if (word_.field(13, 3) == 6) index = sign_extended(index, 32);
      transfer_one(plus(base, shifted(Shift::kLeft, index, word_.bit(12) ? scale : 0, 64)));
    } else if (word_.is(0x7e000000, 0x28000000)) {
      transfer_pair(base);
    } else {
      return false;
    }
    return true;
  }

  Known load_for(unsigned number, Known address, unsigned size) {
    const bool saved = number == kLink && rn() == kStackOrZero;
    return memory_->load(
        address, size, saved ? KnownMemory::Content::kSavedRegister : KnownMemory::Content::kData);
  }

  void transfer_one(Known address) {
    const unsigned size = 1U << word_.field(30, 2);
    const unsigned kind = word_.field(22, 2);
    if (kind == 0) {
      memory_->store(address, size, read(rd()));
    } else if (kind == 1) {
      write(rd(), load_for(rd(), address, size));
    } else if (size < 8) {  // Otherwise a prefetch.
      write(rd(),
            low_bits(sign_extended(load_for(rd(), address, size), 8 * size), kind == 2 ? 64 : 32));
    }
  }

  void transfer_pair(Known base) {
    const unsigned size = width() / 8;
    const Known moved = plus(base, signed_field(15, 7) * size);
    Known address = word_.field(23, 2) == 1 ? base : moved;
    for (const unsigned number : {rd(), word_.field(10, 5)}) {
      if (word_.bit(22)) {
        write(number, load_for(number, address, size));
      } else {
        memory_->store(address, size, read(number));
      }
      address = plus(address, size);
    }
    if (word_.bit(23)) state_->registers.set(rn(), moved);
  }

  void forget_outputs() {
    if (word_.bits == 0xd503201f || word_.is(0xffffff3f, 0xd503241f)) return;  // nop, bti
    // Data processing, in general or vector registers, writes at most Rd and the flags. The
    // exceptions sign or authenticate a pointer in a register that they do not name.
    const bool processes_data =
        word_.is(0x1c000000, 0x10000000) || word_.is(0x0a000000, 0x0a000000);
    const bool authenticates = word_.is(0xffff0000, 0xdac10000) || word_.is(0xff800000, 0xf3800000);
    state_->flags = {};
    if (processes_data && !authenticates) {
      state_->registers.set(rd(), std::nullopt);
    } else {
      state_->registers = {};
      memory_->store(std::nullopt, 0, std::nullopt);
    }
  }

  const Arm64Decoded* decoded_;
  Arm64Word word_;
  KnownState* state_;
  KnownMemory* memory_;
};

}  // namespace

Known evaluate_arm64(const Arm64Decoded& decoded, KnownState& state, KnownMemory& memory) {
  return Arm64Evaluation(decoded, state, memory).run();
}

}  // namespace pmuprof
