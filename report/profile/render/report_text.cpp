#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/profile/render/figures.hpp"
#include "report/profile/render/report_formats.hpp"
#include "report/profile/render/row_keys.hpp"
#include "report/profile/render/row_table.hpp"
#include "report/profile/render/text_heading.hpp"
#include "report/profile/render/text_tree.hpp"
#include "report/text/table.hpp"

namespace pmuprof {
namespace {

constexpr double kDefaultRowLimit = 0.1;
constexpr double kDefaultGraphLimit = 0.5;

void add_callers(const View& view, const Row& row, double percent_limit, Table& table) {
  constexpr std::size_t kCallersColumn = 1;
  const Profile& profile = *view.profile;
  const CallTree tree = merge_stacks(profile, row.cells, view.weight,
                                     {.from_leaves = true,
                                      .fold_recursion = true,
                                      .by_line = view.has_lines_in_stacks,
                                      .least_weight = view.weight.total() * percent_limit / 100});
  // The row itself names the leaf if it is sorted by symbol, unless inlined calls come first.
  const bool names_leaf = std::ranges::count(view.keys, SortKey::kSymbol) > 0;
  const std::uint32_t root = names_leaf && tree.nodes.front().children.size() == 1 &&
                                     tree.nodes[1].frame == row.frame && !view.has_lines_in_stacks
                                 ? 1
                                 : 0;
  for (const TreeLine& line : lay_out_tree(tree, root, view.weight.total() * percent_limit / 100)) {
    const CallTree::Node& node = tree.nodes[line.node];
    const std::string share = percent_text(view.weight.percent(node.total));
    const bool same_share =
        line.is_only_child &&
        share == percent_text(view.weight.percent(tree.nodes[node.parent].total));
    const std::string lead = fmt::format("{:>6} {}", same_share ? "" : share, line.lead);
    table.add_detail(kCallersColumn, node_cell(profile, node, lead));
  }
}

/// By default a row stays if it matters to any event, since the columns are there to be compared.
bool is_row_shown(const View& view, const Row& row, const RenderOptions& options, double limit) {
  if (options.percent_limit) return reaches_limit(view, row, limit);
  return row.unattributed || reaches_limit(view, row, limit) ||
         largest_share(view, row.tallies) >= std::max(limit, kDefaultGraphLimit);
}

using RowList = std::vector<const Row*>;

/// Takes out of `rows` a screenful: the heaviest, and then the callers in which most weight comes
/// together. A function that only passes its weight on to one callee says nothing that the tree
/// does not.
RowList take_leading_rows(RowList& rows) {
  constexpr std::ptrdiff_t kHeaviest = 7;
  constexpr std::ptrdiff_t kCallers = 9;
  RowList callers(rows.begin() + kHeaviest, rows.end());
  std::ranges::stable_sort(callers, std::greater(),
                           [](const Row* row) { return row->children - row->largest_callee; });
  RowList leading(rows.begin(), rows.begin() + kHeaviest);
  leading.insert(leading.end(), callers.begin(), callers.begin() + kCallers);
  std::ranges::stable_sort(leading.begin() + kHeaviest, leading.end(), std::greater(),
                           &Row::children);
  std::erase_if(rows, [&](const Row* row) { return std::ranges::count(leading, row) > 0; });
  return leading;
}

Table table_of_rows(const View& view, const RowList& rows, const RenderOptions& options) {
  Table table(row_columns(view));
  for (const Row* row : rows) {
    table.add_row(row_cells(view, *row));
    if (view.profile->has_stacks && options.call_graph == GraphLayout::kFromCallees)
      add_callers(view, *row, options.percent_limit.value_or(kDefaultGraphLimit), table);
  }
  return table;
}

std::string with_footnote(const Table& table, std::string note, const RenderOptions& options) {
  if (const auto titles = table.left_out(options.style); !titles.empty())
    note += "No room for: " + join(titles, ", ") + ".";
  std::string text = table.render(options.style);
  if (note.empty() || options.quiet) return text;
  return text + options.style.paint(Tone::kFaint, trim(wrap(note, options.style.width, 0))) + '\n';
}

/// Leaves the rows to show, and says what the others come to.
std::string drop_small_rows(const View& view, const RenderOptions& options, bool graph,
                            RowList& rows) {
  const double default_limit = graph ? kDefaultGraphLimit : kDefaultRowLimit;
  const double limit =
      options.percent_limit.value_or(view.selection.is_partial() ? 0 : default_limit);
  double weight = 0;
  const std::size_t count = std::erase_if(rows, [&](const Row* row) {
    const bool is_hidden = !is_row_shown(view, *row, options, limit);
    if (is_hidden) weight += row->self.weight;
    return is_hidden;
  });
  if (count == 0) return {};
  return fmt::format("{} under {}%, {} in all (--percent-limit 0 shows them). ",
                     count_of(count, "more row"), limit, percent_text(view.weight.percent(weight)));
}

}  // namespace

std::string render_text(const View& view, const RenderOptions& options) {
  constexpr std::size_t kMostRowsAboveTree = 20;
  const bool graph = view.profile->has_stacks && options.call_graph != GraphLayout::kNone;
  RowList rows = rows_for_reading(view);
  const std::string small_rows = drop_small_rows(view, options, graph, rows);
  std::vector<std::string> parts;
  if (!options.quiet)
    parts.push_back(render_heading(view, notes_for_rows(view, rows, graph), options.style));
  std::string tree =
      graph && options.call_graph == GraphLayout::kFromCallers
          ? render_call_tree(view, options.percent_limit.value_or(kDefaultGraphLimit),
                             options.style)
          : "";
  if (!tree.empty() && rows.size() > kMostRowsAboveTree && options.leads_with_summary) {
    const Table leading = table_of_rows(view, take_leading_rows(rows), options);
    parts.push_back(
        with_footnote(leading, count_of(rows.size(), "more row") + " follow the tree. ", options));
    parts.push_back(std::exchange(tree, ""));
  }
  if (!view.rows.empty())
    parts.push_back(with_footnote(table_of_rows(view, rows, options), small_rows, options));
  parts.push_back(std::move(tree));
  std::erase(parts, "");
  return join(parts, "\n");
}

}  // namespace pmuprof
