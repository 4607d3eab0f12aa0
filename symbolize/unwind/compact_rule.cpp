#include "symbolize/unwind/compact_rule.hpp"

#include <algorithm>

#include "core/base/interner.hpp"

namespace pmuprof {
namespace {

Word displaced(Word address, std::int32_t offset) { return address + static_cast<Word>(offset); }

/// On arm64 a step by frame pointers leaves the stack pointer unknown. But a function that saved
/// the frame pointer and the link register side by side points the former at that pair.
std::optional<Word> frame_address_by_record(std::span<const CompactRule::Slot> slots,
                                            const CallingConvention& convention,
                                            const FrameRegisters& registers) {
  using Slot = CompactRule::Slot;
  const auto record = std::ranges::find(slots, convention.frame_pointer, &Slot::number);
  const auto link = std::ranges::find(slots, convention.return_address, &Slot::number);
  const std::optional<Word> frame = registers[convention.frame_pointer];
  if (!frame || record == slots.end() || link == slots.end()) return std::nullopt;
  if (link->offset != std::int64_t{record->offset} + 8) return std::nullopt;
  return *frame - static_cast<Word>(record->offset);
}

}  // namespace

CompactRule CompactRule::at_entry(const CallingConvention& convention) {
  CompactRule rule{.base = static_cast<std::uint8_t>(convention.stack_pointer)};
  if (convention.has_link_register()) return rule;
  rule.offset = static_cast<std::int32_t>(convention.word_size);
  rule.slots[rule.slot_count++] = {static_cast<std::uint8_t>(convention.return_address),
                                   -rule.offset};
  return rule;
}

std::uint64_t CompactRule::hash() const {
  std::uint64_t hash = mix_hash(base, displaced(lost, offset));
  for (const Slot& slot : std::span(slots).first(slot_count))
    hash = mix_hash(hash, displaced(Word{slot.number} << 32U, slot.offset));
  return hash;
}

Step CompactRule::apply(const CallingConvention& convention, const StackCopy& stack,
                        FrameRegisters& registers) const {
  const std::span saved = std::span(slots).first(slot_count);
  std::optional<Word> frame = registers[base];
  if (frame) {
    frame = displaced(*frame, offset);
  } else if (base == convention.stack_pointer) {
    frame = frame_address_by_record(saved, convention, registers);
  }
  if (!frame) return Step::kOutOfRegisters;

  for (const Slot& slot : saved) {
    const Word address = displaced(*frame, slot.offset);
    if (slot.number != convention.return_address && stack.was_popped(address)) continue;
    registers.set(slot.number, stack.read(address));
  }
  const std::optional<Word> return_address = registers[convention.return_address];
  if (!return_address) return Step::kOutOfStack;
  registers.keep_only(convention.callee_saved & ~lost);
  registers.set(convention.stack_pointer, frame);
  registers.set(convention.program_counter, return_address);
  return Step::kCaller;
}

}  // namespace pmuprof
