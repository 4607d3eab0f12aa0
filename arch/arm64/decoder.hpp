#pragma once

#include "arch/base/operation.hpp"

namespace pmuprof {

std::optional<Instruction> decode_arm64_instruction(std::span<const std::byte> code,
                                                    std::uint64_t address);

std::unique_ptr<Operation> decode_arm64_operation(std::span<const std::byte> code,
                                                  std::uint64_t address);

}  // namespace pmuprof
