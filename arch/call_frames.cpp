#include "arch/call_frames.hpp"

#include <elf.h>
#ifdef __x86_64__
#include <asm/perf_regs.h>
#endif

#include <algorithm>
#include <array>
#include <initializer_list>

namespace pmuprof {
namespace {

constexpr std::array<std::uint8_t, 17> kX86SampleBits{0,  3,  2,  1,  4,  5,  6,  7, 16,
                                                      17, 18, 19, 20, 21, 22, 23, 8};
#ifdef __x86_64__
static_assert(kX86SampleBits ==
              std::array<std::uint8_t, 17>{PERF_REG_X86_AX, PERF_REG_X86_DX, PERF_REG_X86_CX,
                                           PERF_REG_X86_BX, PERF_REG_X86_SI, PERF_REG_X86_DI,
                                           PERF_REG_X86_BP, PERF_REG_X86_SP, PERF_REG_X86_R8,
                                           PERF_REG_X86_R9, PERF_REG_X86_R10, PERF_REG_X86_R11,
                                           PERF_REG_X86_R12, PERF_REG_X86_R13, PERF_REG_X86_R14,
                                           PERF_REG_X86_R15, PERF_REG_X86_IP});
#endif
constexpr auto kArm64SampleBits = [] {
  std::array<std::uint8_t, kMostRegisters> bits{};
  for (std::uint8_t bit = 0; bit < kMostRegisters; ++bit) bits[bit] = bit;
  return bits;
}();

constexpr CallingConvention kX86Convention{.architecture = Architecture::kX86,
                                           .elf_machine = EM_X86_64,
                                           .stack_pointer = 7,
                                           .frame_pointer = 6,
                                           .return_address = 16,
                                           .program_counter = 16,
                                           .callee_saved = 0xf048,  // rbx, rbp, r12 to r15
                                           .address_mask = ~std::uint64_t{0},
                                           .sample_bits = kX86SampleBits};

constexpr CallingConvention kArm64Convention{.architecture = Architecture::kArm64,
                                             .elf_machine = EM_AARCH64,
                                             .stack_pointer = 31,
                                             .frame_pointer = 29,
                                             .return_address = 30,
                                             .program_counter = 32,
                                             .callee_saved = 0x3ff80000,  // x19 to x29
                                             .address_mask = (std::uint64_t{1} << 48) - 1,
                                             .sample_bits = kArm64SampleBits};

bool code_starts_with(std::span<const std::byte> code, std::initializer_list<std::uint8_t> start) {
  return code.size() >= start.size() &&
         std::ranges::equal(code.first(start.size()), std::as_bytes(std::span(start)));
}

bool is_frameless_x86_stub(bool has_header, std::span<const std::byte> code, std::size_t offset) {
  constexpr std::size_t kEntrySize = 16;
  constexpr std::size_t kPushSize = 6;
  // The header pushes two words for the lazy binder, and then jumps like any entry.
  if (has_header &&
      (offset < kEntrySize || code_starts_with(code.subspan(offset - kPushSize), {0xff, 0x35}))) {
    return false;
  }
  code = code.subspan(offset);
  return code_starts_with(code, {0xff, 0x25}) ||              // jmp *slot(%rip)
         code_starts_with(code, {0xf2, 0xff, 0x25}) ||        // bnd jmp *slot(%rip)
         code_starts_with(code, {0xf3, 0x0f, 0x1e, 0xfa}) ||  // endbr64
         code_starts_with(code, {0x41, 0xbb});                // mov $index, %r11d
}

}  // namespace

std::uint64_t CallingConvention::sample_mask() const {
  std::uint64_t mask = 0;
  for (const std::uint8_t bit : sample_bits) mask |= std::uint64_t{1} << bit;
  return mask;
}

const CallingConvention* calling_convention(Architecture architecture) {
  if (architecture == Architecture::kX86) return &kX86Convention;
  return architecture == Architecture::kArm64 ? &kArm64Convention : nullptr;
}

bool is_frameless_stub(Architecture architecture, std::string_view section,
                       std::span<const std::byte> code, std::size_t offset) {
  constexpr std::size_t kArm64HeaderSize = 32;
  if (offset >= code.size()) return false;
  const bool has_header = section == ".plt";
  if (architecture == Architecture::kX86) return is_frameless_x86_stub(has_header, code, offset);
  return !has_header || offset >= kArm64HeaderSize;
}

std::optional<std::uint64_t> signal_context_offset(Architecture architecture,
                                                   std::span<const std::byte> code) {
  // A siginfo, the head of a ucontext, and the fault's address.
  constexpr std::uint64_t kArm64Offset = 128 + 176 + 8;
  // mov x8, #__NR_rt_sigreturn; svc #0
  const bool returns = architecture == Architecture::kArm64 &&
                       code_starts_with(code, {0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4});
  return returns ? std::optional(kArm64Offset) : std::nullopt;
}

}  // namespace pmuprof
