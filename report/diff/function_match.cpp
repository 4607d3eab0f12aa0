#include "report/diff/function_match.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "report/resolve/labels.hpp"

namespace pmuprof {
namespace {

bool is_one_known_build(const RunSet& runs, const std::string& dso) {
  const std::set<std::string>& builds = runs.builds[0].at(dso);
  return builds == runs.builds[1].at(dso) && builds.size() == 1 && !builds.begin()->empty();
}

std::set<std::string> dsos_of_only(const RunSet& runs, std::size_t side) {
  std::set<std::string> names;
  for (const RunFunction& function : runs.functions.values()) {
    // Names in brackets, such as [vdso], are no files, and turn up by chance.
    if (function.side == side && !function.dso.empty() && !function.dso.starts_with('[') &&
        !runs.builds.at(1 - side).contains(function.dso))
      names.insert(function.dso);
  }
  return names;
}

std::set<std::string> comms_of_only(const RunSet& runs, std::size_t side) {
  const std::vector<SortKey>& keys = runs.options.view.rows.keys;
  const auto column =
      static_cast<std::size_t>(std::ranges::find(keys, SortKey::kComm) - keys.begin());
  BothSides<std::set<std::string>> names;
  for (std::size_t i = 0; i < names.size(); ++i) {
    for (const Run& run : runs.sides.at(i)) {
      for (const RunCell& cell : run.cells)
        names.at(i).insert(runs.thread_keys[cell.threads].at(column).value_or(""));
    }
  }
  std::erase_if(names.at(side),
                [&](const std::string& name) { return names.at(1 - side).contains(name); });
  return names.at(side);
}

}  // namespace

FunctionMatch match_functions(const RunSet& runs) {
  FunctionMatch match;
  std::map<std::pair<std::string, std::string>, std::uint32_t> known;
  for (const auto& [side, dso, symbol, start, in_kernel] : runs.functions.values()) {
    const bool in_both = runs.builds[0].contains(dso) && runs.builds[1].contains(dso);
    const bool same_build = in_both && is_one_known_build(runs, dso);
    const std::string label =
        symbol.empty() ? unnamed_label(dso, same_build ? start : std::nullopt) : symbol;
    // No binary's short name has a slash.
    const auto [entry, is_new] =
        known.try_emplace({in_both ? dso : "/", label}, static_cast<std::uint32_t>(known.size()));
    if (is_new) match.functions.push_back({.symbol = symbol, .label = label});
    match.functions[entry->second].in_kernel |= in_kernel;
    match.functions[entry->second].dsos.at(side) = dso;
    match.of_function.push_back(entry->second);
  }
  return match;
}

std::optional<BothSides<std::string>> find_renaming(const RunSet& runs, SortKey key) {
  if (key != SortKey::kDso && key != SortKey::kComm) return std::nullopt;
  const auto names_of_only = key == SortKey::kDso ? dsos_of_only : comms_of_only;
  const std::set<std::string> before = names_of_only(runs, 0);
  const std::set<std::string> after = names_of_only(runs, 1);
  if (before.size() != 1 || after.size() != 1) return std::nullopt;
  return BothSides<std::string>{*before.begin(), *after.begin()};
}

}  // namespace pmuprof
