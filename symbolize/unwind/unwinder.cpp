#include "symbolize/unwind/unwinder.hpp"

#include "core/perfdata/records/callchain.hpp"
#include "symbolize/unwind/unwind_table.hpp"

namespace pmuprof {
namespace {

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

/// For an interrupted function whose link register still holds its return address. It may not have
/// made its frame yet, or may never make one.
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

/// Neither the last address, where the handler returns to, nor the next follows a call.
void mark_signal_frame(std::vector<std::uint64_t>& chain) {
  if (chain.end()[-2] != PERF_CONTEXT_USER) chain.insert(chain.end() - 1, PERF_CONTEXT_USER);
  chain.push_back(PERF_CONTEXT_USER);
}

/// After a call of its own, a function's link register points into that function.
bool link_register_is_live(const CallingConvention& convention, UnwindModules& modules,
                           const UnwindCursor& cursor) {
  const std::optional<Word> link = cursor.registers[convention.return_address];
  if (!convention.has_link_register() || !cursor.was_interrupted || !link) return false;
  const ModuleId module = modules.locate(Address{*link & convention.address_mask}).module;
  return module != kUnknownModule && module != cursor.place.module;
}

Step step_out(const CallingConvention& convention, UnwindModules& modules, UnwindCursor& cursor,
              StepCounts& steps) {
  if (UnwindTable* const table = modules.table_of(cursor.place.module)) {
    FrameRegisters caller = cursor.registers;
    const Step step = table->step(cursor.place.offset, cursor.stack, caller, steps);
    if (step != Step::kNoRule) {
      cursor.registers = caller;
      return step;
    }
  }
  if (!modules.keeps_frame_pointers(cursor.place.module)) return Step::kNoRule;
  ++steps.frame_pointers;
  return link_register_is_live(convention, modules, cursor)
             ? step_by_link_register(convention, cursor.stack, cursor.registers)
             : step_by_frame_pointer(convention, cursor.stack, cursor.registers);
}

}  // namespace

Step unwind_callers(const CallingConvention& convention, UnwindModules& modules,
                    UnwindCursor& cursor, std::vector<std::uint64_t>& chain, StepCounts& steps) {
  while (chain.size() < kMostUnwoundFrames) {
    const std::optional<Word> old_top = cursor.registers[convention.stack_pointer];
    const Step step = step_out(convention, modules, cursor, steps);
    if (step != Step::kCaller && step != Step::kInterrupted) return step;
    const Word address =
        cursor.registers[convention.program_counter].value_or(0) & convention.address_mask;
    if (address == 0) return Step::kOutermost;

    const bool is_call = step == Step::kCaller;
    const Location place = modules.locate(Address{address} - (is_call ? 1 : 0));
    const std::optional<Word> top = cursor.registers[convention.stack_pointer];
    // Only a function that has called none can have no frame.
    const bool went_outward =
        !top || !old_top || *top > *old_top || (*top == *old_top && cursor.was_interrupted);
    if (place.module == kUnknownModule || (is_call && !went_outward)) return Step::kNoRule;
    if (!is_call) mark_signal_frame(chain);
    chain.push_back(address);
    cursor.place = place;
    cursor.was_interrupted = !is_call;
  }
  return Step::kOutOfStack;
}

}  // namespace pmuprof
