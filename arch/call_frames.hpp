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
  unsigned word_size = 8;
  unsigned stack_pointer = 0;
  unsigned frame_pointer = 0;
  unsigned return_address = 0;  ///< The link register, or the program counter if there is none.
  unsigned program_counter = 0;
  std::uint64_t callee_saved = 0;  ///< A bit for each register.
  std::uint64_t address_mask = 0;  ///< Of the usual width.
  /// Each register's bit in a sample's register mask.
  std::span<const std::uint8_t> sample_bits;

  [[nodiscard]] bool has_link_register() const { return return_address != program_counter; }
  /// The mask that asks the kernel for all of the registers.
  [[nodiscard]] std::uint64_t sample_mask() const;
};

/// That of 64-bit programs; null for an architecture that cannot be unwound.
const CallingConvention* calling_convention(Architecture architecture);
/// That of 32-bit programs on such a machine, or null.
const CallingConvention* compat_calling_convention(Architecture architecture);

/// Whether the instruction at `offset` in a linker's section of stubs finds the stack as the call
/// left it. Most linkers write no unwind table for these sections.
bool is_frameless_stub(Architecture architecture, std::string_view section,
                       std::span<const std::byte> code, std::size_t offset);

/// How many bytes one x86-64 instruction of a prologue takes on the stack.
std::uint64_t x86_stack_growth(std::span<const std::byte> instruction);

/// Where the kernel has put the registers that a signal interrupted.
struct SignalContext {
  std::uint64_t offset = 0;             ///< From the stack pointer.
  std::span<const std::uint8_t> words;  ///< Each register's index there.
};

/// Nothing unless `code` starts with a return from a signal handler.
std::optional<SignalContext> signal_context(const CallingConvention& convention,
                                            std::span<const std::byte> code);

/// How many bytes before an instruction the functions below want to see.
inline constexpr std::size_t kCodeLookBehind = 16;

/// Whether the last instruction in `before` can be a call.
bool ends_with_call(const CallingConvention& convention, std::span<const std::byte> before);

/// Whether an instruction lies between the system call of x86's clone and where the child parts
/// from the parent. `code` starts kCodeLookBehind bytes before it.
bool is_in_clone_return(const CallingConvention& convention, std::span<const std::byte> code);

/// Whether the code that an indirect call returns to only passes the result on, as a C library
/// does to exit with that of `main` or of a thread's function.
bool passes_result_on(const CallingConvention& convention, std::span<const std::byte> before,
                      std::span<const std::byte> after);

}  // namespace pmuprof
