#include "report/diff/function_match.hpp"

#include <map>
#include <set>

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

std::string without_clone_suffix(std::string symbol) {
  for (const char* const mark :
       {".isra.", ".constprop.", ".part.", ".lto_priv.", ".llvm.", ".cold.", " [clone "}) {
    if (const std::size_t at = symbol.find(mark); at != std::string::npos && at > 0) {
      symbol.resize(at);
    }
  }
  if (constexpr std::string_view kCold = ".cold"; symbol.ends_with(kCold)) {
    symbol.resize(symbol.size() - kCold.size());
  }
  return symbol;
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
      const std::string symbol = without_clone_suffix(frame.symbol);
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
