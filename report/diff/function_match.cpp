#include "report/diff/function_match.hpp"

#include <map>
#include <set>

#include "report/diff/stable_names.hpp"
#include "report/resolve/labels.hpp"

namespace pmuprof {
namespace {

/// The build ids of each binary, by its short name.
using BuildsByDso = std::map<std::string, std::set<std::string>>;

BuildsByDso builds_by_dso(const Profile& profile) {
  BuildsByDso builds;
  for (const Module& module : profile.modules) {
    builds[short_module_name(module)].insert(module.build_id.hex());
  }
  return builds;
}

bool is_one_known_build(const std::set<std::string>& own, const std::set<std::string>& other) {
  return own == other && own.size() == 1 && !own.begin()->empty();
}

}  // namespace

FunctionMatch match_functions(const Profile& before, const Profile& after) {
  const BothSides<const Profile*> profiles = {&before, &after};
  BothSides<BuildsByDso> builds = {builds_by_dso(before), builds_by_dso(after)};
  FunctionMatch match;
  std::map<std::pair<std::string, std::string>, std::uint32_t> known;
  for (std::size_t side = 0; side < profiles.size(); ++side) {
    const BuildsByDso& others = builds.at(1 - side);
    for (const Frame& frame : profiles.at(side)->frames) {
      const std::string& dso = (*profiles.at(side))[frame.dso];
      const auto other = others.find(dso);
      const bool in_both = other != others.end();
      const bool same_build = in_both && is_one_known_build(builds.at(side)[dso], other->second);
      const std::string symbol = stable_name(frame.symbol);
      const std::string label =
          symbol.empty() ? unnamed_label(dso, same_build ? frame.start : std::nullopt) : symbol;
      // No binary's short name has a slash.
      const auto [entry, is_new] =
          known.try_emplace({in_both ? dso : "/", label}, static_cast<std::uint32_t>(known.size()));
      if (is_new) {
        match.functions.push_back({.symbol = symbol, .label = label, .in_kernel = frame.in_kernel});
      }
      match.functions[entry->second].dsos.at(side) = dso;
      match.of_frame.at(side).push_back(entry->second);
    }
  }
  return match;
}

}  // namespace pmuprof
