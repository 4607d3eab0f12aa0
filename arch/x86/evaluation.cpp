#include "arch/x86/evaluation.hpp"

#include <span>

#include "arch/base/arithmetic.hpp"

namespace pmuprof {
namespace {

class X86Evaluation {
 public:
  X86Evaluation(const X86Decoded& decoded, KnownState& state, KnownMemory& memory)
      : decoded_(&decoded),
        details_(&decoded.details),
        state_(&state),
        memory_(&memory),
        next_(decoded.address + decoded.summary.length) {}

  Known run() {
    if (decoded_->summary.flow != Flow::kNext) return branch();
    if (!move() && !calculate() && !use_stack()) forget_outputs();
    return next_;
  }

 private:
  using Operand = ZydisDecodedOperand;
  static constexpr unsigned kRsp = 4;
  static constexpr unsigned kRbp = 5;

  [[nodiscard]] const Operand& operand(std::size_t index) const {
    return decoded_->operands[index];
  }
  [[nodiscard]] unsigned width() const { return operand(0).size; }

  static std::optional<unsigned> number_of(ZydisRegister name) {
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15) return std::nullopt;
    return static_cast<unsigned>(whole - ZYDIS_REGISTER_RAX);
  }
  static unsigned bits_of(ZydisRegister name) {
    return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, name);
  }
  static unsigned first_bit_of(ZydisRegister name) {
    return name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH ? 8 : 0;
  }

  [[nodiscard]] Known read_register(ZydisRegister name) const {
    if (name == ZYDIS_REGISTER_NONE) return 0;
    if (name == ZYDIS_REGISTER_RIP) return next_;
    const std::optional<unsigned> number = number_of(name);
    const Known whole = number ? state_->registers.get(*number) : std::nullopt;
    return whole ? Known(low_bits(*whole >> first_bit_of(name), bits_of(name))) : std::nullopt;
  }

  void write_register(ZydisRegister name, Known value) {
    const std::optional<unsigned> number = number_of(name);
    if (!number) {
      if (name == ZYDIS_REGISTER_FS) state_->thread_pointer.reset();
      return;
    }
    const unsigned bits = bits_of(name);
    Known whole = low_bits(value, bits);
    if (whole && bits < 32) {  // Only these leave the rest of the register as it was.
      const Known old = state_->registers.get(*number);
      const std::uint64_t mask = low_bits(UINT64_MAX, bits) << first_bit_of(name);
      whole = old ? Known((*old & ~mask) | *whole << first_bit_of(name)) : std::nullopt;
    }
    state_->registers.set(*number, whole);
  }

  [[nodiscard]] Known offset_of(const Operand& place) const {
    const Known index = read_register(place.mem.index);
    if (!index) return std::nullopt;
    const std::uint64_t rest =
        (*index * place.mem.scale) + static_cast<std::uint64_t>(place.mem.disp.value);
    return low_bits(plus(read_register(place.mem.base), rest), details_->address_width);
  }

  [[nodiscard]] Known address_of(const Operand& place) const {
    if (place.mem.type != ZYDIS_MEMOP_TYPE_MEM || place.mem.segment == ZYDIS_REGISTER_GS)
      return std::nullopt;
    return plus(offset_of(place),
                place.mem.segment == ZYDIS_REGISTER_FS ? state_->thread_pointer : 0);
  }

  Known read(const Operand& source) {
    if (source.type == ZYDIS_OPERAND_TYPE_REGISTER) return read_register(source.reg.value);
    if (source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return source.imm.value.u;
    if (source.type != ZYDIS_OPERAND_TYPE_MEMORY || source.size > 64) return std::nullopt;
    return memory_->load(address_of(source), source.size / 8U, KnownMemory::Content::kData);
  }

  void write(const Operand& place, Known value) {
    if (place.type == ZYDIS_OPERAND_TYPE_REGISTER) write_register(place.reg.value, value);
    if (place.type == ZYDIS_OPERAND_TYPE_MEMORY)
      memory_->store(address_of(place), place.size / 8U, value);
  }

  void push(Known value) {
    const Known top = plus(state_->registers.get(kRsp), -std::uint64_t{8});
    state_->registers.set(kRsp, top);
    memory_->store(top, 8, value);
  }

  Known pop(std::uint64_t extra_bytes = 0) {
    const Known top = state_->registers.get(kRsp);
    state_->registers.set(kRsp, plus(top, 8 + extra_bytes));
    return memory_->load(top, 8, KnownMemory::Content::kSavedRegister);
  }

  /// Jcc, SETcc and CMOVcc all have their condition in the low bits of the opcode.
  [[nodiscard]] std::optional<bool> condition() const {
    return flags_satisfy(state_->flags, static_cast<Condition>(details_->opcode >> 1 & 7),
                         (details_->opcode & 1) != 0);
  }

  [[nodiscard]] bool in_opcode_row(ZydisOpcodeMap map, unsigned row) const {
    return details_->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && details_->opcode_map == map &&
           (details_->opcode & 0xf0U) == row;
  }

  Known branch() {
    // Intel and AMD disagree on what an operand-size prefix does to a branch, unless REX.W is set.
    const bool narrowed =
        (details_->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE) != 0 && details_->raw.rex.W == 0;
    if (narrowed || details_->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) return std::nullopt;
    const Known direct = decoded_->summary.target;
    switch (details_->mnemonic) {
      case ZYDIS_MNEMONIC_JMP:
        return direct ? direct : read(operand(0));
      case ZYDIS_MNEMONIC_CALL: {
        const Known target = direct ? direct : read(operand(0));
        push(next_);
        return target;
      }
      case ZYDIS_MNEMONIC_RET:
        return pop(details_->raw.imm[0].value.u & 0xffff);
      default:
        break;
    }
    if (!in_opcode_row(ZYDIS_OPCODE_MAP_DEFAULT, 0x70) && !in_opcode_row(ZYDIS_OPCODE_MAP_0F, 0x80))
      return std::nullopt;
    const std::optional<bool> taken = condition();
    if (!taken) return std::nullopt;
    return *taken ? direct : next_;
  }

  bool move() {
    switch (details_->mnemonic) {
      case ZYDIS_MNEMONIC_NOP:
        break;
      case ZYDIS_MNEMONIC_MOV:
      case ZYDIS_MNEMONIC_MOVZX:
        write(operand(0), read(operand(1)));
        break;
      case ZYDIS_MNEMONIC_MOVSX:
      case ZYDIS_MNEMONIC_MOVSXD:
      case ZYDIS_MNEMONIC_CDQE:
        write(operand(0), sign_extended(read(operand(1)), operand(1).size));
        break;
      case ZYDIS_MNEMONIC_LEA:
        write(operand(0), offset_of(operand(1)));
        break;
      default:
        return move_conditionally();
    }
    return true;
  }

  bool move_conditionally() {
    const bool selects = in_opcode_row(ZYDIS_OPCODE_MAP_0F, 0x40);
    if (!selects && !in_opcode_row(ZYDIS_OPCODE_MAP_0F, 0x90)) return false;
    const std::optional<bool> holds = condition();
    if (!holds) return false;
    write(operand(0), selects ? read(operand(*holds ? 1 : 0)) : Known(*holds ? 1 : 0));
    return true;
  }

  bool calculate() {
    switch (details_->mnemonic) {
      case ZYDIS_MNEMONIC_ADD:
        write(operand(0), combine(Arithmetic::kAdd));
        break;
      case ZYDIS_MNEMONIC_SUB:
        write(operand(0), combine(Arithmetic::kSubtract));
        break;
      case ZYDIS_MNEMONIC_AND:
        write(operand(0), combine(Arithmetic::kAnd));
        break;
      case ZYDIS_MNEMONIC_OR:
        write(operand(0), combine(Arithmetic::kOr));
        break;
      case ZYDIS_MNEMONIC_XOR:
        write(operand(0), combine(Arithmetic::kXor));
        break;
      case ZYDIS_MNEMONIC_CMP:
        combine(Arithmetic::kSubtract);
        break;
      case ZYDIS_MNEMONIC_TEST:
        combine(Arithmetic::kAnd);
        break;
      case ZYDIS_MNEMONIC_INC:
        count_by_one(Arithmetic::kAdd);
        break;
      case ZYDIS_MNEMONIC_DEC:
        count_by_one(Arithmetic::kSubtract);
        break;
      case ZYDIS_MNEMONIC_NEG:
        write(operand(0), with_flags(Arithmetic::kSubtract, 0, read(operand(0))));
        break;
      case ZYDIS_MNEMONIC_NOT:
        write(operand(0), compute(Arithmetic::kXor, read(operand(0)), UINT64_MAX, width()).value);
        break;
      case ZYDIS_MNEMONIC_SHL:
        return shift(Shift::kLeft);
      case ZYDIS_MNEMONIC_SHR:
        return shift(Shift::kRight);
      case ZYDIS_MNEMONIC_SAR:
        return shift(Shift::kRightSigned);
      case ZYDIS_MNEMONIC_IMUL:
        return multiply();
      default:
        return false;
    }
    return true;
  }

  Known with_flags(Arithmetic arithmetic, Known left, Known right) {
    const Computed result = compute(arithmetic, left, right, width());
    state_->flags = result.flags;
    return result.value;
  }

  Known combine(Arithmetic arithmetic) {
    const bool clears = arithmetic == Arithmetic::kXor &&
                        operand(0).type == ZYDIS_OPERAND_TYPE_REGISTER &&
                        operand(1).type == ZYDIS_OPERAND_TYPE_REGISTER &&
                        operand(0).reg.value == operand(1).reg.value;
    if (clears) return with_flags(arithmetic, 0, 0);
    return with_flags(arithmetic, read(operand(0)), read(operand(1)));
  }

  void count_by_one(Arithmetic arithmetic) {
    const std::optional<bool> carry = state_->flags.carry;
    write(operand(0), with_flags(arithmetic, read(operand(0)), 1));
    state_->flags.carry = carry;
  }

  bool shift(Shift direction) {
    const Known count = low_bits(read(operand(1)), width() == 64 ? 6 : 5);
    if (!count || *count == 0 || *count >= width()) return false;
    const Known value =
        shifted(direction, read(operand(0)), static_cast<unsigned>(*count), width());
    write(operand(0), with_flags(Arithmetic::kOr, value, 0));
    state_->flags.carry.reset();
    state_->flags.overflow.reset();
    return true;
  }

  bool multiply() {
    const std::size_t count = details_->operand_count_visible;
    if (count < 2) return false;
    const Known left = read(operand(count - 2));
    const Known right = read(operand(count - 1));
    write(operand(0), left && right ? Known(*left * *right) : std::nullopt);
    state_->flags = {};
    return true;
  }

  bool use_stack() {
    if (details_->operand_width != 64) return false;
    switch (details_->mnemonic) {
      case ZYDIS_MNEMONIC_PUSH:
        push(read(operand(0)));
        break;
      case ZYDIS_MNEMONIC_POP:
        write(operand(0), pop());
        break;
      case ZYDIS_MNEMONIC_LEAVE:
        state_->registers.set(kRsp, state_->registers.get(kRbp));
        state_->registers.set(kRbp, pop());
        break;
      default:
        return false;
    }
    return true;
  }

  /// Whether the operand tells just which bytes the instruction can write.
  [[nodiscard]] bool bounds_its_store(const Operand& place) const {
    const ZydisInstructionCategory category = details_->meta.category;
    return place.visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT && place.size != 0 &&
           category != ZYDIS_CATEGORY_BITBYTE && category != ZYDIS_CATEGORY_XSAVE &&
           category != ZYDIS_CATEGORY_XSAVEOPT && category != ZYDIS_CATEGORY_AMX_TILE &&
           category != ZYDIS_CATEGORY_POP;
  }

  /// Whether it can change more than its operands say, as a call to a hypervisor does.
  [[nodiscard]] bool has_hidden_effects() const {
    const ZydisInstructionCategory category = details_->meta.category;
    return category == ZYDIS_CATEGORY_SYSTEM || category == ZYDIS_CATEGORY_VTX ||
           category == ZYDIS_CATEGORY_SGX || category == ZYDIS_CATEGORY_RDWRFSGS ||
           category == ZYDIS_CATEGORY_CLZERO || category == ZYDIS_CATEGORY_IO ||
           details_->mnemonic == ZYDIS_MNEMONIC_ENTER;
  }

  void forget_outputs() {
    if (has_hidden_effects()) {
      *state_ = {};
      memory_->store(std::nullopt, 0, std::nullopt);
      return;
    }
    const auto is_output = [](const Operand& place) {
      return (place.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    };
    const std::span operands(decoded_->operands.data(), details_->operand_count);
    // Memory goes first, while the registers still say where.
    for (const Operand& place : operands) {
      if (place.type != ZYDIS_OPERAND_TYPE_MEMORY || !is_output(place)) continue;
      memory_->store(bounds_its_store(place) ? address_of(place) : std::nullopt, place.size / 8U,
                     std::nullopt);
    }
    for (const Operand& place : operands) {
      if (place.type == ZYDIS_OPERAND_TYPE_REGISTER && is_output(place)) write(place, std::nullopt);
      // A string instruction moves its pointers, and Zydis does not list them all as outputs.
      if (place.type == ZYDIS_OPERAND_TYPE_MEMORY &&
          place.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN) {
        write_register(place.mem.base, std::nullopt);
      }
    }
    const ZydisAccessedFlags* flags = details_->cpu_flags;
    if (flags == nullptr || (flags->modified | flags->set_0 | flags->set_1 | flags->undefined) != 0)
      state_->flags = {};
  }

  const X86Decoded* decoded_;
  const ZydisDecodedInstruction* details_;
  KnownState* state_;
  KnownMemory* memory_;
  std::uint64_t next_;
};

}  // namespace

Known evaluate_x86(const X86Decoded& decoded, KnownState& state, KnownMemory& memory) {
  return X86Evaluation(decoded, state, memory).run();
}

}  // namespace pmuprof
