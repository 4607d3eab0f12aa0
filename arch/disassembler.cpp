#include "arch/disassembler.hpp"

#include <string_view>

#include "arch/arm64/disassembler.hpp"
#include "arch/x86/disassembler.hpp"

namespace pmuprof {

std::unique_ptr<Disassembler> make_disassembler(Architecture architecture) {
  if (architecture == Architecture::kX86) return make_x86_disassembler();
  return architecture == Architecture::kArm64 ? make_arm64_disassembler() : nullptr;
}

InstructionText as_data(std::span<const std::byte> bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const std::byte byte : bytes) {
    text += text.empty() ? ".byte 0x" : ", 0x";
    text += kDigits[std::to_integer<std::size_t>(byte) / 16];
    text += kDigits[std::to_integer<std::size_t>(byte) % 16];
  }
  return {.length = bytes.size(), .text = text, .is_known = false};
}

}  // namespace pmuprof
