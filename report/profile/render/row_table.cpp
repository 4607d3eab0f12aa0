#include "report/profile/render/row_table.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "report/profile/render/figures.hpp"
#include "report/profile/render/rank_figures.hpp"
#include "report/profile/render/row_keys.hpp"
#include "report/profile/render/text_tree.hpp"

namespace pmuprof {
namespace {

Table::Column key_column(const View& view, SortKey key) {
  Table::Column column{.title = std::string(sort_key_name(key))};
  if (is_numeric(key)) {
    column.align = Table::Align::kRight;
    return column;
  }
  column.least_width = 10;
  if (key == SortKey::kSymbol) column.least_width = 44;
  if (key == SortKey::kSrcline) column.least_width = 28;
  // A name that every large row shares is the first thing to give up its room.
  const bool shared = std::ranges::all_of(view.rows, [&](const Row& row) {
    return row.unattributed || view.weight.percent(row.self.weight) < 1 ||
           (*view.profile)[row.thread].comm == (*view.profile)[view.rows[0].thread].comm;
  });
  if (key == SortKey::kComm && shared && key != view.keys.back()) column.drop_rank = 5;
  if (key == SortKey::kDso && key != view.keys.back()) column.drop_rank = 3;
  return column;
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

}  // namespace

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

std::vector<const Row*> rows_for_reading(const View& view) {
  std::vector<const Row*> rows;
  rows.reserve(view.rows.size());
  for (const Row& row : view.rows) rows.push_back(&row);
  if (!view.ranks_by_children && std::ranges::count(view.keys, SortKey::kSrcline) > 0)
    std::ranges::stable_sort(rows, std::greater(), [](const Row* row) {
      return std::max(row->self.weight, row->with_libraries);
    });
  return rows;
}

}  // namespace pmuprof
