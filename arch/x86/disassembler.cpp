#include <Zydis/Zydis.h>

#include <array>

#include "arch/x86/decoder.hpp"

namespace pmuprof {
namespace {

bool zydis_failed(ZyanStatus status) { return status >> 31U != 0; }

class X86Disassembler final : public Disassembler {
 public:
  X86Disassembler() {
    ZydisDecoderInit(&decoder_, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisFormatterInit(&formatter_, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter_, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    for (const auto padding :
         {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
          ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
      ZydisFormatterSetProperty(&formatter_, padding, ZYDIS_PADDING_DISABLED);
    }
  }

  InstructionText read(std::span<const std::byte> code, std::uint64_t address) override {
    ZydisDecodedInstruction details{};
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
    std::array<char, 256> text{};
    if (zydis_failed(ZydisDecoderDecodeFull(&decoder_, code.data(), code.size(), &details,
                                            operands.data())) ||
        zydis_failed(ZydisFormatterFormatInstruction(&formatter_, &details, operands.data(),
                                                     details.operand_count_visible, text.data(),
                                                     text.size(), address, nullptr))) {
      return as_data(code.first(1));
    }
    return {.length = details.length, .text = text.data()};
  }

 private:
  ZydisDecoder decoder_{};
  ZydisFormatter formatter_{};
};

}  // namespace

std::unique_ptr<Disassembler> make_x86_disassembler() {
  return std::make_unique<X86Disassembler>();
}

}  // namespace pmuprof
