#include "symbolize/unwind/unwind_table.hpp"

#include <elfutils/libdw.h>

#include <algorithm>
#include <utility>

#include "arch/x86/return_path.hpp"

namespace pmuprof {
namespace {

bool has_debug_frame(const ElfFile& file) {
  return file.section(".debug_frame") != nullptr || file.section(".zdebug_frame") != nullptr;
}

/// musl is built without unwind tables. This is its shared library or a static program: it can be
/// run, yet has no interpreter, and none of the marks of glibc or Go.
bool holds_musl(const TableCopy& tables) {
  const auto has = [&](const char* name) { return tables.file().section(name) != nullptr; };
  return raw(tables.entry_point()) != 0 && has(".text") &&
         std::ranges::none_of(
             std::array{".interp", ".note.ABI-tag", ".gnu.version", ".go.buildinfo"}, has);
}

Symbol find_python_evaluator(const ElfFile& file) {
  std::vector<Symbol> symbols;
  if (file.section(kPythonSection) != nullptr) file.read_functions(symbols);
  const auto found =
      std::ranges::find(symbols, std::string_view("_PyEval_EvalFrameDefault"), &Symbol::name);
  return found != symbols.end() ? *found : Symbol{};
}

Step restore_signal_context(const SignalContext& context, const CallingConvention& convention,
                            const StackCopy& stack, FrameRegisters& registers) {
  const std::optional<Word> top = registers[convention.stack_pointer];
  if (!top) return Step::kOutOfRegisters;
  for (unsigned number = 0; number <= convention.program_counter; ++number) {
    registers.set(number, stack.read(*top + context.offset +
                                     Word{context.words[number]} * convention.word_size));
  }
  return registers[convention.program_counter] ? Step::kInterrupted : Step::kOutOfStack;
}

}  // namespace

UnwindTable::UnwindTable(std::unique_ptr<TableCopy> tables, const CallingConvention& convention,
                         DebugFileOpener find_debug_file, UnwindEngine engine,
                         CodeReader::Opener reopen)
    : tables_(std::move(tables)),
      convention_(&convention),
      eh_frame_(dwarf_getcfi_elf(tables_->elf())),
      libunwind_(engine == UnwindEngine::kLibdw ? nullptr
                                                : LibunwindStepper::make(*tables_, convention)),
      find_debug_file_(std::move(find_debug_file)),
      engine_(engine),
      code_(*tables_, std::move(reopen)),
      go_frames_(GoFrames::of(tables_->file())),
      python_evaluator_(find_python_evaluator(tables_->file())),
      holds_musl_(holds_musl(*tables_)) {}

UnwindTable::~UnwindTable() {
  dwarf_cfi_end(eh_frame_);
  dwarf_end(dwarf_);
}

const UnwindTable::Rule& UnwindTable::rule_at(FileOffset offset, bool was_interrupted) {
  const auto is_here = [&](std::uint32_t place) {
    return places_[place].offset == offset && places_[place].was_interrupted == was_interrupted;
  };
  const auto [place, is_new] =
      place_index_.find_or_add(mix_hash(0, raw(offset)), is_here, places_.size());
  if (is_new) {
    places_.push_back({offset, 0, was_interrupted});
    places_.back().rule = keep(look_up(offset, was_interrupted));
  }
  return rules_[places_[place].rule];
}

/// Nearly all instructions share a few hundred rules, which then stay in the CPU's cache.
std::uint32_t UnwindTable::keep(Rule rule) {
  const auto unused = static_cast<std::uint32_t>(rules_.size());
  if (rule.compact && !rule.go && !rule.is_in_clone) {
    const auto is_same = [&](std::uint32_t other) { return rules_[other].compact == rule.compact; };
    const auto [number, is_new] = shared_rules_.find_or_add(rule.compact->hash(), is_same, unused);
    if (!is_new) return number;
  }
  rules_.push_back(std::move(rule));
  return unused;
}

Step UnwindTable::step(FileOffset offset, bool was_interrupted, const StackCopy& stack,
                       FrameRegisters& registers, StepCounts& counts) {
  const Rule& rule = rule_at(offset, was_interrupted);
  if (rule.is_in_clone && registers[0] == Word{0}) return Step::kOutermost;
  if (rule.compact) {
    ++counts.cached;
    const Step result = rule.compact->apply(*convention_, stack, registers);
    const bool is_injected = rule.go && rule.go->kind == GoFrame::Kind::kInjected;
    return is_injected && result == Step::kCaller ? Step::kInterrupted : result;
  }
  if (rule.row) return step_by_row(rule, stack, registers, counts);
  if (rule.signal_context) {
    return restore_signal_context(*rule.signal_context, *convention_, stack, registers);
  }
  return rule.otherwise;
}

Step UnwindTable::step_by_code(FileOffset offset, bool was_interrupted, const StackCopy& stack,
                               FrameRegisters& registers) {
  const std::optional<ElfAddress> address = tables_->file().address_of(offset);
  if (!address) return Step::kNoRule;
  if (!was_interrupted) return follows_no_call(*address + 1) ? Step::kNeverCalled : Step::kNoRule;
  const auto [known, is_new] = rules_from_code_.try_emplace(offset);
  if (is_new) known->second = follow_code(*address, true);
  return known->second ? known->second->apply(*convention_, stack, registers) : Step::kNoRule;
}

std::optional<GoFrame> UnwindTable::go_frame(FileOffset offset) {
  return rule_at(offset, false).go;
}

bool UnwindTable::is_python_evaluator(FileOffset offset) const {
  if (python_evaluator_.size == 0) return false;
  const std::optional<ElfAddress> address = tables_->file().address_of(offset);
  return address && python_evaluator_.covers(raw(*address));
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

UnwindTable::Rule UnwindTable::look_up(FileOffset offset, bool was_interrupted) {
  const std::optional<ElfAddress> address = tables_->file().address_of(offset);
  if (!address) return {};
  Rule rule{.address = *address};
  if (go_frames_) rule.go = go_frames_->at(*address);
  std::optional<CfiRow> row;
  if (!rule.go) {
    row = CfiRow::find(eh_frame_, *address, *convention_);
    rule.is_in_eh_frame = row.has_value();
    if (!row) row = CfiRow::find(debug_frame(), *address, *convention_);
  }
  // A return address that no call left is the start of some code, so any row before it is another
  // function's.
  const bool ends_row = row && !was_interrupted && row->end() == *address + 1;
  const bool has_no_rule = !row && (!rule.go || rule.go->size == 0);
  if (has_no_rule || ends_row || tables_->has_code()) {
    rule.signal_context = find_signal_context(*address, was_interrupted);
    if (rule.signal_context) return rule;
  }

  if (rule.go) {
    fill_from_go(rule);
  } else if (!row) {
    fill_without_row(rule, was_interrupted);
  } else if (row->is_outermost()) {
    rule.otherwise = Step::kOutermost;
  } else if (ends_row && !row->is_signal_frame() && follows_no_call(*address + 1)) {
    rule.otherwise = Step::kNeverCalled;
  } else {
    if (engine_ == UnwindEngine::kFastest) rule.compact = row->reduce();
    if (!rule.compact) rule.row = std::move(row);
  }
  return rule;
}

std::optional<SignalContext> UnwindTable::find_signal_context(ElfAddress address,
                                                              bool was_interrupted) {
  // A handler returns to the first instruction of this code, though no call comes before it.
  if (!was_interrupted) return signal_context(*convention_, code_.from(address + 1));
  if (const auto context = signal_context(*convention_, code_.from(address))) return context;
  // The system call is the second instruction.
  const std::uint64_t first_size = convention_->has_link_register() ? 4 : 7;
  if (convention_->word_size != sizeof(Word)) return std::nullopt;
  return signal_context(*convention_, code_.from(address - first_size));
}

bool UnwindTable::follows_no_call(ElfAddress return_address) {
  const Bytes before = code_.before(return_address, kCodeLookBehind);
  return !before.empty() && !ends_with_call(*convention_, before);
}

std::optional<CompactRule> UnwindTable::follow_code(ElfAddress address, bool was_interrupted) {
  if (convention_->architecture != Architecture::kX86) return std::nullopt;
  const ReturnSearch search{.code = [this](std::uint64_t at) { return code_.from(ElfAddress{at}); },
                            .word_size = convention_->word_size,
                            .aligns_calls = holds_musl_ && convention_->word_size == sizeof(Word),
                            .starts_after_call = !was_interrupted};
  const std::optional<ReturnPath> path =
      find_x86_return(search, raw(address) + (was_interrupted ? 0 : 1));
  if (!path) return std::nullopt;
  CompactRule rule = CompactRule::at_entry(*convention_);
  rule.base = path->base;
  rule.offset = path->offset;
  rule.lost = ~path->untouched;
  for (const ReturnPath::Restored& saved : path->restored) {
    if ((convention_->callee_saved >> saved.number & 1U) == 0) continue;
    rule.slots.at(rule.slot_count++) = {saved.number, saved.offset};
    rule.lost &= ~(std::uint64_t{1} << saved.number);
  }
  return rule;
}

void UnwindTable::fill_from_go(Rule& rule) const {
  const GoFrame frame = *rule.go;
  if (frame.kind == GoFrame::Kind::kOutermost) {
    rule.otherwise = Step::kOutermost;
  } else if (frame.kind == GoFrame::Kind::kSwitchesStack) {
    rule.otherwise = Step::kOtherStack;
  } else if (frame.kind == GoFrame::Kind::kLeavesStack ||
             (frame.kind == GoFrame::Kind::kInjected && convention_->has_link_register())) {
    rule.otherwise = Step::kOutOfRegisters;
  } else {
    CompactRule compact = CompactRule::at_entry(*convention_);
    compact.offset += frame.size;
    compact.lost = ~std::uint64_t{0};
    // On arm64 Go saves the link register at the bottom of the frame.
    if (convention_->has_link_register() && frame.size != 0) {
      compact.slots[compact.slot_count++] = {static_cast<std::uint8_t>(convention_->return_address),
                                             -frame.size};
    }
    rule.compact = compact;
  }
}

void UnwindTable::fill_without_row(Rule& rule, bool was_interrupted) {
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
  if (rule.address - tables_->entry_point() < kEntryCodeSize) {
    rule.otherwise = Step::kOutermost;
    return;
  }
  // No row can hold for both the parent and the child, so C libraries give none.
  rule.is_in_clone = was_interrupted &&
                     is_in_clone_return(*convention_, code_.from(rule.address - kCodeLookBehind));
  if (!rule.is_in_clone && !holds_musl_) return;
  const ElfAddress next = rule.address + 1;
  if (!was_interrupted && follows_no_call(next)) return;
  rule.compact = follow_code(rule.address, was_interrupted);
  if (!rule.compact && !was_interrupted &&
      passes_result_on(*convention_, code_.before(next, kCodeLookBehind), code_.from(next))) {
    rule.otherwise = Step::kOutermost;
  }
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
