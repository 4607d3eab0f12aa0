#include "symbolize/unwind/frame_pointers.hpp"

namespace pmuprof {

Step step_by_frame_pointer(const CallingConvention& convention, const StackCopy& stack,
                           FrameRegisters& registers) {
  constexpr Word kRecordSize = 2 * sizeof(Word);
  const Word record = registers[convention.frame_pointer].value_or(0);
  const Word lowest = registers[convention.stack_pointer].value_or(stack.start);
  const std::optional<Word> outer = stack.read(record);
  const std::optional<Word> caller = stack.read(record + sizeof(Word));
  if (record < lowest || record % sizeof(Word) != 0 || !outer || caller.value_or(0) == 0) {
    return Step::kNoRule;
  }
  // What the caller holds in its other registers may have been saved anywhere.
  registers.keep_only(0);
  registers.set(convention.program_counter, caller);
  if (*outer > record) registers.set(convention.frame_pointer, outer);
  // On arm64 the record may lie anywhere in its frame.
  if (!convention.has_link_register())
    registers.set(convention.stack_pointer, record + kRecordSize);
  return Step::kCaller;
}

Step step_by_link_register(const CallingConvention& convention, const StackCopy& stack,
                           FrameRegisters& registers) {
  const std::optional<Word> link = registers[convention.return_address];
  const Word record = registers[convention.frame_pointer].value_or(0);
  const Word saved_link = stack.read(record + sizeof(Word)).value_or(0);
  if (((saved_link ^ link.value_or(0)) & convention.address_mask) == 0) {
    return step_by_frame_pointer(convention, stack, registers);
  }
  registers.keep_only(std::uint64_t{1} << convention.frame_pointer);
  registers.set(convention.program_counter, link);
  return Step::kCaller;
}

}  // namespace pmuprof
