#include "arch/call_frames.hpp"

#include <elf.h>
#ifdef __x86_64__
#include <asm/perf_regs.h>
#endif

#include <algorithm>
#include <array>
#include <initializer_list>

#include "arch/x86/return_path.hpp"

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

constexpr std::array<std::uint8_t, 9> kI386SampleBits{0, 2, 3, 1, 7, 6, 4, 5, 8};
constexpr CallingConvention kI386Convention{.architecture = Architecture::kX86,
                                            .elf_machine = EM_386,
                                            .word_size = 4,
                                            .stack_pointer = 4,
                                            .frame_pointer = 5,
                                            .return_address = 8,
                                            .program_counter = 8,
                                            .callee_saved = 0xe8,  // ebx, ebp, esi, edi
                                            .address_mask = 0xffffffff,
                                            .sample_bits = kI386SampleBits};

// The order of each struct sigcontext.
constexpr std::array<std::uint8_t, 17> kX86ContextWords{13, 12, 14, 11, 9, 8, 10, 15, 0,
                                                        1,  2,  3,  4,  5, 6, 7,  16};
constexpr std::array<std::uint8_t, 9> kI386ContextWords{11, 10, 9, 8, 7, 6, 5, 4, 14};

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

/// What follows the first `part` that starts within `reach` bytes; empty if there is none.
std::span<const std::byte> code_after(std::span<const std::byte> code,
                                      std::initializer_list<std::uint8_t> part, std::size_t reach) {
  for (std::size_t at = 0; at <= reach && at < code.size(); ++at) {
    if (code_starts_with(code.subspan(at), part)) return code.subspan(at + part.size());
  }
  return {};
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

const CallingConvention* compat_calling_convention(Architecture architecture) {
  return architecture == Architecture::kX86 ? &kI386Convention : nullptr;
}

bool is_frameless_stub(Architecture architecture, std::string_view section,
                       std::span<const std::byte> code, std::size_t offset) {
  constexpr std::size_t kArm64HeaderSize = 32;
  if (offset >= code.size()) return false;
  const bool has_header = section == ".plt";
  if (architecture == Architecture::kX86) return is_frameless_x86_stub(has_header, code, offset);
  return !has_header || offset >= kArm64HeaderSize;
}

std::optional<SignalContext> signal_context(const CallingConvention& convention,
                                            std::span<const std::byte> code) {
  // Each puts the number of rt_sigreturn or sigreturn in a register, and makes the system call.
  if (convention.elf_machine == EM_AARCH64) {
    if (!code_starts_with(code, {0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4})) return {};
    // A siginfo, the head of a ucontext, and the fault's address.
    return SignalContext{128 + 176 + 8, kArm64SampleBits};
  }
  if (convention.elf_machine == EM_X86_64) {
    const bool returns = code_starts_with(code, {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05}) ||
                         code_starts_with(code, {0xb8, 0x0f, 0, 0, 0, 0x0f, 0x05});
    // The head of a ucontext.
    return returns ? std::optional(SignalContext{40, kX86ContextWords}) : std::nullopt;
  }
  if (code_starts_with(code, {0xb8, 0xad, 0, 0, 0, 0xcd, 0x80})) {
    // The handler's arguments, a siginfo, and the head of a ucontext.
    return SignalContext{12 + 128 + 20, kI386ContextWords};
  }
  if (!code_starts_with(code, {0x58, 0xb8, 0x77, 0, 0, 0, 0xcd, 0x80})) return std::nullopt;
  return SignalContext{4, kI386ContextWords};
}

bool ends_with_call(const CallingConvention& convention, std::span<const std::byte> before) {
  if (convention.architecture == Architecture::kX86)
    return ends_with_x86_call(before, convention.word_size);
  std::uint32_t word = 0;
  if (before.size() < sizeof word) return false;
  std::ranges::copy(before.last(sizeof word), std::as_writable_bytes(std::span(&word, 1)).begin());
  // bl; blr, with or without authentication
  return (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000;
}

std::uint64_t x86_stack_growth(std::span<const std::byte> instruction) {
  const auto last = std::to_integer<std::uint8_t>(instruction.back());
  const bool has_one_opcode =
      instruction.size() == 1 || (instruction.size() == 2 && code_starts_with(instruction, {0x41}));
  if (has_one_opcode) return (last & 0xf8U) == 0x50 ? 8 : 0;  // push
  // sub $N, %rsp
  if (code_starts_with(instruction, {0x48, 0x83, 0xec})) return last;
  std::uint32_t size = 0;
  if (code_starts_with(instruction, {0x48, 0x81, 0xec}))
    std::ranges::copy(instruction.last(sizeof size),
                      std::as_writable_bytes(std::span(&size, 1)).begin());
  return size;
}

bool is_in_clone_return(const CallingConvention& convention, std::span<const std::byte> code) {
  if (convention.architecture != Architecture::kX86) return false;
  constexpr std::size_t kReach = kCodeLookBehind - 2;
  const std::span<const std::byte> result = convention.word_size == 8
                                                ? code_after(code, {0x0f, 0x05}, kReach)
                                                : code_after(code, {0xcd, 0x80}, kReach);
  // test %eax, %eax; and for the child xor %ebp, %ebp, which marks the outermost frame.
  const std::span<const std::byte> child =
      code_after(code_after(result, {0x85, 0xc0}, 4), {0x31, 0xed}, 16);
  return !child.empty() && code.size() - child.size() > kCodeLookBehind;
}

bool passes_result_on(const CallingConvention& convention, std::span<const std::byte> before,
                      std::span<const std::byte> after) {
  constexpr std::size_t kDirectCallSize = 5;
  if (convention.elf_machine != EM_X86_64 || before.size() < kDirectCallSize ||
      code_starts_with(before.last(kDirectCallSize), {0xe8})) {
    return false;
  }
  return code_starts_with(after, {0x89, 0xc7}) ||        // mov %eax, %edi
         code_starts_with(after, {0x48, 0x89, 0xc7}) ||  // mov %rax, %rdi
         code_starts_with(after, {0x48, 0x63, 0xf8});    // movslq %eax, %rdi
}

}  // namespace pmuprof
