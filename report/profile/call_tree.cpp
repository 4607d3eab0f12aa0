#include "report/profile/call_tree.hpp"

#include <algorithm>
#include <array>

#include "report/profile/interner.hpp"

namespace pmuprof {
namespace {

/// Parents come before their children, so one pass backwards carries every sum to the root.
void sum_towards_root(CallTree& tree, const Measure& weight) {
  for (auto i = static_cast<std::uint32_t>(tree.nodes.size()); i-- > 0;) {
    CallTree::Node& node = tree.nodes[i];
    node.total = weight.of(tree.tallies.row(i)).weight;
    std::sort(node.children.begin(), node.children.end(), [&](std::uint32_t a, std::uint32_t b) {
      return std::pair(tree.nodes[a].total, b) > std::pair(tree.nodes[b].total, a);
    });
    if (i == 0) break;
    add_tallies(tree.tallies.row(node.parent), tree.tallies[i]);
    tree.nodes[node.parent].children.push_back(i);
  }
}

}  // namespace

CallTree merge_stacks(const Profile& profile, std::span<const CellId> cells, const Measure& weight,
                      TreeShape shape) {
  CallTree tree{.nodes = {{}}, .tallies = TallyTable(profile.events.size())};
  Interner<std::array<std::uint32_t, 2>, std::uint32_t> edges;
  std::vector<FrameId> path;
  for (const CellId cell : cells) {
    profile.frames_of(profile[cell].stack, path);
    if (!shape.from_leaves) std::reverse(path.begin(), path.end());
    if (shape.fold_recursion) path.erase(std::unique(path.begin(), path.end()), path.end());
    std::uint32_t node = 0;
    for (const FrameId frame : path) {
      const auto [edge, is_new] = edges.intern({node, raw(frame)});
      if (is_new) tree.nodes.push_back({.parent = node, .frame = frame});
      node = edge + 1;
    }
    add_tallies(tree.tallies.row(node), profile.tallies[raw(cell)]);
    tree.nodes[node].self += weight.of(profile.tallies[raw(cell)]).weight;
  }
  sum_towards_root(tree, weight);
  return tree;
}

std::vector<std::vector<CellId>> cells_by_comm(const Profile& profile,
                                               std::span<const CellId> cells) {
  std::vector<std::vector<CellId>> parts(profile.comms.size());
  for (const CellId cell : cells) parts[raw(profile[profile[cell].thread].comm)].push_back(cell);
  return parts;
}

}  // namespace pmuprof
