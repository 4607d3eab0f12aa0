#include "core/step/cpu_state.hpp"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include <algorithm>
#include <csignal>
#include <cstddef>

namespace pmuprof {

#if defined(__x86_64__)

namespace {

bool write_debug_register(Tid tid, std::size_t number, std::uint64_t value) {
  return ptrace(PTRACE_POKEUSER, raw(tid), offsetof(user, u_debugreg) + (8 * number), value) == 0;
}

}  // namespace

Architecture stepped_architecture() { return Architecture::kX86; }

std::optional<CpuState> read_cpu_state(Tid tid, bool /*at_system_call*/) {
  user_regs_struct all{};
  iovec buffer{&all, sizeof all};
  if (ptrace(PTRACE_GETREGSET, raw(tid), NT_PRSTATUS, &buffer) != 0) return std::nullopt;
  CpuState state{.pc = Address{all.rip},
                 .stack = Address{all.rsp},
                 .call_number = static_cast<std::int64_t>(all.orig_rax),
                 .call_argument = all.rdi,
                 .result = static_cast<std::int64_t>(all.rax),
                 .signal_context = Address{all.rdx},
                 .is_32_bit = buffer.iov_len != sizeof all};
  unsigned number = 0;
  for (const std::uint64_t value :
       {all.rax, all.rcx, all.rdx, all.rbx, all.rsp, all.rbp, all.rsi, all.rdi, all.r8, all.r9,
        all.r10, all.r11, all.r12, all.r13, all.r14, all.r15}) {
    state.known.registers.set(number++, value);
  }
  const auto flag = [&](unsigned bit) { return (all.eflags >> bit & 1) != 0; };
  state.known.flags = {
      .negative = flag(7), .zero = flag(6), .carry = flag(0), .overflow = flag(11)};
  state.known.thread_pointer = all.fs_base;
  return state;
}

Known stack_pointer_in(const KnownRegisters& registers) { return registers.get(4); }

std::size_t Breakpoints::capacity(Tid /*tid*/) { return 4; }

bool Breakpoints::write(Tid tid, std::span<const Address> wanted) const {
  constexpr std::size_t kControl = 7;
  std::uint64_t enabled = 0;
  for (std::size_t slot = 0; slot < wanted.size(); ++slot) {
    if (!write_debug_register(tid, slot, raw(wanted[slot]))) return false;
    enabled |= 1U << (2 * slot);
  }
  return wanted.size() == count_ || write_debug_register(tid, kControl, enabled);
}

#elif defined(__aarch64__)

namespace {

/// The kernel's user_hwdebug_state, whose header clashes with the C library's.
struct DebugRegisters {
  struct Slot {
    std::uint64_t address = 0;
    std::uint32_t control = 0;
    std::uint32_t padding = 0;
  };
  std::uint32_t info = 0;
  std::uint32_t padding = 0;
  std::array<Slot, 16> slots{};
};

}  // namespace

Architecture stepped_architecture() { return Architecture::kArm64; }

std::optional<CpuState> read_cpu_state(Tid tid, bool at_system_call) {
  user_regs_struct all{};
  iovec buffer{&all, sizeof all};
  if (ptrace(PTRACE_GETREGSET, raw(tid), NT_PRSTATUS, &buffer) != 0) return std::nullopt;
  CpuState state{.pc = Address{all.pc},
                 .stack = Address{all.sp},
                 .call_number = static_cast<std::int64_t>(all.regs[8]),
                 .call_argument = all.regs[0],
                 .result = static_cast<std::int64_t>(all.regs[0]),
                 .link = Address{all.regs[30]},
                 .signal_context = Address{all.sp + sizeof(siginfo_t)},
                 .is_32_bit = buffer.iov_len != sizeof all};
  unsigned number = 0;
  for (const std::uint64_t value : all.regs) state.known.registers.set(number++, value);
  state.known.registers.set(number, all.sp);
  // For the length of such a stop, the kernel borrows x7 to tell entry from exit.
  if (at_system_call) state.known.registers.set(7, std::nullopt);
  const auto flag = [&](unsigned bit) { return (all.pstate >> bit & 1) != 0; };
  state.known.flags = {
      .negative = flag(31), .zero = flag(30), .carry = !flag(29), .overflow = flag(28)};
  return state;
}

Known stack_pointer_in(const KnownRegisters& registers) { return registers.get(31); }

std::size_t Breakpoints::capacity(Tid tid) {
  DebugRegisters registers;
  iovec buffer{&registers, sizeof registers};
  if (ptrace(PTRACE_GETREGSET, raw(tid), NT_ARM_HW_BREAK, &buffer) != 0) return 0;
  return std::min<std::size_t>(registers.info & 0xff, kMost);
}

bool Breakpoints::write(Tid tid, std::span<const Address> wanted) const {
  constexpr std::uint32_t kFourBytesInUserCode = (0xf << 5) | (2 << 1);
  DebugRegisters registers;
  const std::size_t used = std::max(wanted.size(), count_);
  for (std::size_t slot = 0; slot < used; ++slot) {
    const bool enabled = slot < wanted.size();
    registers.slots[slot] = {enabled ? raw(wanted[slot]) : 0,
                             kFourBytesInUserCode | (enabled ? 1 : 0)};
  }
  iovec buffer{&registers, offsetof(DebugRegisters, slots) + (used * sizeof(DebugRegisters::Slot))};
  return ptrace(PTRACE_SETREGSET, raw(tid), NT_ARM_HW_BREAK, &buffer) == 0;
}

#else

Architecture stepped_architecture() { return Architecture::kOther; }
std::optional<CpuState> read_cpu_state(Tid, bool) { return std::nullopt; }
Known stack_pointer_in(const KnownRegisters&) { return std::nullopt; }
std::size_t Breakpoints::capacity(Tid) { return 0; }
bool Breakpoints::write(Tid, std::span<const Address>) const { return false; }

#endif

bool Breakpoints::set(Tid tid, std::span<const Address> wanted) {
  if (std::ranges::equal(wanted, std::span(addresses_).first(count_))) return true;
  if (wanted.size() <= kMost && write(tid, wanted)) {
    std::ranges::copy(wanted, addresses_.begin());
    count_ = wanted.size();
    return true;
  }
  count_ = std::min(std::max(count_, wanted.size()), kMost);  // Some may have been set.
  write(tid, {});
  count_ = 0;
  return false;
}

}  // namespace pmuprof
