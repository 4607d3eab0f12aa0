// What an unwinder must know of a CPU. Registers go by their DWARF numbers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "arch/base/architecture.hpp"

namespace pmuprof {

inline constexpr unsigned kMostRegisters = 33;

struct CallingConvention {
  Architecture architecture = Architecture::kOther;
  std::uint16_t elf_machine = 0;
  unsigned stack_pointer = 0;
  unsigned frame_pointer = 0;
  unsigned return_address = 0;  ///< The link register, or the program counter if there is none.
  unsigned program_counter = 0;
  std::uint64_t callee_saved = 0;  ///< A bit for each register.
  std::uint64_t address_mask = 0;  ///< Takes the signature off a return address.
  /// Each register's bit in a sample's register mask.
  std::span<const std::uint8_t> sample_bits;

  [[nodiscard]] bool has_link_register() const { return return_address != program_counter; }
  /// The mask that asks the kernel for all of the registers.
  [[nodiscard]] std::uint64_t sample_mask() const;
};

/// That of 64-bit programs; null for an architecture that cannot be unwound.
const CallingConvention* calling_convention(Architecture architecture);

/// Whether the instruction at `offset` in a linker's section of stubs finds the stack as the call
/// left it. Most linkers write no unwind table for these sections.
bool is_frameless_stub(Architecture architecture, std::string_view section,
                       std::span<const std::byte> code, std::size_t offset);

/// If `code` starts with a return from a signal handler that has no unwind table: how far above the
/// stack pointer the interrupted registers lie, in order.
std::optional<std::uint64_t> signal_context_offset(Architecture architecture,
                                                   std::span<const std::byte> code);

}  // namespace pmuprof
