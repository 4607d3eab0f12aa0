// Machine code of any architecture that has a decoder.
#pragma once

#include "arch/base/disassembler.hpp"
#include "arch/base/operation.hpp"

namespace pmuprof {

/// The 64-bit instruction that `code` starts with, if it sits at `address`. Nothing if the bytes
/// are too few, or are not known to the decoder.
std::optional<Instruction> decode_instruction(Architecture architecture,
                                              std::span<const std::byte> code,
                                              std::uint64_t address);

/// Null where decode_instruction gives nothing.
std::unique_ptr<Operation> decode_operation(Architecture architecture,
                                            std::span<const std::byte> code, std::uint64_t address);

/// Null for another architecture, and for arm64 if Capstone is not installed.
std::unique_ptr<Disassembler> make_disassembler(Architecture architecture);

}  // namespace pmuprof
