#include "arch/x86/decoder.hpp"

#include "arch/x86/evaluation.hpp"

namespace pmuprof {
namespace {

Flow x86_flow(const ZydisDecodedInstruction& details, bool direct) {
  constexpr std::uint64_t kSystemCallVector = 0x80;
  switch (details.mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
      return direct ? Flow::kCall : Flow::kIndirectCall;
    case ZYDIS_MNEMONIC_JMP:
      return direct ? Flow::kJump : Flow::kIndirectJump;
    case ZYDIS_MNEMONIC_RET:
      return Flow::kReturn;
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_UIRET:
      return Flow::kIndirectJump;
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
      return Flow::kSystemCall;
    case ZYDIS_MNEMONIC_INT:
      return details.raw.imm[0].value.u == kSystemCallVector ? Flow::kSystemCall : Flow::kTrap;
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
      return Flow::kTrap;
    default:
      return direct ? Flow::kConditional : Flow::kNext;
  }
}

std::optional<X86Decoded> decode_with_zydis(std::span<const std::byte> code,
                                            std::uint64_t address) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  X86Decoded decoded{.address = address};
  if (code.empty() || ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &decoded.details,
                                             decoded.operands.data()) >>
                              31 !=
                          0) {
    return std::nullopt;
  }
  const ZydisDecodedOperand& first = decoded.operands[0];
  const bool direct = first.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && first.imm.is_relative != 0;
  decoded.summary = {.length = decoded.details.length, .flow = x86_flow(decoded.details, direct)};
  if (direct) decoded.summary.target = address + decoded.details.length + first.imm.value.u;
  return decoded;
}

class X86Operation final : public Operation {
 public:
  explicit X86Operation(const X86Decoded& decoded)
      : Operation(decoded.summary, repeats(decoded.details) ? Trait::kResumable : Trait::kNone),
        decoded_(decoded) {}

  Known apply(KnownState& state, KnownMemory& memory) const override {
    return evaluate_x86(decoded_, state, memory);
  }

 private:
  static bool repeats(const ZydisDecodedInstruction& details) {
    return (details.attributes &
            (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) != 0;
  }

  X86Decoded decoded_;
};

}  // namespace

std::optional<Instruction> decode_x86_instruction(std::span<const std::byte> code,
                                                  std::uint64_t address) {
  const std::optional<X86Decoded> decoded = decode_with_zydis(code, address);
  return decoded ? std::optional(decoded->summary) : std::nullopt;
}

std::unique_ptr<Operation> decode_x86_operation(std::span<const std::byte> code,
                                                std::uint64_t address) {
  const std::optional<X86Decoded> decoded = decode_with_zydis(code, address);
  return decoded ? std::make_unique<X86Operation>(*decoded) : nullptr;
}

}  // namespace pmuprof
