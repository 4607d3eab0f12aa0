#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include <fmt/core.h>

#include "report/profile/query/call_tree.hpp"
#include "report/profile/render/report_formats.hpp"
#include "report/profile/render/row_keys.hpp"

namespace pmuprof {
namespace {

/// The format has no way to escape its separator.
std::string folded_name(std::string_view name) {
  std::string text = escape_controls(name);
  std::ranges::replace(text, ';', ':');
  return text;
}

/// Writes whole weights, carrying each rounding error into the next line so that the sum is right.
class FoldedLines {
 public:
  void add(std::string_view stack, double weight) {
    const double whole = std::round(weight + carry_);
    carry_ += weight - whole;
    if (whole > 0) text_ += fmt::format("{} {:.0f}\n", stack, whole);
  }

  std::string take() && { return std::move(text_); }

 private:
  std::string text_;
  double carry_ = 0;
};

void fold_tree(const Profile& profile, const CallTree& tree, std::string stack,
               std::span<const std::string> names, FoldedLines& lines) {
  struct Visit {
    std::uint32_t node;
    std::size_t parent_length;
  };
  std::vector<Visit> pending = {{0, stack.size()}};
  while (!pending.empty()) {
    const Visit visit = pending.back();
    pending.pop_back();
    const CallTree::Node& node = tree.nodes[visit.node];
    stack.resize(visit.parent_length);
    if (visit.node != 0) stack.append(1, ';').append(names[raw(node.frame)]);
    if (node.line != kNoLine) stack += ' ' + folded_name(profile[node.line].label());
    if (node.self > 0) lines.add(stack, node.self);
    for (std::size_t i = node.children.size(); i-- > 0;) {
      pending.push_back({node.children[i], stack.size()});
    }
  }
}

/// The same lines, by name. A tree of stacks that share little is far larger than their text.
void fold_each_stack(const View& view, std::span<const CellId> cells, const std::string& command,
                     std::span<const std::string> names, FoldedLines& lines) {
  const Profile& profile = *view.profile;
  std::map<std::string, double> weights;
  std::vector<CallStep> steps;
  for (const CellId cell : cells) {
    profile.steps_of(profile[cell].stack, steps);
    std::string stack = command;
    for (const CallStep step : std::views::reverse(steps)) {
      stack.append(1, ';').append(names[raw(step.frame)]);
      if (view.has_lines_in_stacks && step.line != kNoLine)
        stack += ' ' + folded_name(profile[step.line].label());
    }
    weights[stack] += view.weight.of(profile.tallies[raw(cell)]).weight;
  }
  for (const auto& [stack, weight] : weights) lines.add(stack, weight);
}

}  // namespace

std::string render_folded(const View& view) {
  const Profile& profile = *view.profile;
  std::vector<std::string> names;
  names.reserve(profile.frames.size());
  for (const Frame& frame : profile.frames) names.push_back(folded_name(frame.label));
  FoldedLines lines;
  const auto parts = cells_by_comm(profile, view.selection.cells());
  for (std::size_t comm = 0; comm < parts.size(); ++comm) {
    if (parts[comm].empty()) continue;
    if (profile.has_unshared_stacks()) {
      fold_each_stack(view, parts[comm], folded_name(profile.comms[comm]), names, lines);
      continue;
    }
    fold_tree(
        profile,
        merge_stacks(profile, parts[comm], view.weight, {.by_line = view.has_lines_in_stacks}),
        folded_name(profile.comms[comm]), names, lines);
  }
  for (const Row& row : view.rows) {
    if (row.unattributed) lines.add(kUnattributedLabel, row.self.weight);
  }
  return std::move(lines).take();
}

}  // namespace pmuprof
