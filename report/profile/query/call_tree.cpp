#include "report/profile/query/call_tree.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "core/base/interner.hpp"

namespace pmuprof {
namespace {

class TreeGrower {
 public:
  TreeGrower(const Profile& profile, TreeShape shape, CallTree& tree)
      : profile_(&profile),
        shape_(shape),
        tree_(&tree),
        nodes_of_stacks_(shape.from_leaves ? 0 : profile.stacks.size()) {}

  std::uint32_t node_of(StackId stack) {
    const Profile& profile = *profile_;
    std::uint32_t node = 0;
    if (shape_.from_leaves) {
      profile.steps_of(stack, steps_);
      for (const CallStep step : steps_) node = descend(node, step);
      return node;
    }
    // Stacks share their outer parts, so only the new part is walked.
    unseen_.clear();
    for (; stack != kNoStack && nodes_of_stacks_[raw(stack)] == 0; stack = profile[stack].caller)
      unseen_.push_back(stack);
    if (stack != kNoStack) node = nodes_of_stacks_[raw(stack)];
    for (const StackId each : std::views::reverse(unseen_)) {
      const Site& site = profile[profile[each].site];
      for (std::size_t i = site.step_count(); i-- > 0;) node = descend(node, site.step(i));
      nodes_of_stacks_[raw(each)] = node;
    }
    return node;
  }

 private:
  std::uint32_t descend(std::uint32_t node, CallStep step) {
    if (!shape_.by_line) step.line = kNoLine;
    const auto [edge, is_new] = edges_.intern({node, raw(step.frame), raw(step.line)});
    if (!is_new) return targets_[edge];
    const std::uint32_t earlier = shape_.fold_recursion ? end_of_repeated_cycle(node, step) : 0;
    targets_.push_back(earlier != 0 ? earlier : static_cast<std::uint32_t>(tree_->nodes.size()));
    if (earlier == 0)
      tree_->nodes.push_back({.parent = node, .frame = step.frame, .line = step.line});
    return targets_.back();
  }

  /// "a b c b" and then "c" is "a b c": every call that is left was made, and no function is lost.
  /// It is 0 if the step completes no repeat.
  [[nodiscard]] std::uint32_t end_of_repeated_cycle(std::uint32_t node, CallStep step) const {
    constexpr std::size_t kLongestCycle = 6;
    std::array<CallStep, 2 * kLongestCycle> steps{step};
    std::array<std::uint32_t, 2 * kLongestCycle> nodes{};
    std::size_t count = 1;
    for (; node != 0 && count < steps.size(); node = tree_->nodes[node].parent) {
      nodes[count] = node;
      steps[count++] = {tree_->nodes[node].frame, tree_->nodes[node].line};
    }
    for (std::size_t length = 1; 2 * length <= count; ++length) {
      if (std::ranges::equal(std::span(steps).first(length),
                             std::span(steps).subspan(length, length)))
        return nodes[length];
    }
    return 0;
  }

  const Profile* profile_;
  TreeShape shape_;
  CallTree* tree_;
  Interner<std::array<std::uint32_t, 3>, std::uint32_t> edges_;
  std::vector<std::uint32_t> targets_;  ///< By edge.
  std::vector<std::uint32_t> nodes_of_stacks_;
  std::vector<StackId> unseen_;
  std::vector<CallStep> steps_;
};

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
  TreeGrower grower(profile, shape, tree);
  for (const CellId cell : cells) {
    const std::uint32_t node = grower.node_of(profile[cell].stack);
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
