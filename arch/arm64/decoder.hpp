#pragma once

#include "arch/base/disassembler.hpp"
#include "arch/base/operation.hpp"

namespace pmuprof {

std::optional<Instruction> decode_arm64_instruction(std::span<const std::byte> code,
                                                    std::uint64_t address);

std::unique_ptr<Operation> decode_arm64_operation(std::span<const std::byte> code,
                                                  std::uint64_t address);

/// By Capstone; null if that is not installed.
std::unique_ptr<Disassembler> make_arm64_disassembler();

}  // namespace pmuprof
