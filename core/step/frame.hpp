#pragma once

#include "core/step/cpu_state.hpp"
#include "core/step/process_image.hpp"

namespace pmuprof {

/// One call of a function, which lasts until the stack is unwound past it.
class CallFrame {
 public:
  /// `entry` is at the function's first instruction.
  explicit CallFrame(const CpuState& entry) : stack_(entry.stack), return_address_(entry.link) {}

  [[nodiscard]] Address stack() const { return stack_; }

  /// Call it at a handler's first instruction: its stack may be anywhere.
  void note_signal_stack(const CpuState& cpu, const ProcessImage& image);
  /// Whether the return or indirect jump that led to `cpu` has left the call.
  [[nodiscard]] bool is_left(const CpuState& cpu, Flow by) const;

 private:
  Address stack_;
  std::optional<Address> return_address_;
  Address signal_stack_{};
  std::uint64_t signal_stack_size_ = 0;
};

}  // namespace pmuprof
