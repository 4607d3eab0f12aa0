#include "symbolize/dwarf/compile_unit.hpp"

#include <dwarf.h>

#include <algorithm>
#include <utility>

#include "symbolize/dwarf/entry_name.hpp"

namespace pmuprof {

std::vector<CompileUnit::Stretch> CompileUnit::functions_at(ElfAddress address) {
  if (!indexed_) index_functions();
  return live_.covering(address);
}

std::size_t CompileUnit::dropped_function(std::string_view symbol, std::uint64_t size) {
  if (!indexed_) index_functions();
  const auto found = std::ranges::find_if(dropped_, [&](const Stretch& part) {
    return part.range.size() == size &&
           likeness_of(entry_of(part.owner), symbol) == Likeness::kSame;
  });
  return found != dropped_.end() ? found->owner : kNone;
}

SourceLine CompileUnit::line_at(ElfAddress address, const Stretch& function) {
  const std::vector<LineTable::Claim> claims = lines().claims_at(address, function.range.start);
  if (claims.empty()) return {};
  if (claims.size() == 1 || function.owner == kNone) return claims.front().line;
  // Nothing ties a sequence to its function but that it starts where that is declared. Instances
  // of a template all do, and differ in what they inline.
  Function& owner = functions_[function.owner];
  const Dwarf_Die outermost = owner.entry;
  const std::size_t call = innermost_call(address, owner);
  const Dwarf_Die innermost = call != kNone ? entry_at(owner.calls[call].offset) : outermost;
  const bool knows_calls = !owner.is_dropped;
  const auto distance = [&](const LineTable::Claim& claim) {
    return std::pair(distance_into(outermost, claim.first_line),
                     knows_calls ? distance_into(innermost, claim.line) : 0);
  };
  const LineTable::Claim best = std::ranges::min(claims, {}, distance);
  const auto is_rival = [&](const LineTable::Claim& claim) {
    return claim.line != best.line && distance(claim) == distance(best);
  };
  return std::ranges::any_of(claims, is_rival) ? SourceLine{} : best.line;
}

/// How far below the start of its source `line` is; the most if it is above or in another file.
std::uint64_t CompileUnit::distance_into(Dwarf_Die function, SourceLine line) {
  const std::uint64_t start =
      number_in(holder_of(function, DW_AT_decl_line), DW_AT_decl_line).value_or(0);
  const Dwarf_Die holder = holder_of(function, DW_AT_decl_file);
  const std::optional<std::uint64_t> file = number_in(holder, DW_AT_decl_file);
  // An entry of another unit counts that unit's files.
  const bool is_elsewhere =
      file && holder.cu == function.cu && lines().line_in(*file, 1).file != line.file;
  return is_elsewhere || line.number < start ? UINT64_MAX : line.number - start;
}

LineTable& CompileUnit::lines() {
  if (lines_) return *lines_;
  const std::optional<std::uint64_t> offset = number_in(root_, DW_AT_stmt_list);
  if (!offset) return lines_.emplace();
  return lines_.emplace(*sections_, *offset, text_in(root_, DW_AT_comp_dir));
}

InlinedCalls CompileUnit::inlined_at(ElfAddress address, std::size_t function) {
  InlinedCalls calls;
  if (function == kNone) return calls;
  Function& owner = functions_[function];
  for (std::size_t call = innermost_call(address, owner); call != kNone;
       call = owner.calls[call].outer) {
    std::optional<InlinedCall>& known = owner.descriptions[call];
    if (!known) known = describe(entry_at(owner.calls[call].offset));
    calls.push_back(*known);
  }
  return calls;
}

void CompileUnit::index_functions() {
  indexed_ = true;
  if (!split_file_name(root_).empty()) {
    split_half_ = split_units_->find(root_);
    // With -fsplit-dwarf-inlining, the skeleton has the calls too.
    lacks_split_half_ = !split_half_ && dwarf_haschildren(&root_) <= 0;
  }
  if (split_half_) ranges_ = ranges_.for_split_half(root_, split_half_->range_lists);
  for (DwarfFunction& function :
       list_function_entries(split_half_ ? split_half_->root : root_, sections_->order()))
    add_function(entry_at(function.offset), std::move(function.calls));
  live_.sort();
}

/// For an offset that list_function_entries() gave, and so one that lies in the unit.
Dwarf_Die CompileUnit::entry_at(Dwarf_Off offset) const {
  Dwarf_Die entry = split_half_ ? split_half_->root : root_;
  dwarf_offdie(dwarf_cu_getdwarf(entry.cu), offset, &entry);
  return entry;
}

void CompileUnit::add_function(Dwarf_Die entry, std::vector<DwarfCall> calls) {
  const std::vector<CodeRange> ranges = ranges_.ranges_of(entry);
  if (ranges.empty()) return;
  for (const CodeRange& range : ranges) {
    if (range.is_dropped()) {
      dropped_.push_back({range, functions_.size()});
    } else {
      live_.add(range, functions_.size());
    }
  }
  const bool is_dropped = std::ranges::all_of(ranges, &CodeRange::is_dropped);
  if (is_dropped) calls = {};
  functions_.push_back({.entry = entry, .is_dropped = is_dropped, .calls = std::move(calls)});
}

std::size_t CompileUnit::innermost_call(ElfAddress address, Function& function) {
  std::vector<Stretch>& stretches = function.call_ranges;
  for (std::size_t call = function.descriptions.size(); call < function.calls.size(); ++call) {
    Dwarf_Die entry = entry_at(function.calls[call].offset);
    for (const CodeRange& range : ranges_.ranges_of(entry)) {
      if (!range.is_dropped()) stretches.push_back({range, call});
    }
  }
  function.descriptions.resize(function.calls.size());
  const auto found = std::find_if(stretches.rbegin(), stretches.rend(),
                                  [&](const Stretch& part) { return part.range.covers(address); });
  return found != stretches.rend() ? found->owner : kNone;
}

InlinedCall CompileUnit::describe(Dwarf_Die call) {
  const auto [name, is_new] = names_.try_emplace(declaration_of(call).addr);
  if (is_new) name->second = function_name_of(call);
  const std::optional<std::uint64_t> file = number_in(call, DW_AT_call_file);
  const std::optional<std::uint64_t> line = number_in(call, DW_AT_call_line);
  return {name->second, file && line ? lines().line_in(*file, *line) : SourceLine{}};
}

std::optional<Md5> CompileUnit::checksum_of(std::string_view file) const {
  return lines_ ? lines_->checksum_of(file) : std::nullopt;
}

}  // namespace pmuprof
