#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "report/profile/model/profile.hpp"
#include "report/profile/query/measure.hpp"

namespace pmuprof {

/// Stacks merged function by function. Node 0 is the root, which stands for all of them.
struct CallTree {
  struct Node {
    std::uint32_t parent = 0;
    FrameId frame{};
    LineId line = kNoLine;
    double self = 0;                      ///< The weight of the stacks that end here.
    double total = 0;                     ///< And of those that pass through.
    std::vector<std::uint32_t> children;  ///< The heaviest first.
  };

  std::vector<Node> nodes;
  TallyTable tallies;  ///< For each node, what Node::total is in each event.
};

struct TreeShape {
  bool from_leaves = false;     ///< Children are callers, not callees.
  bool fold_recursion = false;  ///< A short cycle of calls appears once, however often it repeats.
  bool by_line = false;         ///< A function has a node for each of its lines.
  /// Nodes with less may be left out, and then count towards their parent's total.
  double least_weight = 0;
};

CallTree merge_stacks(const Profile& profile, std::span<const CellId> cells, const Measure& weight,
                      TreeShape shape);

/// `cells` split by command name, indexed by CommId.
std::vector<std::vector<CellId>> cells_by_comm(const Profile& profile,
                                               std::span<const CellId> cells);

}  // namespace pmuprof
