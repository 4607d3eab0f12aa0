#include "symbolize/dwarf/compile_unit.hpp"

#include <dwarf.h>

#include <algorithm>
#include <utility>

#include "symbolize/dwarf/entry_name.hpp"

namespace pmuprof {
namespace {

/// No compiler nests entries deeper, and a damaged file must not exhaust the stack.
constexpr int kDeepestEntry = 1000;

bool may_hold_code(int tag) {
  constexpr int kTags[] = {DW_TAG_subprogram, DW_TAG_inlined_subroutine, DW_TAG_lexical_block,
                           DW_TAG_namespace,  DW_TAG_structure_type,     DW_TAG_class_type,
                           DW_TAG_union_type, DW_TAG_enumeration_type,   DW_TAG_module,
                           DW_TAG_try_block,  DW_TAG_catch_block};
  return std::ranges::count(kTags, tag) != 0;
}

}  // namespace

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
  const Dwarf_Die outermost = entry_of(function.owner);
  const std::size_t call = innermost_call(address, function.owner);
  const Dwarf_Die innermost = call != kNone ? calls_[call].entry : outermost;
  const bool knows_calls = !functions_[function.owner].is_dropped;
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
  for (std::size_t call = innermost_call(address, function); call != kNone;
       call = calls_[call].outer) {
    calls.push_back(describe(calls_[call].entry));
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
  index_children(split_half_ ? split_half_->root : root_, {});
  live_.sort();
}

void CompileUnit::index_children(Dwarf_Die& parent, Nesting nesting) {
  Dwarf_Die entry;
  if (++nesting.depth > kDeepestEntry || dwarf_child(&parent, &entry) != 0) return;
  for (bool more = true; more; more = dwarf_siblingof(&entry, &entry) == 0) {
    const int tag = dwarf_tag(&entry);
    if (!may_hold_code(tag)) continue;
    Nesting inner = nesting;
    if (tag == DW_TAG_subprogram) {
      inner.function = add_function(entry);
      inner.call = kNone;
    } else if (tag == DW_TAG_inlined_subroutine && nesting.function != kNone) {
      inner.call = add_call(entry, nesting);
    }
    index_children(entry, inner);
  }
}

/// kNone unless it has code in the binary.
std::size_t CompileUnit::add_function(Dwarf_Die& entry) {
  const std::vector<CodeRange> ranges = ranges_.ranges_of(entry);
  if (ranges.empty()) return kNone;
  const std::size_t function = functions_.size();
  const bool is_dropped = std::ranges::all_of(ranges, &CodeRange::is_dropped);
  functions_.push_back({.entry = entry, .is_dropped = is_dropped});
  for (const CodeRange& range : ranges) {
    if (range.is_dropped()) {
      dropped_.push_back({range, function});
    } else {
      live_.add(range, function);
    }
  }
  return is_dropped ? kNone : function;
}

std::size_t CompileUnit::add_call(Dwarf_Die& entry, Nesting nesting) {
  for (const CodeRange& range : ranges_.ranges_of(entry)) {
    if (!range.is_dropped()) functions_[nesting.function].calls.push_back({range, calls_.size()});
  }
  calls_.push_back({entry, nesting.call});
  return calls_.size() - 1;
}

std::size_t CompileUnit::innermost_call(ElfAddress address, std::size_t function) const {
  if (function == kNone) return kNone;
  const std::vector<Stretch>& stretches = functions_[function].calls;
  const auto found = std::find_if(stretches.rbegin(), stretches.rend(),
                                  [&](const Stretch& part) { return part.range.covers(address); });
  return found != stretches.rend() ? found->owner : kNone;
}

InlinedCall CompileUnit::describe(Dwarf_Die& call) {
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
