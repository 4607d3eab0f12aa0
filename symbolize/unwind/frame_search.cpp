#include "symbolize/unwind/frame_search.hpp"

#include <algorithm>

#include "symbolize/unwind/unwind_table.hpp"

namespace pmuprof {
namespace {

/// The call that returns to `address`, and its module.
std::optional<std::pair<CallSites::Call, Location>> call_before(UnwindModules& modules,
                                                                Word address) {
  const Location place = modules.locate(Address{address} - 1);
  UnwindTable* const table =
      place.module != kUnknownModule ? modules.table_of(place.module) : nullptr;
  if (table == nullptr) return std::nullopt;
  for (const CallSites::Call& call : table->call_sites().calls_around(place.offset)) {
    if (call.end == place.offset + 1) return std::pair{call, place};
  }
  return std::nullopt;
}

/// Where the function at `owner` calls the leaf: directly, or else through a stub or a pointer.
std::optional<FileOffset> call_of_leaf(UnwindModules& modules, Location owner, Location leaf,
                                       FileOffset leaf_start) {
  std::optional<FileOffset> unknown;
  for (const CallSites::Call& call :
       modules.table_of(owner.module)->call_sites().calls_around(owner.offset)) {
    if (owner.module == leaf.module && call.target == leaf_start) return call.end;
    if (!call.target && !unknown) unknown = call.end;
  }
  return unknown;
}

}  // namespace

bool recover_frame_registers(const CallingConvention& convention, UnwindModules& modules,
                             UnwindCursor& cursor) {
  UnwindTable* const table = modules.table_of(cursor.place.module);
  const std::optional<Word> top = cursor.registers[convention.stack_pointer];
  const auto start =
      table != nullptr ? table->call_sites().start_of_function(cursor.place.offset) : std::nullopt;
  if (!top || !start || convention.word_size != sizeof(Word)) return false;
  const bool is_leaf = convention.has_link_register() && cursor.was_interrupted;
  // Locals can hold what earlier calls left there, so the search starts above them.
  const Word lowest = *top + table->call_sites().frame_size(cursor.place.offset);
  for (Word record = lowest;
       const std::optional<Word> word = cursor.stack.read(record + sizeof(Word));
       record += sizeof(Word)) {
    const Word caller = *word & convention.address_mask;
    const auto found = call_before(modules, caller);
    if (!found) continue;
    const auto& [call, place] = *found;
    if (is_leaf) {
      // The record is that of the function that was called there, which called the leaf.
      const auto link =
          call.target ? call_of_leaf(modules, {place.module, *call.target}, cursor.place, *start)
                      : std::nullopt;
      if (!link) return false;
      cursor.registers.set(convention.return_address, caller - raw(call.end) + raw(*link));
    } else if (record != lowest && (place.module != cursor.place.module || call.target != start)) {
      continue;
    }
    cursor.registers.set(convention.frame_pointer, record);
    return true;
  }
  return false;
}

}  // namespace pmuprof
