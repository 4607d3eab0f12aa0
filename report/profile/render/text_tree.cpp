#include "report/profile/render/text_tree.hpp"

#include <algorithm>

#include "report/profile/render/figures.hpp"

namespace pmuprof {
namespace {

struct CommTree {
  std::size_t comm = 0;
  CallTree tree;
};

std::vector<CommTree> trees_by_comm(const View& view, double least_weight) {
  const Profile& profile = *view.profile;
  const auto parts = cells_by_comm(profile, cells_through(view));
  std::vector<CommTree> trees;
  for (std::size_t comm = 0; comm < parts.size(); ++comm) {
    double total = 0;
    for (const CellId cell : parts[comm])
      total += view.weight.of(profile.tallies[raw(cell)]).weight;
    if (total <= 0 || total < least_weight) continue;
    trees.push_back({comm, merge_stacks(profile, parts[comm], view.weight,
                                        {.fold_recursion = true,
                                         .by_line = view.has_lines_in_stacks,
                                         .least_weight = least_weight})});
  }
  std::ranges::stable_sort(trees, [](const CommTree& a, const CommTree& b) {
    return a.tree.nodes.front().total > b.tree.nodes.front().total;
  });
  return trees;
}

void add_tree_row(const View& view, const CallTree& tree, std::uint32_t node, Table::Cell name,
                  Table& table) {
  std::vector<Table::Cell> cells = {share_cell(view.weight, tree.nodes[node].total),
                                    share_cell(view.weight, tree.nodes[node].self)};
  add_side_cells(view, tree.tallies[node], cells);
  cells.push_back(std::move(name));
  table.add_row(std::move(cells));
}

}  // namespace

Table::Cell frame_cell(const Frame& frame, std::string lead) {
  std::string text = frame.label + (frame.in_kernel && !frame.symbol.empty() ? " [k]" : "");
  if (frame.inlined) text += " (inlined)";
  return {.text = text, .lead = std::move(lead), .brief = with_templates_elided(text)};
}

Table::Cell node_cell(const Profile& profile, const CallTree::Node& node, std::string lead) {
  Table::Cell cell = frame_cell(profile[node.frame], std::move(lead));
  if (node.line == kNoLine) return cell;
  cell.text += ' ' + profile[node.line].label();
  cell.brief += ' ' + profile[node.line].label();
  return cell;
}

std::vector<TreeLine> lay_out_tree(const CallTree& tree, std::uint32_t root, double least_weight) {
  struct Pending {
    TreeLine line;
    std::string margin;  ///< What goes before the leads of its children.
  };
  std::vector<TreeLine> lines;
  std::vector<Pending> pending = {{.line = {.node = root}}};
  while (!pending.empty()) {
    const Pending next = std::move(pending.back());
    pending.pop_back();
    if (next.line.node != root) lines.push_back(next.line);
    const CallTree::Node& node = tree.nodes[next.line.node];
    const auto shown =
        static_cast<std::size_t>(std::ranges::count_if(node.children, [&](std::uint32_t child) {
          return tree.nodes[child].total > 0 && tree.nodes[child].total >= least_weight;
        }));
    for (std::size_t i = shown; i-- > 0;) {
      const bool last = i + 1 == shown;
      if (shown == 1 && next.line.node != root) {
        pending.push_back({{node.children[i], next.margin, true}, next.margin});
      } else {
        pending.push_back({{node.children[i], next.margin + (last ? "└ " : "├ ")},
                           next.margin + (last ? "  " : "│ ")});
      }
    }
  }
  return lines;
}

std::string render_call_tree(const View& view, double percent_limit, const TextStyle& style) {
  const Profile& profile = *view.profile;
  const double least_weight = view.weight.total() * percent_limit / 100;
  const std::vector<CommTree> trees = trees_by_comm(view, least_weight);
  if (trees.empty()) return {};
  std::vector<Table::Column> columns = {
      {.title = measure_title(view, view.weight), .align = Table::Align::kRight},
      {.title = "self", .align = Table::Align::kRight}};
  add_side_columns(view, columns);
  columns.push_back({.title = "call tree, with callees included", .least_width = 48});
  Table table(std::move(columns));
  for (const auto& [comm, tree] : trees) {
    add_tree_row(view, tree, 0, {profile.comms[comm], Tone::kStrong}, table);
    for (const TreeLine& line : lay_out_tree(tree, 0, least_weight)) {
      add_tree_row(view, tree, line.node, node_cell(profile, tree.nodes[line.node], line.lead),
                   table);
    }
  }
  return table.render(style);
}

}  // namespace pmuprof
