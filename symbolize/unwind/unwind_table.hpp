#pragma once

#include <functional>
#include <unordered_map>

#include "core/base/interner.hpp"
#include "symbolize/unwind/call_sites.hpp"
#include "symbolize/unwind/cfi_row.hpp"
#include "symbolize/unwind/code_reader.hpp"
#include "symbolize/unwind/go_frames.hpp"
#include "symbolize/unwind/libunwind_stepper.hpp"
#include "symbolize/unwind/unwinder.hpp"

struct Dwarf;

namespace pmuprof {

/// The ways out of one file's functions. Each instruction's is looked up once.
class UnwindTable : NonMovable {
 public:
  /// Gives the separate debug file of its argument, or null.
  using DebugFileOpener = std::function<std::unique_ptr<ElfFile>(const ElfFile&)>;

  UnwindTable(std::unique_ptr<TableCopy> tables, const CallingConvention& convention,
              DebugFileOpener find_debug_file, UnwindEngine engine, CodeReader::Opener reopen = {});
  ~UnwindTable();

  [[nodiscard]] const CallingConvention& convention() const { return *convention_; }

  /// `offset` is the interrupted instruction, or the last byte of the call.
  Step step(FileOffset offset, bool was_interrupted, const StackCopy& stack,
            FrameRegisters& registers, StepCounts& counts);
  /// For where `step` has no rule. It goes by the instructions, which is unsafe in a JIT's stubs.
  Step step_by_code(FileOffset offset, bool was_interrupted, const StackCopy& stack,
                    FrameRegisters& registers);

  [[nodiscard]] std::optional<GoFrame> go_frame(FileOffset offset);
  [[nodiscard]] bool is_python_evaluator(FileOffset offset) const;
  /// Made on first use, since only precise samples need them.
  CallSites& call_sites() {
    return call_sites_ ? *call_sites_
                       : call_sites_.emplace(tables_->file(), code_, convention_->architecture);
  }

 private:
  /// The first of `compact`, `row` and `signal_context` that is set takes the step.
  struct Rule {
    std::optional<CompactRule> compact;
    std::optional<CfiRow> row;
    std::optional<SignalContext> signal_context;
    Step otherwise = Step::kNoRule;
    std::optional<GoFrame> go;
    bool is_in_clone = false;  ///< The child comes here too, with 0 as the result and no caller.
    bool is_in_eh_frame = false;
    ElfAddress address{};
  };

  struct Place {
    FileOffset offset{};
    std::uint32_t rule = 0;
    bool was_interrupted = false;
  };

  /// It lasts until the next call.
  const Rule& rule_at(FileOffset offset, bool was_interrupted);
  std::uint32_t keep(Rule rule);
  Rule look_up(FileOffset offset, bool was_interrupted);
  std::optional<SignalContext> find_signal_context(ElfAddress address, bool was_interrupted);
  bool follows_no_call(ElfAddress return_address);
  std::optional<CompactRule> follow_code(ElfAddress address, bool was_interrupted);
  void fill_from_go(Rule& rule) const;
  void fill_without_row(Rule& rule, bool was_interrupted);
  Dwarf_CFI_s* debug_frame();
  Step step_by_row(const Rule& rule, const StackCopy& stack, FrameRegisters& registers,
                   StepCounts& counts) const;

  std::unique_ptr<TableCopy> tables_;
  const CallingConvention* convention_;
  Dwarf_CFI_s* eh_frame_;
  std::unique_ptr<LibunwindStepper> libunwind_;
  DebugFileOpener find_debug_file_;  ///< Empty once .debug_frame has been looked for.
  std::unique_ptr<TableCopy> debug_tables_;
  Dwarf* dwarf_ = nullptr;
  UnwindEngine engine_;
  CodeReader code_;
  std::optional<CallSites> call_sites_;
  std::optional<GoFrames> go_frames_;
  Symbol python_evaluator_;
  bool holds_musl_;
  std::vector<Place> places_;
  HashIndex place_index_;
  std::vector<Rule> rules_ = std::vector<Rule>(1);  ///< The first is for where there is none.
  HashIndex shared_rules_;
  std::unordered_map<FileOffset, std::optional<CompactRule>> rules_from_code_;
};

}  // namespace pmuprof
