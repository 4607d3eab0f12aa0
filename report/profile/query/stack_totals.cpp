#include "report/profile/query/stack_totals.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace pmuprof {

void StackTotals::sum(std::span<const CellId> cells, const Measure& weight) {
  const Profile& profile = *profile_;
  for (const StackId stack : stacks_) totals_[raw(stack)] = kUnseen;
  stacks_.clear();
  for (const CellId cell : cells) {
    const auto known = std::ssize(stacks_);
    for (StackId stack = profile[cell].stack; stack != kNoStack && totals_[raw(stack)] == kUnseen;
         stack = profile[stack].caller) {
      totals_[raw(stack)] = 0;
      stacks_.push_back(stack);
    }
    std::reverse(stacks_.begin() + known, stacks_.end());
    totals_[raw(profile[cell].stack)] += weight.of(profile.tallies[raw(cell)]).weight;
  }
  for (const StackId stack : std::views::reverse(stacks_)) {
    if (const StackId caller = profile[stack].caller; caller != kNoStack)
      totals_[raw(caller)] += totals_[raw(stack)];
  }
}

std::vector<StackId> OutermostPlaces::in_preorder(const Profile& profile) {
  const std::vector<StackNode>& stacks = profile.stacks;
  // Each entry is first the size of a subtree, and then the next free position in it.
  std::vector<std::uint32_t> room(stacks.size(), 1);
  for (std::size_t i = stacks.size(); i-- > 0;) {
    if (stacks[i].caller != kNoStack) room[raw(stacks[i].caller)] += room[i];
  }
  std::vector<StackId> order(stacks.size());
  std::uint32_t next_root = 0;
  for (std::uint32_t i = 0; i < stacks.size(); ++i) {
    std::uint32_t& next = stacks[i].caller == kNoStack ? next_root : room[raw(stacks[i].caller)];
    order[next] = StackId{i};
    const std::uint32_t size = std::exchange(room[i], next + 1);
    next += size;
  }
  return order;
}

}  // namespace pmuprof
