#pragma once

#include <span>
#include <vector>

#include "core/base/ids.hpp"

namespace pmuprof {

/// A thread's callers, from its calls and returns. A `slot` is where the return address is on the
/// real stack, or 0 if that is not known. Slots show which frames longjmp or an exception has left.
class ShadowStack {
 public:
  struct Frame {
    Address returns_to{};
    Address slot{};
    bool is_signal = false;
    bool is_traced = false;  ///< It or a caller is the function that a trace is limited to.
  };

  void call(Address returns_to, Address slot);
  void return_to(Address address, Address slot);
  /// Leaves the call that has this slot, if there is one.
  void unwind_through(Address slot);
  void enter_handler(Address interrupted);
  /// Leaves the innermost handler, and returns where it interrupted; 0 if there is none.
  Address leave_handler();

  /// The outermost first.
  [[nodiscard]] std::span<const Frame> frames() const { return std::span(frames_).subspan(1); }
  [[nodiscard]] bool is_traced() const { return frames_.back().is_traced; }
  void trace_from_here() { frames_.back().is_traced = true; }

 private:
  void drop_frames_up_to(Address slot);

  std::vector<Frame> frames_ = std::vector<Frame>(1);  ///< The first stands for the thread.
};

}  // namespace pmuprof
