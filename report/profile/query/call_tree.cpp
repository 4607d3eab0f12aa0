#include "report/profile/query/call_tree.hpp"

#include <algorithm>
#include <array>

#include "core/base/interner.hpp"

namespace pmuprof {
namespace {

/// "a b c b c b d" becomes "a b c b d": every call that is left was made, and no function is lost.
void drop_repeated_cycles(std::vector<FrameId>& path) {
  constexpr std::ptrdiff_t kLongestCycle = 6;
  auto end = path.begin();
  for (const FrameId frame : path) {
    *end++ = frame;
    const std::ptrdiff_t longest = std::min(kLongestCycle, (end - path.begin()) / 2);
    for (std::ptrdiff_t length = 1; length <= longest; ++length) {
      if (*(end - 1 - length) != frame || !std::equal(end - length, end, end - (2 * length)))
        continue;
      end -= length;
      break;
    }
  }
  path.erase(end, path.end());
}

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
    if (!shape.from_leaves) std::ranges::reverse(path);
    if (shape.fold_recursion) drop_repeated_cycles(path);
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
