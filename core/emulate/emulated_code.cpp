#include "core/emulate/emulated_code.hpp"

#include "arch/decode.hpp"
#include "core/emulate/protocol/channel.hpp"

namespace pmuprof {

std::shared_ptr<EmulatedCode> EmulatedCode::forked() const {
  auto child = std::make_shared<EmulatedCode>(architecture_);
  child->handlers_ = handlers_;
  child->handlers_version_ = 1;
  return child;
}

void EmulatedCode::describe(Bytes body) {
  constexpr std::uint64_t kMostBlocks = 1U << 28;
  if (body.size() <= sizeof(channel::BlockHead)) return;
  const auto head = load<channel::BlockHead>(body.data());
  if (head.number >= kMostBlocks || block(head.number) != nullptr) return;
  EmulatedBlock made{.start = Address{head.start}, .end = Address{head.start}};
  const Bytes lengths = body.subspan(sizeof head);
  made.offsets.reserve(lengths.size());
  for (const std::byte length : lengths) {
    made.last = made.end;
    made.offsets.push_back(static_cast<std::uint16_t>(made.last - made.start));
    made.end = made.end + std::to_integer<std::uint64_t>(length);
  }
  const std::optional<Instruction> last = decode_instruction(
      architecture_,
      Bytes(head.last).first(std::min<std::size_t>(head.last_size, head.last.size())),
      raw(made.last));
  if (last && last->length == made.end - made.last) {
    made.flow = last->flow;
    made.target = Address{last->target.value_or(0)};
  } else if (architecture_ == Architecture::kX86) {
    // QEMU also lists an instruction that it began to read, and then left for the next page.
    made.meets_unknown_instruction = last.has_value();
    made.end = made.last;
    made.offsets.pop_back();
  }
  blocks_.resize(std::max<std::size_t>(blocks_.size(), head.number + 1));
  blocks_[head.number] = std::make_unique<EmulatedBlock>(std::move(made));
}

void EmulatedCode::set_handler(std::uint64_t signal, Address address) {
  if (signal >= handlers_.size() || handlers_[signal] == address) return;
  handlers_[signal] = address;
  ++handlers_version_;
}

void EmulatedCode::find_signal(EmulatedBlock& block) const {
  block.handlers_version = handlers_version_;
  block.signal = 0;
  for (std::size_t signal = 1; signal < handlers_.size(); ++signal) {
    if (handlers_[signal] != block.start) continue;
    block.signal = block.signal == 0 ? static_cast<std::uint8_t>(signal) : kSeveralSignals;
  }
}

}  // namespace pmuprof
