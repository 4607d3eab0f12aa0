// Inclusive weights in time that follows the distinct stacks, however deep they are.
#pragma once

#include <span>
#include <vector>

#include "report/profile/query/measure.hpp"

namespace pmuprof {

/// For each stack, the weight of the cells that have it or a longer one.
class StackTotals {
 public:
  explicit StackTotals(const Profile& profile)
      : profile_(&profile), totals_(profile.stacks.size(), kUnseen) {}

  /// Starts afresh with these cells.
  void sum(std::span<const CellId> cells, const Measure& weight);
  /// Those that the cells have, each after its caller.
  [[nodiscard]] const std::vector<StackId>& stacks() const { return stacks_; }
  double operator[](StackId stack) const { return totals_[raw(stack)]; }

 private:
  static constexpr double kUnseen = -1;

  const Profile* profile_;
  std::vector<double> totals_;
  std::vector<StackId> stacks_;
};

/// Tells, for each place in a stack's innermost site, whether none of its class came before it.
class OutermostPlaces {
 public:
  /// `each_class(stack, visit)` calls `visit` with the number of each place's class.
  template <typename EachClass>
  OutermostPlaces(const Profile& profile, EachClass each_class) : firsts_(profile.stacks.size()) {
    std::vector<std::uint32_t> open;  // How often each class is on the current stack.
    const auto enter = [&](std::uint32_t kind) {
      if (kind >= open.size()) open.resize(2 * (std::size_t{kind} + 1));
      is_outermost_.push_back(open[kind]++ == 0);
    };
    StackId current = kNoStack;
    for (const StackId stack : in_preorder(profile)) {
      for (; current != profile[stack].caller; current = profile[current].caller)
        each_class(current, [&](std::uint32_t kind) { --open[kind]; });
      firsts_[raw(stack)] = static_cast<std::uint32_t>(is_outermost_.size());
      each_class(stack, enter);
      current = stack;
    }
  }

  [[nodiscard]] bool has(StackId stack, std::size_t place) const {
    return is_outermost_[firsts_[raw(stack)] + place];
  }

 private:
  static std::vector<StackId> in_preorder(const Profile& profile);

  std::vector<std::uint32_t> firsts_;
  std::vector<bool> is_outermost_;
};

}  // namespace pmuprof
