#include "symbolize/dwarf/compile_unit.hpp"

#include <dwarf.h>

#include <algorithm>

#include "symbolize/dwarf/entry_name.hpp"

namespace pmuprof {
namespace {

/// No compiler nests entries deeper, and a damaged file must not exhaust the stack.
constexpr int kDeepestEntry = 1000;

std::optional<Dwarf_Word> number_in(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  if (dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number) != 0) return std::nullopt;
  return number;
}

bool may_hold_code(int tag) {
  constexpr int kTags[] = {DW_TAG_subprogram, DW_TAG_inlined_subroutine, DW_TAG_lexical_block,
                           DW_TAG_namespace,  DW_TAG_structure_type,     DW_TAG_class_type,
                           DW_TAG_union_type, DW_TAG_enumeration_type,   DW_TAG_module,
                           DW_TAG_try_block,  DW_TAG_catch_block};
  return std::ranges::count(kTags, tag) != 0;
}

}  // namespace

std::vector<CodeRange> code_ranges_of(Dwarf_Die& entry) {
  std::vector<CodeRange> ranges;
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &start, &end)) > 0;) {
    // Linkers move what they drop to address 0 or 1.
    if (start > 1 && start < end) ranges.push_back({ElfAddress{start}, ElfAddress{end}});
  }
  return ranges;
}

SourceLine CompileUnit::line_at(ElfAddress address) {
  Dwarf_Line* const row = dwarf_getsrc_die(&root_, raw(address));
  int number = 0;
  if (row == nullptr || dwarf_lineno(row, &number) != 0 || number <= 0) return {};
  const char* const file = dwarf_linesrc(row, nullptr, nullptr);
  if (file == nullptr) return {};
  return {whole_path(file), static_cast<std::uint32_t>(number)};
}

std::string_view CompileUnit::whole_path(const char* file) {
  const auto [known, is_new] = paths_.try_emplace(file, file);
  std::string& path = known->second;
  if (!is_new || path.starts_with('/')) return path;
  Dwarf_Attribute attribute;
  if (const char* const folder = dwarf_formstring(dwarf_attr(&root_, DW_AT_comp_dir, &attribute))) {
    const std::string prefix = std::string(folder) + '/';
    if (!path.starts_with(prefix)) path = prefix + path.substr(path.starts_with("./") ? 2 : 0);
  }
  return path;
}

InlinedCalls CompileUnit::inlined_at(ElfAddress address) {
  if (!indexed_) index_functions();
  InlinedCalls calls;
  for (std::size_t call = innermost_call(address); call != kNone; call = calls_[call].outer) {
    calls.push_back(describe(calls_[call].entry));
  }
  return calls;
}

void CompileUnit::index_functions() {
  indexed_ = true;
  std::uint8_t type = 0;
  Dwarf_Die split{};
  dwarf_cu_info(root_.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr);
  const bool has_split_half = type == DW_UT_skeleton && split.addr != nullptr;
  lacks_split_half_ = type == DW_UT_skeleton && !has_split_half;
  index_children(has_split_half ? split : root_, {});
  std::ranges::stable_sort(functions_, {}, [](const Stretch& part) { return part.range.start; });
}

void CompileUnit::index_children(Dwarf_Die& parent, Nesting nesting) {
  Dwarf_Die entry;
  if (++nesting.depth > kDeepestEntry || dwarf_child(&parent, &entry) != 0) return;
  for (bool more = true; more; more = dwarf_siblingof(&entry, &entry) == 0) {
    const int tag = dwarf_tag(&entry);
    if (!may_hold_code(tag)) continue;
    Nesting inner = nesting;
    if (tag == DW_TAG_subprogram) {
      if (dwarf_haschildren(&entry) <= 0) continue;
      inner.function = add_function(entry);
      inner.call = kNone;
    } else if (tag == DW_TAG_inlined_subroutine && nesting.function != kNone) {
      inner.call = add_call(entry, nesting);
    }
    index_children(entry, inner);
  }
}

std::size_t CompileUnit::add_function(Dwarf_Die& entry) {
  const std::vector<CodeRange> ranges = code_ranges_of(entry);
  if (ranges.empty()) return kNone;
  for (const CodeRange& range : ranges) functions_.push_back({range, call_stretches_.size()});
  call_stretches_.emplace_back();
  return call_stretches_.size() - 1;
}

std::size_t CompileUnit::add_call(Dwarf_Die& entry, Nesting nesting) {
  for (const CodeRange& range : code_ranges_of(entry)) {
    call_stretches_[nesting.function].push_back({range, calls_.size()});
  }
  calls_.push_back({entry, nesting.call});
  return calls_.size() - 1;
}

std::size_t CompileUnit::innermost_call(ElfAddress address) const {
  const auto after = std::ranges::upper_bound(functions_, address, {},
                                              [](const Stretch& part) { return part.range.start; });
  if (after == functions_.begin() || !std::prev(after)->range.covers(address)) return kNone;
  const std::vector<Stretch>& stretches = call_stretches_[std::prev(after)->owner];
  const auto found = std::find_if(stretches.rbegin(), stretches.rend(),
                                  [&](const Stretch& part) { return part.range.covers(address); });
  return found != stretches.rend() ? found->owner : kNone;
}

InlinedCall CompileUnit::describe(Dwarf_Die& call) {
  Dwarf_Die callee = declaration_of(call);
  const auto [name, is_new] = names_.try_emplace(callee.addr);
  if (is_new) name->second = function_name_of(call);
  InlinedCall described{.callee = name->second};

  const std::optional<Dwarf_Word> index = number_in(call, DW_AT_call_file);
  const std::optional<Dwarf_Word> line = number_in(call, DW_AT_call_line);
  Dwarf_Files* files = nullptr;
  if (!index || !line || dwarf_getsrcfiles(&root_, &files, nullptr) != 0) return described;
  if (const char* const file = dwarf_filesrc(files, *index, nullptr, nullptr)) {
    described.called_from = {whole_path(file), static_cast<std::uint32_t>(*line)};
  }
  return described;
}

std::optional<Md5> CompileUnit::checksum_of(std::string_view file) {
  const auto is_file = [&](const auto& known) { return known.second == file; };
  const std::optional<Dwarf_Word> table = number_in(root_, DW_AT_stmt_list);
  Dwarf_Files* files = nullptr;
  if (std::ranges::none_of(paths_, is_file) || !table ||
      dwarf_getsrcfiles(&root_, &files, nullptr) != 0) {
    return std::nullopt;
  }
  const std::vector<Md5> checksums =
      read_file_checksums(dwarf_getelf(dwarf_cu_getdwarf(root_.cu)), *table);
  for (std::size_t index = 0; index < checksums.size(); ++index) {
    const char* const name = dwarf_filesrc(files, index, nullptr, nullptr);
    if (name != nullptr && checksums[index] != Md5{} && whole_path(name) == file) {
      return checksums[index];
    }
  }
  return std::nullopt;
}

}  // namespace pmuprof
