// Any bytes as an ELF file whose unwind tables are listed, looked up and applied.
// sources: symbolize/unwind/{cfi_expression,cfi_row,compact_rule,libunwind_stepper}.cpp
// sources: symbolize/unwind/{table_copy,unwind_table}.cpp symbolize/elf/{elf_file,frame_ranges}.cpp
// sources: symbolize/base/{regular_file,symbol_table}.cpp arch/call_frames.cpp
// sources: symbolize/unwind/{code_reader,go_frames}.cpp arch/x86/return_path.cpp
#include <algorithm>
#include <array>

#include "symbolize/elf/frame_ranges.hpp"
#include "symbolize/unwind/unwind_table.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace pmuprof::fuzz {
namespace {

constexpr Word kStackStart = 0x7ffc00000000;
constexpr std::size_t kMostFunctions = 8;
constexpr std::uint64_t kMostBytesOfFunction = 32;

/// Steps from one instruction. A cached rule must agree with the row that it was reduced from.
void step_both_ways(UnwindTable& fastest, UnwindTable& libdw, FileOffset offset,
                    const CallingConvention& convention) {
  // Each register and each word of the stack points into the stack, so that rules can be followed.
  std::array<Word, 128> words{};
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = kStackStart + i * sizeof(Word);
  const StackCopy stack{.start = kStackStart, .bytes = std::as_bytes(std::span(words))};
  FrameRegisters ours;
  for (unsigned number = 0; number < kMostRegisters; ++number) ours.set(number, words[number]);
  FrameRegisters theirs = ours;

  StepCounts counts;
  const Step step = fastest.step(offset, true, stack, ours, counts);
  const bool was_cached = counts.cached > 0;
  if (libdw.step(offset, true, stack, theirs, counts) != Step::kCaller) return;
  if (step != Step::kCaller || !was_cached) return;
  require(ours[convention.program_counter] == theirs[convention.program_counter]);
  require(ours[convention.stack_pointer] == theirs[convention.stack_pointer]);
}

void unwind_in(Bytes image) {
  const std::unique_ptr<TableCopy> tables = TableCopy::of_image(image);
  if (!tables) return;
  const CallingConvention& arm64 = *calling_convention(Architecture::kArm64);
  const CallingConvention& convention = tables->file().machine() == arm64.elf_machine
                                            ? arm64
                                            : *calling_convention(Architecture::kX86);
  const auto no_debug_file = [](const ElfFile& /*file*/) { return std::unique_ptr<ElfFile>(); };
  UnwindTable fastest(TableCopy::of_image(image), convention, no_debug_file,
                      UnwindEngine::kFastest);
  UnwindTable libdw(TableCopy::of_image(image), convention, no_debug_file, UnwindEngine::kLibdw);

  const SymbolTable ranges = read_frame_ranges(tables->file());
  const std::span functions(ranges.symbols());
  for (const Symbol& function : functions.first(std::min(functions.size(), kMostFunctions))) {
    for (std::uint64_t at = 0; at < std::min(function.size, kMostBytesOfFunction); at += 4) {
      const std::optional<FileOffset> offset =
          tables->file().offset_of(ElfAddress{function.start + at});
      if (offset) step_both_ways(fastest, libdw, *offset, convention);
    }
  }
}

}  // namespace
}  // namespace pmuprof::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  pmuprof::fuzz::unwind_in(std::as_bytes(std::span(data, size)));
  return 0;
}
