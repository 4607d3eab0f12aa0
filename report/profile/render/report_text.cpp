#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/profile/render/figures.hpp"
#include "report/profile/render/rank_figures.hpp"
#include "report/profile/render/report_formats.hpp"
#include "report/profile/render/row_keys.hpp"
#include "report/profile/render/text_heading.hpp"
#include "report/profile/render/text_tree.hpp"
#include "report/text/table.hpp"

namespace pmuprof {
namespace {

constexpr double kDefaultRowLimit = 0.1;
constexpr double kDefaultGraphLimit = 0.5;

Table::Column key_column(const View& view, SortKey key) {
  Table::Column column{.title = std::string(sort_key_name(key))};
  if (is_numeric(key)) {
    column.align = Table::Align::kRight;
    return column;
  }
  column.least_width = key == SortKey::kSymbol || key == SortKey::kSrcline ? 32 : 10;
  // A name that every row shares is the first thing to give up its room.
  const bool shared = std::ranges::all_of(view.rows, [&](const Row& row) {
    return row.unattributed || (*view.profile)[row.thread].comm == view.profile->threads[0].comm;
  });
  if (key == SortKey::kComm && shared && key != view.keys.back()) column.drop_rank = 5;
  if (key == SortKey::kDso && key != view.keys.back()) column.drop_rank = 3;
  return column;
}

std::vector<Table::Column> row_columns(const View& view) {
  constexpr auto kRight = Table::Align::kRight;
  std::vector<Table::Column> columns = {
      {.title = measure_title(view, view.weight), .align = kRight},
      {.title = "±", .align = kRight}};
  if (view.has_children) columns.push_back({.title = "children", .align = kRight});
  columns.push_back({.title = "samples", .align = kRight, .drop_rank = 4});
  add_rank_columns(view, columns);
  add_side_columns(view, columns);
  for (const SortKey key : view.keys) columns.push_back(key_column(view, key));
  return columns;
}

Table::Cell key_cell(const View& view, const Row& row, SortKey key) {
  const bool last = key == view.keys.back();
  if (row.unattributed) return {std::string(last ? kUnattributedLabel : ""), Tone::kFaint};
  if (key == SortKey::kSymbol) return frame_cell((*view.profile)[row.frame]);
  if (key == SortKey::kSrcline && row.line == kNoLine &&
      std::ranges::count(view.keys, SortKey::kSymbol) == 0) {
    return frame_cell((*view.profile)[row.frame], "in ");
  }
  return {key_text(*view.profile, row, key).value_or(std::string(kUnknownLabel)),
          last ? Tone::kPlain : Tone::kFaint};
}

std::vector<Table::Cell> row_cells(const View& view, const Row& row) {
  const Measure& weight = view.weight;
  const bool sampled = row.self.samples > 0;
  std::vector<Table::Cell> cells = {
      share_cell(weight, row.self.weight),
      {sampled || (row.self.weight > 0 && !row.unattributed) ? points_text(weight.error(row.self))
                                                             : "",
       Tone::kFaint}};
  if (view.has_children) cells.push_back(share_cell(weight, row.children));
  cells.push_back({sampled ? with_commas(row.self.samples) : "", Tone::kFaint});
  add_rank_cells(view, row, cells);
  add_side_cells(view, row.tallies, cells);
  for (const SortKey key : view.keys) cells.push_back(key_cell(view, row, key));
  return cells;
}

void add_callers(const View& view, const Row& row, double percent_limit, Table& table) {
  constexpr std::size_t kCallersColumn = 1;
  const Profile& profile = *view.profile;
  const CallTree tree =
      merge_stacks(profile, row.cells, view.weight, {.from_leaves = true, .fold_recursion = true});
  // The row itself names the leaf if it is sorted by symbol, unless inlined calls come first.
  const bool names_leaf = std::ranges::count(view.keys, SortKey::kSymbol) > 0;
  const std::uint32_t root =
      names_leaf && tree.nodes.front().children.size() == 1 && tree.nodes[1].frame == row.frame ? 1
                                                                                                : 0;
  for (const TreeLine& line : lay_out_tree(tree, root, view.weight.total() * percent_limit / 100)) {
    const CallTree::Node& node = tree.nodes[line.node];
    const std::string share = percent_text(view.weight.percent(node.total));
    const bool same_share =
        line.is_only_child &&
        share == percent_text(view.weight.percent(tree.nodes[node.parent].total));
    const std::string lead = fmt::format("{:>6} {}", same_share ? "" : share, line.lead);
    table.add_detail(kCallersColumn, frame_cell(profile[node.frame], lead));
  }
}

/// By default a row stays if it matters to any event, since the columns are there to be compared.
bool is_row_shown(const View& view, const Row& row, const RenderOptions& options, double limit) {
  if (options.percent_limit) return reaches_limit(view, row, limit);
  return row.unattributed || reaches_limit(view, row, limit) ||
         largest_share(view, row.tallies) >= std::max(limit, kDefaultGraphLimit);
}

std::string render_row_table(const View& view, const RenderOptions& options, bool graph) {
  const double default_limit = graph ? kDefaultGraphLimit : kDefaultRowLimit;
  const double limit =
      options.percent_limit.value_or(view.selection.is_partial() ? 0 : default_limit);
  Table table(row_columns(view));
  std::size_t hidden_rows = 0;
  double hidden_weight = 0;
  for (const Row& row : view.rows) {
    if (!is_row_shown(view, row, options, limit)) {
      ++hidden_rows;
      hidden_weight += row.self.weight;
      continue;
    }
    table.add_row(row_cells(view, row));
    if (graph && options.call_graph == GraphLayout::kFromCallees) {
      add_callers(view, row, options.percent_limit.value_or(kDefaultGraphLimit), table);
    }
  }
  std::string notes;
  if (hidden_rows > 0) {
    notes = fmt::format("{} under {}%, {} in all (--percent-limit 0 shows them). ",
                        count_of(hidden_rows, "more row"), limit,
                        percent_text(view.weight.percent(hidden_weight)));
  }
  if (const auto titles = table.left_out(options.style); !titles.empty()) {
    notes += "No room for: " + join(titles, ", ") + ".";
  }
  std::string text = table.render(options.style);
  if (notes.empty() || options.quiet) return text;
  return text + options.style.paint(Tone::kFaint, trim(wrap(notes, options.style.width, 0))) + '\n';
}

}  // namespace

std::string render_text(const View& view, const RenderOptions& options) {
  const bool graph = view.profile->has_stacks && options.call_graph != GraphLayout::kNone;
  std::vector<std::string> parts;
  if (!options.quiet) parts.push_back(render_heading(view, options.style));
  if (!view.rows.empty()) parts.push_back(render_row_table(view, options, graph));
  if (graph && options.call_graph == GraphLayout::kFromCallers) {
    parts.push_back(
        render_call_tree(view, options.percent_limit.value_or(kDefaultGraphLimit), options.style));
  }
  std::erase(parts, "");
  return join(parts, "\n");
}

}  // namespace pmuprof
