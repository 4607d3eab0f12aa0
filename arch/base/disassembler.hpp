// Machine code as text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "arch/base/architecture.hpp"

namespace pmuprof {

struct InstructionText {
  std::size_t length = 0;  ///< At least 1.
  std::string text;
  bool is_known = true;  ///< If not, the text gives the bytes as data.
};

class Disassembler {
 public:
  Disassembler() = default;
  Disassembler(const Disassembler&) = delete;
  Disassembler(Disassembler&&) = delete;
  Disassembler& operator=(const Disassembler&) = delete;
  Disassembler& operator=(Disassembler&&) = delete;
  virtual ~Disassembler() = default;

  /// The instruction that `code` starts with, if it sits at `address`. `code` must not be empty.
  virtual InstructionText read(std::span<const std::byte> code, std::uint64_t address) = 0;
};

/// ".byte 0x0f, 0xff"
InstructionText as_data(std::span<const std::byte> bytes);

}  // namespace pmuprof
