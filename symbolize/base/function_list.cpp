#include "symbolize/base/function_list.hpp"

#include <algorithm>
#include <utility>

namespace pmuprof {
namespace {

std::pair<std::uint64_t, std::uint64_t> extent_order(const StoredFunction& function) {
  return {function.position, ~function.size};
}

}  // namespace

std::string stored_name_key(const Module& module) {
  if (module.is_kernel()) return "kernel " + module.path;
  if (module.kind == ModuleKind::kAnonymous) return "pid " + std::to_string(raw(module.pid));
  if (module.kind == ModuleKind::kVdso) return module.is_32_bit_vdso() ? "vdso 32" : "vdso 64";
  // A reader may add a build id to a map that had none, so the inode goes first.
  if (module.inode != 0) return "inode " + std::to_string(module.inode) + ' ' + module.path;
  return "build " + module.build_id.hex() + ' ' + module.path;
}

FunctionList::FunctionList(std::vector<StoredFunction> functions, bool stripped)
    : functions_(std::move(functions)), stripped_(stripped) {
  if (!std::ranges::is_sorted(functions_, {}, extent_order)) {
    std::ranges::sort(functions_, {}, extent_order);
  }
  std::vector<Symbol> symbols;
  symbols.reserve(functions_.size());
  for (const StoredFunction& function : functions_) {
    symbols.push_back({.start = function.position, .size = function.size});
  }
  table_ = SymbolTable(symbols);
}

std::optional<Symbol> FunctionList::find(std::uint64_t position) {
  const std::optional<Symbol> extent = table_.find(position);
  if (!extent) return std::nullopt;
  const auto function = std::ranges::lower_bound(
      functions_, std::pair(extent->start, ~extent->size), {}, extent_order);
  return Symbol{.start = function->start, .size = function->size, .name = function->symbol};
}

std::optional<Caveat> FunctionList::why_unnamed() const {
  return stripped_ ? std::optional(kStrippedFile) : std::nullopt;
}

std::optional<StoredNames> gather_stored_names(const std::vector<StoredNames>& notes,
                                               const Module& module) {
  const std::string key = stored_name_key(module);
  std::optional<StoredNames> all;
  for (const StoredNames& note : notes) {
    if (note.key != key) continue;
    if (!all) {
      all = note;
      continue;
    }
    all->verdict = std::max(all->verdict, note.verdict);
    // A recorder that had forgotten the first build at this inode met a second.
    if (module.inode != 0 &&
        (note.file_size != all->file_size || note.file_modified != all->file_modified)) {
      all->verdict = StoredNames::Verdict::kUntraceable;
    }
    all->functions.insert(all->functions.end(), note.functions.begin(), note.functions.end());
  }
  return all;
}

}  // namespace pmuprof
