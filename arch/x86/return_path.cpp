#include "arch/x86/return_path.hpp"

#include <Zydis/Zydis.h>

#include <array>
#include <deque>
#include <map>
#include <unordered_set>
#include <utility>

namespace pmuprof {
namespace {

constexpr std::uint8_t kPathRegisters = 16;
constexpr std::uint8_t kPathSp = 4;
constexpr std::uint8_t kPathBp = 5;

struct PathInstruction {
  ZydisDecodedInstruction details{};
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
};

std::optional<PathInstruction> decode_on_path(std::span<const std::byte> code, unsigned word_size) {
  const bool is_long = word_size == 8;
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, is_long ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                   is_long ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
  PathInstruction decoded;
  if (code.empty()) return std::nullopt;
  const ZyanStatus status = ZydisDecoderDecodeFull(&decoder, code.data(), code.size(),
                                                   &decoded.details, decoded.operands.data());
  return status >> 31 == 0 ? std::optional(decoded) : std::nullopt;
}

/// Of the general register that `name` is, or is part of, as instructions number them.
std::optional<std::size_t> path_register(ZydisRegister name) {
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15) return std::nullopt;
  return static_cast<std::size_t>(whole - ZYDIS_REGISTER_RAX);
}

/// A value in terms of the registers and the memory at the start of the path.
struct PathValue {
  enum class Kind : std::uint8_t { kUnknown, kSum, kWordAtSum };

  Kind kind = Kind::kUnknown;
  std::uint8_t base = 0;
  std::int64_t offset = 0;

  [[nodiscard]] bool is_sum() const { return kind == Kind::kSum; }
  [[nodiscard]] PathValue plus(std::int64_t more) const {
    return is_sum() ? PathValue{kind, base, offset + more} : PathValue{};
  }
  auto operator<=>(const PathValue&) const = default;
};

/// The effects of the instructions on one path.
class PathState {
 public:
  explicit PathState(unsigned word_size) : word_(word_size) {
    for (std::uint8_t number = 0; number < kPathRegisters; ++number) {
      registers_[number] = {PathValue::Kind::kSum, number, 0};
    }
  }

  /// For any instruction but a branch.
  void apply(const PathInstruction& instruction) {
    const ZydisDecodedOperand& first = instruction.operands[0];
    const ZydisDecodedOperand& second = instruction.operands[1];
    const ZydisMnemonic mnemonic = instruction.details.mnemonic;
    const bool is_sum = mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB;
    if (mnemonic == ZYDIS_MNEMONIC_PUSH) {
      const PathValue value = read(first);
      registers_[kPathSp] = registers_[kPathSp].plus(-word_);
      stores_[registers_[kPathSp]] = value;
    } else if (mnemonic == ZYDIS_MNEMONIC_POP) {
      write(first, pop());
    } else if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
      registers_[kPathSp] = registers_[kPathBp];
      registers_[kPathBp] = pop();
    } else if (mnemonic == ZYDIS_MNEMONIC_MOV) {
      write(first, read(second));
    } else if (mnemonic == ZYDIS_MNEMONIC_LEA) {
      write(first, address_of(second));
    } else if (is_sum && second.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
      const std::int64_t amount = second.imm.value.s;
      write(first, read(first).plus(mnemonic == ZYDIS_MNEMONIC_ADD ? amount : -amount));
    } else {
      for (const ZydisDecodedOperand& operand :
           std::span(instruction.operands).first(instruction.details.operand_count)) {
        if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) write(operand, {});
      }
    }
  }

  /// Whether the stack is aligned as at the last call. It is not once the path has run from a call
  /// that never returns into the next function.
  bool note_call() {
    constexpr std::int64_t kAlignment = 16;
    const PathValue top = registers_[kPathSp];
    const PathValue last = std::exchange(top_at_call_, top);
    if (!top.is_sum()) return false;
    return !last.is_sum() || last.base != top.base || (last.offset - top.offset) % kAlignment == 0;
  }

  std::optional<ReturnPath> leave() {
    const PathValue slot = registers_[kPathSp];
    if (pop() != PathValue{PathValue::Kind::kWordAtSum, slot.base, slot.offset}) return {};
    const PathValue frame = registers_[kPathSp];
    if ((frame.base != kPathSp && frame.base != kPathBp) || frame.offset <= 0 ||
        !std::in_range<std::int32_t>(frame.offset) || !note_call()) {
      return std::nullopt;
    }
    ReturnPath path{.base = dwarf_number(frame.base),
                    .offset = static_cast<std::int32_t>(frame.offset)};
    for (std::uint8_t number = 0; number < kPathRegisters; ++number) {
      const PathValue& value = registers_[number];
      const std::int64_t distance = value.offset - frame.offset;
      if (value == PathValue{PathValue::Kind::kSum, number, 0}) {
        path.untouched |= std::uint64_t{1} << dwarf_number(number);
      } else if (value.kind == PathValue::Kind::kWordAtSum && value.base == frame.base &&
                 std::in_range<std::int32_t>(distance)) {
        path.restored.push_back({dwarf_number(number), static_cast<std::int32_t>(distance)});
      }
    }
    return path;
  }

 private:
  [[nodiscard]] std::uint8_t dwarf_number(std::uint8_t number) const {
    constexpr std::array<std::uint8_t, 8> kLongMode{0, 2, 1, 3, 7, 6, 4, 5};
    return word_ == 8 && number < kLongMode.size() ? kLongMode[number] : number;
  }

  [[nodiscard]] bool is_word(const ZydisDecodedOperand& operand) const {
    return operand.size == 8 * word_;
  }

  [[nodiscard]] PathValue address_of(const ZydisDecodedOperand& operand) const {
    const std::optional<std::size_t> base = path_register(operand.mem.base);
    if (!base || operand.mem.index != ZYDIS_REGISTER_NONE) return {};
    return registers_[*base].plus(operand.mem.disp.value);
  }

  [[nodiscard]] PathValue word_at(const PathValue& address) const {
    if (!address.is_sum()) return {};
    const auto stored = stores_.find(address);
    if (stored != stores_.end()) return stored->second;
    return {PathValue::Kind::kWordAtSum, address.base, address.offset};
  }

  PathValue pop() {
    return word_at(std::exchange(registers_[kPathSp], registers_[kPathSp].plus(word_)));
  }

  [[nodiscard]] PathValue read(const ZydisDecodedOperand& operand) const {
    if (!is_word(operand)) return {};
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) return word_at(address_of(operand));
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) return {};
    const std::optional<std::size_t> number = path_register(operand.reg.value);
    return number ? registers_[*number] : PathValue{};
  }

  void write(const ZydisDecodedOperand& operand, PathValue value) {
    if (!is_word(operand)) value = {};
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) stores_[address_of(operand)] = value;
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) return;
    if (const auto number = path_register(operand.reg.value)) registers_[*number] = value;
  }

  std::int64_t word_;
  std::array<PathValue, kPathRegisters> registers_{};
  std::map<PathValue, PathValue> stores_;
  PathValue top_at_call_;
};

using OpenPaths = std::deque<std::pair<std::uint64_t, PathState>>;

bool ends_path(ZydisMnemonic mnemonic) {
  return mnemonic == ZYDIS_MNEMONIC_HLT || mnemonic == ZYDIS_MNEMONIC_INT3 ||
         mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_UD1;
}

/// Paths that pass a call go last, since those that pass none are certain.
void extend_path(const ReturnSearch& search, const PathInstruction& instruction, std::uint64_t next,
                 PathState state, OpenPaths& paths) {
  const ZydisDecodedOperand& first = instruction.operands[0];
  const ZydisMnemonic mnemonic = instruction.details.mnemonic;
  if (mnemonic == ZYDIS_MNEMONIC_CALL) {
    if (search.aligns_calls && state.note_call()) paths.emplace_back(next, std::move(state));
    return;
  }
  if (ends_path(mnemonic)) return;
  if (first.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && first.imm.is_relative != 0) {
    paths.emplace_front(next + first.imm.value.u, state);
  }
  if (mnemonic == ZYDIS_MNEMONIC_JMP) return;
  state.apply(instruction);
  paths.emplace_front(next, std::move(state));
}

}  // namespace

std::optional<ReturnPath> find_x86_return(const ReturnSearch& search, std::uint64_t start) {
  constexpr std::size_t kMostInstructions = 1000;
  PathState initial(search.word_size);
  if (search.starts_after_call && !(search.aligns_calls && initial.note_call())) return {};
  OpenPaths paths;
  paths.emplace_back(start, std::move(initial));
  std::unordered_set<std::uint64_t> seen;
  while (!paths.empty() && seen.size() < kMostInstructions) {
    auto [address, state] = std::move(paths.front());
    paths.pop_front();
    if (!seen.insert(address).second) continue;
    const auto instruction = decode_on_path(search.code(address), search.word_size);
    if (!instruction) continue;
    if (instruction->details.meta.category != ZYDIS_CATEGORY_RET) {
      extend_path(search, *instruction, address + instruction->details.length, std::move(state),
                  paths);
    } else if (std::optional<ReturnPath> path = state.leave()) {
      return path;
    }
  }
  return std::nullopt;
}

bool ends_with_x86_call(std::span<const std::byte> code, unsigned word_size) {
  constexpr std::size_t kLongestCall = 7;  // Without prefixes.
  for (std::size_t length = 2; length <= kLongestCall && length <= code.size(); ++length) {
    const std::optional<PathInstruction> last = decode_on_path(code.last(length), word_size);
    if (last && last->details.mnemonic == ZYDIS_MNEMONIC_CALL && last->details.length == length) {
      return true;
    }
  }
  return false;
}

}  // namespace pmuprof
