#include "core/emulate/shadow_stack.hpp"

#include <algorithm>

namespace pmuprof {
namespace {

/// Slots further apart than this are on different stacks, and say nothing about each other.
constexpr std::uint64_t kLargestStack = std::uint64_t{8} << 20;
/// Only calls that never return go this deep. The outer half is then forgotten.
constexpr std::size_t kMostFrames = std::size_t{1} << 20;
constexpr std::size_t kFramesSearched = 256;

}  // namespace

void ShadowStack::drop_frames_up_to(Address slot) {
  while (frames_.size() > 1 && frames_.back().slot != Address{} &&
         slot - frames_.back().slot < kLargestStack)
    frames_.pop_back();
}

void ShadowStack::call(Address returns_to, Address slot) {
  // The kernel's frame for a signal is at least this large, and lies above the handler's calls.
  constexpr std::uint64_t kSignalFrame = 256;
  Frame& top = frames_.back();
  if (top.is_signal && top.slot == Address{} && slot != Address{}) top.slot = slot + kSignalFrame;
  drop_frames_up_to(slot);
  if (frames_.size() == kMostFrames)
    frames_.erase(frames_.begin() + 1, frames_.begin() + (kMostFrames / 2));
  frames_.push_back({.returns_to = returns_to, .slot = slot, .is_traced = is_traced()});
}

void ShadowStack::return_to(Address address, Address slot) {
  const std::size_t deepest = frames_.size() - std::min(frames_.size() - 1, kFramesSearched);
  for (std::size_t depth = frames_.size(); depth-- > deepest;) {
    const Frame& frame = frames_[depth];
    // A handler returns to the C library, which has the kernel resume the thread.
    if (frame.is_signal && depth + 1 == frames_.size()) return;
    if (frame.returns_to != address) continue;
    frames_.resize(depth);
    break;
  }
  drop_frames_up_to(slot);
}

void ShadowStack::unwind_through(Address slot) {
  const auto call = std::ranges::find(frames_.rbegin(), frames_.rend(), slot, &Frame::slot);
  if (call != frames_.rend()) frames_.erase(std::prev(call.base()), frames_.end());
}

void ShadowStack::enter_handler(Address interrupted) {
  frames_.push_back({.returns_to = interrupted, .is_signal = true, .is_traced = is_traced()});
}

Address ShadowStack::leave_handler() {
  const auto handler = std::find_if(frames_.rbegin(), frames_.rend(),
                                    [](const Frame& frame) { return frame.is_signal; });
  if (handler == frames_.rend()) return {};
  const Address interrupted = handler->returns_to;
  frames_.erase(std::prev(handler.base()), frames_.end());
  return interrupted;
}

}  // namespace pmuprof
