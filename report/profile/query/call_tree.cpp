#include "report/profile/query/call_tree.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "core/base/interner.hpp"

namespace pmuprof {
namespace {

class TreeGrower {
 public:
  TreeGrower(const Profile& profile, TreeShape shape, CallTree& tree)
      : profile_(&profile),
        shape_(shape),
        tree_(&tree),
        nodes_of_stacks_(shape.from_leaves || prunes(profile, shape) ? 0 : profile.stacks.size()) {}

  static bool prunes(const Profile& profile, TreeShape shape) {
    return shape.least_weight > 0 && profile.has_unshared_stacks();
  }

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

  /// Makes only the nodes that may be heavy enough. A first pass sums the paths by their hashes,
  /// which can only overstate them.
  void grow_heavy_part(std::span<const CellId> cells, const Measure& weight) {
    const Profile& profile = *profile_;
    std::vector<float> sums(1 +
                            (cells.size() * (profile.stacks.size() / profile.cells.size()) / 2));
    const auto sum_after = [&](std::uint64_t& hash, CallStep step) -> float& {
      hash = mix_hash(hash + 1, std::uint64_t{raw(step.frame)} << 32U | raw(step.line));
      return sums[hash % sums.size()];
    };
    const bool folds = std::exchange(shape_.fold_recursion, false);
    for (const CellId cell : cells) {
      const auto amount = static_cast<float>(weight.of(profile.tallies[raw(cell)]).weight);
      std::uint64_t hash = 0;
      for (const CallStep step : path_of(profile[cell].stack, folds))
        sum_after(hash, step) += amount;
    }
    constexpr double kBelowRounding = 0.9;
    for (const CellId cell : cells) {
      std::uint64_t hash = 0;
      std::uint32_t node = 0;
      const bool is_whole =
          std::ranges::all_of(path_of(profile[cell].stack, folds), [&](CallStep step) {
            const bool is_heavy = sum_after(hash, step) >= kBelowRounding * shape_.least_weight;
            if (is_heavy) node = descend(node, step);
            return is_heavy;
          });
      add_tallies(tree_->tallies.row(node), profile.tallies[raw(cell)]);
      if (is_whole) tree_->nodes[node].self += weight.of(profile.tallies[raw(cell)]).weight;
    }
  }

 private:
  static constexpr std::size_t kLongestCycle = 6;

  std::span<const CallStep> path_of(StackId stack, bool folds) {
    profile_->steps_of(stack, steps_);
    if (!shape_.from_leaves) std::ranges::reverse(steps_);
    auto end = steps_.begin();
    for (const CallStep step : steps_) {
      *end++ = {step.frame, shape_.by_line ? step.line : kNoLine};
      const auto longest =
          folds ? std::min<std::ptrdiff_t>(kLongestCycle, (end - steps_.begin()) / 2) : 0;
      for (std::ptrdiff_t length = 1; length <= longest; ++length) {
        if (*(end - 1 - length) != *(end - 1) || !std::equal(end - length, end, end - (2 * length)))
          continue;
        end -= length;
        break;
      }
    }
    return {steps_.begin(), end};
  }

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
  if (TreeGrower::prunes(profile, shape)) grower.grow_heavy_part(std::exchange(cells, {}), weight);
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
