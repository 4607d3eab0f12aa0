// Call trees as indented text.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/profile/query/call_tree.hpp"
#include "report/profile/query/view.hpp"
#include "report/text/table.hpp"

namespace pmuprof {

struct TreeLine {
  std::uint32_t node = 0;
  std::string lead;  ///< The lines that join it to its parent.
  bool is_only_child = false;
};

/// The nodes below `root` that have at least `least_weight`, in reading order. A node's only child
/// is not indented further, so that deep stacks stay narrow.
std::vector<TreeLine> lay_out_tree(const CallTree& tree, std::uint32_t root, double least_weight);

/// A table of each command's calls from the outermost inwards, with inclusive shares.
std::string render_call_tree(const View& view, double percent_limit, const TextStyle& style);

/// A function's name, marked if it is the kernel's. Short of room, it drops template arguments.
Table::Cell frame_cell(const Frame& frame, std::string lead = {});
/// The same, with the node's line if it has one.
Table::Cell node_cell(const Profile& profile, const CallTree::Node& node, std::string lead);

}  // namespace pmuprof
