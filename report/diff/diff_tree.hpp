// Two sides of recordings compared call path by call path.
#pragma once

#include <cstdint>
#include <vector>

#include "report/diff/profile_diff.hpp"

namespace pmuprof {

/// A call path that either side has.
struct DiffNode {
  std::uint32_t parent = 0;
  std::uint32_t function = 0;
  WeightChange change;  ///< With all that it calls.
  double width = 0;  ///< The sum, over the stacks through it, of the larger of their two weights.
};

/// Node 0 is the root, and a parent comes before its children. Those with less than `least_share`
/// of the root's width are left out.
std::vector<DiffNode> diff_stacks(const ProfileDiff& diff, double least_share);

}  // namespace pmuprof
