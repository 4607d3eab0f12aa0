#pragma once

#include <functional>
#include <unordered_map>

#include "symbolize/unwind/cfi_row.hpp"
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
              DebugFileOpener find_debug_file, UnwindEngine engine);
  ~UnwindTable();

  /// `offset` is the interrupted instruction, or the last byte of the call.
  Step step(FileOffset offset, const StackCopy& stack, FrameRegisters& registers,
            StepCounts& counts);

 private:
  /// At most one of the first four is set.
  struct Rule {
    std::optional<CompactRule> compact;
    std::optional<std::uint64_t> signal_context;
    bool is_outermost = false;
    std::optional<CfiRow> row;
    bool is_in_eh_frame = false;
    ElfAddress address{};
  };

  Rule look_up(FileOffset offset);
  void fill_without_row(Rule& rule) const;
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
  std::unordered_map<FileOffset, Rule> rules_;
};

}  // namespace pmuprof
