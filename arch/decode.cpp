#include "arch/decode.hpp"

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

std::unique_ptr<Operation> decode_operation(Architecture architecture,
                                            std::span<const std::byte> code,
                                            std::uint64_t address) {
  if (architecture == Architecture::kX86) return decode_x86_operation(code, address);
  if (architecture == Architecture::kArm64) return decode_arm64_operation(code, address);
  return nullptr;
}

std::unique_ptr<Disassembler> make_disassembler(Architecture architecture) {
  if (architecture == Architecture::kX86) return make_x86_disassembler();
  return architecture == Architecture::kArm64 ? make_arm64_disassembler() : nullptr;
}

}  // namespace pmuprof
