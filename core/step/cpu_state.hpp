// The parts of ptrace that depend on the CPU that pmuprof was built for.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "arch/base/operation.hpp"
#include "core/base/ids.hpp"

namespace pmuprof {

/// kOther where stepping is not supported.
Architecture stepped_architecture();

/// A stopped thread's registers.
struct CpuState {
  Address pc{};
  Address stack{};
  KnownState known;
  std::int64_t call_number = 0;     ///< As a system call begins.
  std::uint64_t call_argument = 0;  ///< Its first.
  std::int64_t result = 0;          ///< Of a system call or a function that has just returned.
  std::optional<Address> link;      ///< Where a call leaves its return address in a register.
  Address signal_context{};         ///< The ucontext_t, at a handler's first instruction.
  bool is_32_bit = false;           ///< Then the rest means nothing.
};

/// Nothing if the thread has been killed.
std::optional<CpuState> read_cpu_state(Tid tid, bool at_system_call);

Known stack_pointer_in(const KnownRegisters& registers);

/// One thread's hardware breakpoints. Children do not inherit them, and an exec clears them.
class Breakpoints {
 public:
  /// How many a thread can have.
  static std::size_t capacity(Tid tid);

  /// Replaces them all. If the kernel refuses, none is left.
  bool set(Tid tid, std::span<const Address> wanted);

 private:
  static constexpr std::size_t kMost = 16;

  bool write(Tid tid, std::span<const Address> wanted) const;

  std::array<Address, kMost> addresses_{};
  std::size_t count_ = 0;
};

}  // namespace pmuprof
