#include "report/profile/render/rank_figures.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/profile/render/figures.hpp"
#include "report/profile/render/report_fields.hpp"

namespace pmuprof {
namespace {

bool has_row_spreads(const View& view) { return view.balance && !view.balance->rows.empty(); }

const RowSpread* spread_of(const View& view, const Row& row) {
  if (!view.balance || view.balance->rows.empty()) return nullptr;
  return &view.balance->rows[static_cast<std::size_t>(&row - view.rows.data())];
}

Json spread_json(const RankSpread& spread) {
  return Json::object({{"least", weight_json(spread.least)},
                       {"mean", weight_json(spread.mean)},
                       {"most", weight_json(spread.most)},
                       {"most_rank", spread.most_rank}});
}

std::string rank_amount_text(const View& view, double amount) {
  return amount > 0 ? amount_text(view.weight, amount) : "0";
}

}  // namespace

std::string rank_summary(const View& view) {
  if (!view.balance) return {};
  const RankSpread& whole = view.balance->whole;
  std::string text = fmt::format("{} on {}", with_commas(view.balance->ranks),
                                 count_of(view.balance->hosts, "host"));
  if (!whole.most_rank) return text;
  return fmt::format("{}; {} in each: least {}, mean {}, most {} in rank {} ({} times the mean)",
                     text, measure_title(view, view.weight), rank_amount_text(view, whole.least),
                     rank_amount_text(view, whole.mean), rank_amount_text(view, whole.most),
                     *whole.most_rank, ratio_text(whole.most / whole.mean));
}

void add_rank_columns(const View& view, std::vector<Table::Column>& columns) {
  if (!has_row_spreads(view)) return;
  columns.push_back({.title = "least", .align = Table::Align::kRight, .drop_rank = 1});
  for (const char* const title : {"mean", "most", "in rank"})
    columns.push_back({.title = title, .align = Table::Align::kRight});
}

void add_rank_cells(const View& view, const Row& row, std::vector<Table::Cell>& cells) {
  const RowSpread* const spread = spread_of(view, row);
  if (spread == nullptr) return;
  const auto& [least, mean, most, most_rank] = spread->self;
  for (const double amount : {least, mean, most})
    cells.push_back({most_rank ? rank_amount_text(view, amount) : ""});
  cells.push_back({most_rank ? std::to_string(*most_rank) : "", Tone::kFaint});
}

Json ranks_json(const View& view) {
  if (!view.balance) return {};
  return spread_json(view.balance->whole)
      .set("count", view.balance->ranks)
      .set("hosts", view.balance->hosts);
}

void add_rank_json(const View& view, const Row& row, Json& json) {
  const RowSpread* const spread = spread_of(view, row);
  if (spread == nullptr) return;
  json.set("ranks", spread_json(spread->self));
  if (view.has_children) json.set("children_ranks", spread_json(spread->children));
}

void add_rank_titles(const View& view, std::vector<std::string>& titles) {
  if (has_row_spreads(view))
    titles.insert(titles.end(), {"rank_least", "rank_mean", "rank_most", "most_rank"});
}

void add_rank_fields(const View& view, const Row& row, std::vector<std::string>& fields) {
  const RowSpread* const spread = spread_of(view, row);
  if (spread == nullptr) return;
  const auto& [least, mean, most, most_rank] = spread->self;
  fields.insert(fields.end(), {fmt::format("{:.0f}", least), fmt::format("{:.4f}", mean),
                               fmt::format("{:.0f}", most),
                               most_rank ? std::to_string(*most_rank) : std::string()});
}

}  // namespace pmuprof
