#include "report/weights/partition.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/base/interner.hpp"

namespace pmuprof {

Partition Partition::by_function(const Profile& profile) {
  Partition partition;
  partition.parents_ = std::vector<Part>(1 + profile.frames.size());
  for (const Cell& cell : profile.cells) {
    partition.leaves_.push_back(1 + raw(profile.leaf_of(cell.stack)));
  }
  return partition;
}

Partition Partition::by_call_path(const Profile& profile) {
  constexpr std::uint32_t kItself = ~0U;
  Partition partition;
  Interner<std::array<std::uint32_t, 2>, Part> parts;
  const auto part_under = [&](Part parent, std::uint32_t frame) {
    const auto [number, is_new] = parts.intern({parent, frame});
    if (is_new) partition.parents_.push_back(parent);
    return 1 + number;
  };
  std::vector<Part> paths;  // By stack.
  paths.reserve(profile.stacks.size());
  for (const StackNode& node : profile.stacks) {
    paths.push_back(part_under(node.caller == kNoStack ? 0 : paths[raw(node.caller)],
                               raw(profile[node.site].frame)));
  }
  for (const Cell& cell : profile.cells) {
    partition.leaves_.push_back(part_under(paths[raw(cell.stack)], kItself));
  }
  return partition;
}

Partition::Part Partition::common_part(Part a, Part b) const {
  while (a != b) {
    Part& later = a > b ? a : b;
    later = parents_[later];
  }
  return a;
}

void Partition::sum_upwards(std::vector<double>& values) const {
  for (std::size_t part = size(); part-- > 1;) values[parents_[part]] += values[part];
}

std::vector<Partition::Part> Partition::by_parent() const {
  std::vector<Part> parts(size() - 1);
  std::iota(parts.begin(), parts.end(), 1);
  std::ranges::stable_sort(parts, {}, [this](Part part) { return parents_[part]; });
  return parts;
}

}  // namespace pmuprof
