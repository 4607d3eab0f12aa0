#include "symbolize/unwind/unwinder.hpp"

#include <array>

#include "core/perfdata/records/callchain.hpp"
#include "symbolize/unwind/frame_search.hpp"
#include "symbolize/unwind/unwind_table.hpp"

namespace pmuprof {
namespace {

/// The widths that arm64 kernels give addresses, the usual one first.
constexpr std::array kAddressBits{48, 52, 47, 42, 39, 36};

/// Takes the signature off a return address, which fills the bits above the kernel's width. That is
/// not recorded, but is enough for the stack's address, and leads to code.
Word without_signature(const CallingConvention& convention, UnwindModules& modules,
                       const UnwindCursor& cursor, Word word) {
  const Word usual = word & convention.address_mask;
  if (!convention.has_link_register() || usual == 0) return usual;
  for (const int bits : kAddressBits) {
    const Word address = word & ((Word{1} << bits) - 1);
    if (cursor.stack.start >> bits == 0 &&
        modules.locate(Address{address} - 1).module != kUnknownModule)
      return address;
  }
  return usual;
}

Step step_by_frame_pointer(const CallingConvention& convention, const StackCopy& stack,
                           FrameRegisters& registers) {
  const Word word_size = convention.word_size;
  const Word record = registers[convention.frame_pointer].value_or(0);
  const Word lowest = registers[convention.stack_pointer].value_or(stack.start);
  const std::optional<Word> outer = stack.read(record);
  const std::optional<Word> caller = stack.read(record + word_size);
  if (record < lowest || record % word_size != 0 || !outer || caller.value_or(0) == 0) {
    return Step::kNoRule;
  }
  // What the caller holds in its other registers may have been saved anywhere.
  registers.keep_only(0);
  registers.set(convention.program_counter, caller);
  if (*outer > record) registers.set(convention.frame_pointer, outer);
  // On arm64 the record may lie anywhere in its frame.
  if (!convention.has_link_register())
    registers.set(convention.stack_pointer, record + 2 * word_size);
  return Step::kCaller;
}

/// For an interrupted function whose link register still holds its return address. It may not have
/// made its frame yet, or may never make one.
Step step_by_link_register(const CallingConvention& convention, const StackCopy& stack,
                           FrameRegisters& registers) {
  const std::optional<Word> link = registers[convention.return_address];
  const Word record = registers[convention.frame_pointer].value_or(0);
  const Word saved_link = stack.read(record + sizeof(Word)).value_or(0);
  if (static_cast<std::uint32_t>(saved_link ^ link.value_or(0)) == 0) {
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
  const ModuleId module =
      modules.locate(Address{without_signature(convention, modules, cursor, *link)}).module;
  return module != kUnknownModule && module != cursor.place.module;
}

/// With `-X perf`, CPython enters its evaluator through a copy of a few instructions for each
/// function. They make a frame of two words, which in most versions is no frame record.
Step step_out_of_python_trampoline(const CallingConvention& convention, UnwindModules& modules,
                                   UnwindCursor& cursor) {
  constexpr std::uint64_t kBytesBeforeReturn = 6;
  constexpr std::uint64_t kBytesAfterReturn = 4;
  FrameRegisters& registers = cursor.registers;
  const std::optional<Word> top = registers[convention.stack_pointer];
  if (!top || convention.word_size != sizeof(Word)) return Step::kNoRule;
  std::set<FileOffset>& known = modules.python_trampolines(cursor.place.module);
  const FileOffset here = cursor.place.offset;
  CompactRule rule = CompactRule::at_entry(convention);
  bool has_frame = true;
  if (cursor.was_interrupted) {
    const auto site = known.lower_bound(here - kBytesAfterReturn);
    if (convention.has_link_register() || site == known.end() || *site > here + kBytesBeforeReturn)
      return Step::kNoRule;
    has_frame = here <= *site && *site - here < kBytesBeforeReturn;
  } else if (!known.contains(here + 1)) {
    const UnwindTable* const callee = modules.table_of(cursor.callee.module);
    if (callee == nullptr || !callee->is_python_evaluator(cursor.callee.offset))
      return Step::kNoRule;
    known.insert(here + 1);
  }
  if (has_frame) {
    rule = {.base = rule.base, .slot_count = 1, .offset = 16};
    rule.slots[0] = {static_cast<std::uint8_t>(convention.return_address), -8};
    if (registers[convention.frame_pointer] == top) {
      rule.slots[rule.slot_count++] = {static_cast<std::uint8_t>(convention.frame_pointer), -16};
    }
  }
  return rule.apply(convention, cursor.stack, registers);
}

/// The part of the kernel's chain that lies outside the cursor's frame, whose address is `here`.
std::span<const Word> callers_beyond(const CallingConvention& convention,
                                     const UnwindCursor& cursor, Word here) {
  std::span<const Word> callers = cursor.kernels_callers;
  // Go keeps a frame's record below the stack pointer, where the copy does not reach: always on
  // arm64, and on x86 around calls of duffzero and duffcopy.
  constexpr Word kRecordSize = 2 * sizeof(Word);
  const bool is_below_copy = cursor.stack.start - cursor.first_frame_pointer - 1 < kRecordSize;
  if (convention.has_link_register() || is_below_copy) {
    // Before and after such a call, the record's return address is whatever lay there.
    if (!convention.has_link_register() && !callers.empty()) callers = callers.subspan(1);
    const auto found = std::ranges::find(callers, here);
    return found != callers.end() ? std::span<const Word>(found + 1, callers.end())
                                  : std::span<const Word>();
  }
  const Word top = cursor.registers[convention.stack_pointer].value_or(0);
  Word record = cursor.first_frame_pointer;
  while (record >= cursor.stack.start && record < top && !callers.empty()) {
    record = cursor.stack.read(record).value_or(0);
    callers = callers.subspan(1);
  }
  return callers;
}

/// Goroutines' stacks are not in the copy of the system stack, but the kernel has followed Go's
/// frame pointers there. Its chain counts only while it stays in Go's functions.
Step append_goroutine_callers(const CallingConvention& convention, UnwindModules& modules,
                              const UnwindCursor& cursor, std::vector<std::uint64_t>& chain) {
  const std::span<const Word> callers = callers_beyond(convention, cursor, chain.back());
  for (const Word caller : callers) {
    const Location place = modules.locate(Address{caller} - 1);
    UnwindTable* const table = modules.table_of(place.module);
    const std::optional<GoFrame> frame =
        table != nullptr ? table->go_frame(place.offset) : std::nullopt;
    if (!frame || chain.size() >= kMostUnwoundFrames) break;
    chain.push_back(caller);
    if (frame->kind == GoFrame::Kind::kOutermost) return Step::kOutermost;
    if (frame->kind == GoFrame::Kind::kLeavesStack) break;
  }
  return Step::kOutOfRegisters;
}

Step step_out(const CallingConvention& convention, UnwindModules& modules, UnwindCursor& cursor,
              StepCounts& steps) {
  UnwindTable* const table = modules.table_of(cursor.place.module);
  if (table != nullptr) {
    if (table->convention().elf_machine != convention.elf_machine) return Step::kNoRule;
    const Step step = table->step(cursor.place.offset, cursor.was_interrupted, cursor.stack,
                                  cursor.registers, steps);
    if (step != Step::kNoRule) return step;
  }
  if (!modules.keeps_frame_pointers(cursor.place.module)) {
    if (table == nullptr) return Step::kNoRule;
    return table->step_by_code(cursor.place.offset, cursor.was_interrupted, cursor.stack,
                               cursor.registers);
  }
  if (table == nullptr) {
    const Step step = step_out_of_python_trampoline(convention, modules, cursor);
    if (step != Step::kNoRule) return step;
  }
  ++steps.frame_pointers;
  return link_register_is_live(convention, modules, cursor)
             ? step_by_link_register(convention, cursor.stack, cursor.registers)
             : step_by_frame_pointer(convention, cursor.stack, cursor.registers);
}

Step step_out_with_search(const CallingConvention& convention, UnwindModules& modules,
                          UnwindCursor& cursor, StepCounts& steps) {
  if (!cursor.began_without_registers || cursor.registers[convention.frame_pointer])
    return step_out(convention, modules, cursor, steps);
  const FrameRegisters before = cursor.registers;
  const Step step = step_out(convention, modules, cursor, steps);
  const bool lacks_link =
      step == Step::kOutOfStack && convention.has_link_register() && cursor.was_interrupted;
  if (step != Step::kOutOfRegisters && !lacks_link) return step;
  cursor.registers = before;
  return recover_frame_registers(convention, modules, cursor)
             ? step_out(convention, modules, cursor, steps)
             : step;
}

}  // namespace

Step unwind_callers(const CallingConvention& convention, UnwindModules& modules,
                    UnwindCursor& cursor, std::vector<std::uint64_t>& chain, StepCounts& steps) {
  while (chain.size() < kMostUnwoundFrames) {
    const std::optional<Word> old_top = cursor.registers[convention.stack_pointer];
    const Step step = step_out_with_search(convention, modules, cursor, steps);
    if (step == Step::kOtherStack)
      return append_goroutine_callers(convention, modules, cursor, chain);
    if (step == Step::kNeverCalled) {
      chain.pop_back();
      return Step::kOutermost;
    }
    if (step != Step::kCaller && step != Step::kInterrupted) return step;
    const Word address = without_signature(
        convention, modules, cursor, cursor.registers[convention.program_counter].value_or(0));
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
    cursor.callee = cursor.place;
    cursor.place = place;
    cursor.was_interrupted = !is_call;
  }
  return Step::kOutOfStack;
}

}  // namespace pmuprof
