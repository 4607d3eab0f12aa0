#include "symbolize/unwind/unwind_table.hpp"

#include <elfutils/libdw.h>

#include <utility>

namespace pmuprof {
namespace {

bool has_debug_frame(const ElfFile& file) {
  return file.section(".debug_frame") != nullptr || file.section(".zdebug_frame") != nullptr;
}

Step restore_signal_context(std::uint64_t offset, const CallingConvention& convention,
                            const StackCopy& stack, FrameRegisters& registers) {
  const std::optional<Word> top = registers[convention.stack_pointer];
  if (!top) return Step::kOutOfRegisters;
  for (unsigned number = 0; number <= convention.program_counter; ++number) {
    registers.set(number, stack.read(*top + offset + number * sizeof(Word)));
  }
  return registers[convention.program_counter] ? Step::kInterrupted : Step::kOutOfStack;
}

}  // namespace

UnwindTable::UnwindTable(std::unique_ptr<TableCopy> tables, const CallingConvention& convention,
                         DebugFileOpener find_debug_file, UnwindEngine engine)
    : tables_(std::move(tables)),
      convention_(&convention),
      eh_frame_(dwarf_getcfi_elf(tables_->elf())),
      libunwind_(engine == UnwindEngine::kLibdw ? nullptr
                                                : LibunwindStepper::make(*tables_, convention)),
      find_debug_file_(std::move(find_debug_file)),
      engine_(engine) {}

UnwindTable::~UnwindTable() {
  dwarf_cfi_end(eh_frame_);
  dwarf_end(dwarf_);
}

Step UnwindTable::step(FileOffset offset, const StackCopy& stack, FrameRegisters& registers,
                       StepCounts& counts) {
  auto known = rules_.find(offset);
  if (known == rules_.end()) known = rules_.emplace(offset, look_up(offset)).first;
  const Rule& rule = known->second;
  if (rule.compact) {
    ++counts.cached;
    return rule.compact->apply(*convention_, stack, registers);
  }
  if (rule.row) return step_by_row(rule, stack, registers, counts);
  if (rule.signal_context) {
    return restore_signal_context(*rule.signal_context, *convention_, stack, registers);
  }
  return rule.is_outermost ? Step::kOutermost : Step::kNoRule;
}

Step UnwindTable::step_by_row(const Rule& rule, const StackCopy& stack, FrameRegisters& registers,
                              StepCounts& counts) const {
  const bool is_signal_frame = rule.row->is_signal_frame();
  if (libunwind_ && rule.is_in_eh_frame &&
      libunwind_->step(rule.address, is_signal_frame, stack, registers)) {
    ++counts.libunwind;
    return is_signal_frame ? Step::kInterrupted : Step::kCaller;
  }
  ++counts.libdw;
  return rule.row->apply(stack, registers);
}

UnwindTable::Rule UnwindTable::look_up(FileOffset offset) {
  const std::optional<ElfAddress> address = tables_->file().address_of(offset);
  if (!address) return {};
  Rule rule{.address = *address};
  // A handler returns to the first instruction of this code, though no call comes before it.
  for (const ElfAddress start : {*address + 1, *address, *address - 4}) {
    rule.signal_context =
        signal_context_offset(convention_->architecture, tables_->bytes_from(start));
    if (rule.signal_context) return rule;
  }

  std::optional<CfiRow> row = CfiRow::find(eh_frame_, *address, *convention_);
  rule.is_in_eh_frame = row.has_value();
  if (!row) row = CfiRow::find(debug_frame(), *address, *convention_);
  if (!row) {
    fill_without_row(rule);
  } else if (row->is_outermost()) {
    rule.is_outermost = true;
  } else {
    if (engine_ == UnwindEngine::kFastest) rule.compact = row->reduce();
    if (!rule.compact) rule.row = std::move(row);
  }
  return rule;
}

void UnwindTable::fill_without_row(Rule& rule) const {
  const ElfFile& file = tables_->file();
  for (const ElfSection& section : file.sections()) {
    if (is_stub_section(section.name) && section.covers(raw(rule.address)) &&
        is_frameless_stub(convention_->architecture, section.name, file.contents(section),
                          raw(rule.address) - section.address)) {
      rule.compact = CompactRule::at_entry(*convention_);
      return;
    }
  }
  // The dynamic linker's entry point has no table. It makes its calls within a few instructions.
  constexpr std::uint64_t kEntryCodeSize = 64;
  rule.is_outermost = rule.address - tables_->entry_point() < kEntryCodeSize;
}

Dwarf_CFI* UnwindTable::debug_frame() {
  if (const DebugFileOpener find = std::exchange(find_debug_file_, {})) {
    const TableCopy* holder = tables_.get();
    if (!has_debug_frame(holder->file())) {
      const std::unique_ptr<ElfFile> separate = find(holder->file());
      if (separate && has_debug_frame(*separate)) {
        debug_tables_ = TableCopy::of_image(separate->image());
      }
      holder = debug_tables_.get();
    }
    if (holder != nullptr) dwarf_ = dwarf_begin_elf(holder->elf(), DWARF_C_READ, nullptr);
  }
  return dwarf_getcfi(dwarf_);
}

}  // namespace pmuprof
