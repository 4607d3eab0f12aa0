#include "core/emulate/emulated_thread.hpp"

namespace pmuprof {
namespace {

bool is_indirect(Flow flow) {
  return flow == Flow::kReturn || flow == Flow::kIndirectCall || flow == Flow::kIndirectJump;
}

bool goes_straight_to(const EmulatedBlock& from, Address to) {
  return to == from.target || (to == from.end && from.flow == Flow::kConditional);
}

}  // namespace

std::size_t EmulatedThread::run(std::span<const std::uint64_t> words) {
  for (const std::uint64_t& word : words) {
    if ((word & channel::kAccessBit) != 0) {
      if (current_.block == nullptr) continue;
      const EmulatedAccess access{word};
      current_.access = access;
      observer_->on_access(*current_.block, access);
    } else if ((word & channel::kMessageBit) != 0) {
      return static_cast<std::size_t>(&word - words.data());
    } else if (EmulatedBlock* const block = code_->block(word)) {
      if (leaves_handler_) [[unlikely]]
        resume_at(*block);
      if (current_.block != nullptr) arrive_at(*block);
      current_ = {block};
      observer_->on_block(*block);
    }
  }
  return words.size();
}

void EmulatedThread::resume_at(const EmulatedBlock& block) {
  leaves_handler_ = false;
  const Address from = current_.block == nullptr ? Address{} : current_.block->last;
  const Address interrupted = stack_.leave_handler();
  // Handlers that longjmp has left are still listed.
  while (!interrupted_.empty() && interrupted_.back().block->last != interrupted)
    interrupted_.pop_back();
  current_ = {};
  if (!interrupted_.empty()) {
    current_ = interrupted_.back();
    interrupted_.pop_back();
  }
  const bool has_branch = current_.block != nullptr && (is_indirect(current_.block->flow) ||
                                                        current_.block->target != Address{});
  observer_->on_signal_return(from, has_branch ? interrupted : block.start);
}

void EmulatedThread::arrive_at(EmulatedBlock& block) {
  constexpr std::size_t kMostNestedHandlers = 1024;
  const EmulatedBlock& from = *current_.block;
  const Address to = block.start;
  if (!goes_straight_to(from, to)) {
    if (const std::uint8_t signal = code_->signal_of(block)) {
      if (interrupted_.size() == kMostNestedHandlers) interrupted_.erase(interrupted_.begin());
      interrupted_.push_back(current_);
      observer_->on_signal(from.last, to, signal == kSeveralSignals ? 0 : signal);
      stack_.enter_handler(from.last);
      return;
    }
    // After a fault, a block goes on from its middle.
    if (!is_indirect(from.flow) || (to > from.start && to <= from.last)) return;
  }
  observer_->on_branch(from, to);
  if (from.flow == Flow::kConditional) return;
  const bool has_slot = current_.access.instruction() + 1 == from.offsets.size();
  const Address slot = has_slot ? current_.access.address() : Address{};
  if (from.flow == Flow::kCall || from.flow == Flow::kIndirectCall) stack_.call(from.end, slot);
  if (from.flow == Flow::kReturn) stack_.return_to(to, block.return_slot = slot);
  // Only longjmp goes from another binary to where a call once returned.
  constexpr std::uint64_t kLargestFunction = 1U << 20;
  if (from.flow == Flow::kIndirectJump && block.return_slot != Address{} &&
      std::max(to, from.last) - std::min(to, from.last) > kLargestFunction)
    stack_.unwind_through(block.return_slot);
}

}  // namespace pmuprof
