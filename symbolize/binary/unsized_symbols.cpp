#include "symbolize/binary/unsized_symbols.hpp"

#include <elf.h>

#include <algorithm>
#include <set>

#include "arch/decode.hpp"

namespace pmuprof {
namespace {

struct Unsized {
  Symbol symbol;
  bool is_typed = false;
};

/// Whether an untyped `symbol` in the middle of `frame` is only a place in it. `owner` is the last
/// function before it that has no size.
bool is_label_in_frame(const Symbol& symbol, const Symbol& frame, const Unsized* owner,
                       const SymbolTable& symbols) {
  if (owner != nullptr && owner->symbol.start >= frame.start) {
    return owner->is_typed || symbol.binding == SymbolBinding::kLocal;
  }
  // If a sized function has ended within the frame, then the frame spans several.
  const std::optional<Symbol> first = symbols.find(frame.start);
  return !first || first->open_ended;
}

/// Whether `function` surely goes on past its end, by its next instruction or a conditional branch.
bool runs_past_its_end(const ElfFile& file, const Symbol& function) {
  constexpr std::uint64_t kLongestDecoded = 4096;
  if (function.size > kLongestDecoded ||
      (file.machine() != EM_X86_64 && file.machine() != EM_AARCH64))
    return false;
  const auto architecture = file.machine() == EM_X86_64 ? Architecture::kX86 : Architecture::kArm64;
  Bytes code = file.code_of(function);
  if (code.empty()) return false;
  std::set<std::uint64_t> targets;
  bool is_reached = true;
  for (std::uint64_t at = function.start; !code.empty();) {
    const std::optional<Instruction> instruction = decode_instruction(architecture, code, at);
    if (!instruction) return false;
    const bool is_conditional = instruction->flow == Flow::kConditional;
    if (is_reached && is_conditional && instruction->target) targets.insert(*instruction->target);
    at += instruction->length;
    code = code.subspan(instruction->length);
    // A call may never return.
    is_reached = (is_reached && (is_conditional || instruction->flow == Flow::kNext)) ||
                 targets.contains(at);
  }
  return is_reached;
}

/// The same as is_label_in_frame, for code that has no unwind table.
bool is_label_of(const Symbol& owner, const Symbol& symbol, const ElfFile& file) {
  if (owner.end() != symbol.start) return false;
  // NASM calls a label in "spin" "spin.loop".
  if (symbol.name.starts_with(owner.name) && symbol.name.substr(owner.name.size()).starts_with('.'))
    return true;
  return symbol.binding == SymbolBinding::kLocal && runs_past_its_end(file, owner);
}

}  // namespace

SymbolTable settle_unsized(const ElfFile& file, const SymbolTable& symbols,
                           const SymbolTable& typed, const SymbolTable& frames) {
  std::vector<Unsized> functions;
  for (Symbol symbol : symbols.symbols()) {
    if (!symbol.open_ended) continue;
    const std::optional<Symbol> function = typed.find(symbol.start);
    const bool is_typed = function && function->start == symbol.start;
    if (is_typed) symbol.name = function->name;
    const std::optional<Symbol> frame = frames.find(symbol.start);
    const std::uint64_t end =
        frame ? frame->end()
              : std::min(symbol.end(), frames.next_start(symbol.start).value_or(UINT64_MAX));
    Unsized* const owner = functions.empty() ? nullptr : &functions.back();
    if (!is_typed && frame && frame->start != symbol.start &&
        is_label_in_frame(symbol, *frame, owner, symbols))
      continue;
    if (!is_typed && !frame && owner != nullptr && !frames.find(owner->symbol.start) &&
        is_label_of(owner->symbol, symbol, file)) {
      owner->symbol.size = end - owner->symbol.start;
      continue;
    }
    if (owner != nullptr)
      owner->symbol.size = std::min(owner->symbol.size, symbol.start - owner->symbol.start);
    symbol.size = end - symbol.start;
    symbol.open_ended = false;
    functions.push_back({symbol, is_typed});
  }
  std::vector<Symbol> settled(functions.size());
  std::ranges::transform(functions, settled.begin(), &Unsized::symbol);
  return SymbolTable(settled);
}

}  // namespace pmuprof
