#include "core/step/frame.hpp"

#include <ucontext.h>

#include <cstddef>

namespace pmuprof {

void CallFrame::note_signal_stack(const CpuState& cpu, const ProcessImage& image) {
  std::array<std::byte, sizeof(stack_t)> buffer{};
  if (image.read(cpu.signal_context + offsetof(ucontext_t, uc_stack), buffer).size() !=
      buffer.size())
    return;
  const auto alternate = load<stack_t>(buffer.data());
  const Address start{reinterpret_cast<std::uintptr_t>(alternate.ss_sp)};
  if (alternate.ss_size == 0 || stack_ - start < alternate.ss_size) return;
  signal_stack_ = start;
  signal_stack_size_ = alternate.ss_size;
}

bool CallFrame::is_left(const CpuState& cpu, Flow by) const {
  if (cpu.stack - signal_stack_ < signal_stack_size_) return false;
  if (cpu.stack != stack_ || !return_address_) return cpu.stack > stack_;
  // Where a call pushes nothing, the caller's stack pointer is also that of a tail call, or of a
  // jump inside a leaf. Those keep the return address for later; longjmp and the unwinder do not.
  return by == Flow::kReturn || cpu.pc == return_address_ || cpu.link != return_address_;
}

}  // namespace pmuprof
