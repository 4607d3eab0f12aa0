#pragma once

#include "arch/base/disassembler.hpp"
#include "arch/base/operation.hpp"

namespace pmuprof {

std::optional<Instruction> decode_x86_instruction(std::span<const std::byte> code,
                                                  std::uint64_t address);

std::unique_ptr<Operation> decode_x86_operation(std::span<const std::byte> code,
                                                std::uint64_t address);

/// In Intel's syntax, by Zydis.
std::unique_ptr<Disassembler> make_x86_disassembler();

}  // namespace pmuprof
