#include "arch/instruction.hpp"

#include "arch/arm64/decoder.hpp"
#include "arch/x86/decoder.hpp"

namespace pmuprof {

std::optional<Instruction> decode_instruction(Architecture architecture,
                                              std::span<const std::byte> code,
                                              std::uint64_t address) {
  if (architecture == Architecture::kX86) return decode_x86_instruction(code, address);
  if (architecture == Architecture::kArm64) return decode_arm64_instruction(code, address);
  return std::nullopt;
}

}  // namespace pmuprof
