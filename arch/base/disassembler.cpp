#include "arch/base/disassembler.hpp"

#include <string_view>

namespace pmuprof {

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
