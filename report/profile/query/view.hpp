// A profile as one question sees it: a weight, a filter and sort keys. Every format prints this.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/profile/model/profile.hpp"
#include "report/profile/query/measure.hpp"
#include "report/profile/query/rank_balance.hpp"
#include "report/profile/query/ratio.hpp"
#include "report/profile/query/rows.hpp"
#include "report/resolve/filter.hpp"

namespace pmuprof {

struct ViewOptions {
  std::string weight;  ///< As `--weight` takes it.
  Filter filter;
  RowOptions rows;
  bool fold_kernel = false;   ///< Whether the profile was loaded so.
  bool shows_stacks = false;  ///< Whatever the rows are, functions are named.
  bool lines_in_stacks = false;
  double browser_percent_limit = 0;  ///< The terminal browser lists no smaller row.
  Kernel* machine = nullptr;         ///< Where the commands that notes suggest have to work.
};

struct View {
  const Profile* profile = nullptr;
  Kernel* machine = nullptr;
  Measure weight;
  std::optional<Measure> time;
  std::vector<Measure> measures;  ///< All that the file has; `weight` is among them.
  std::vector<Ratio> ratios;
  Selection selection;
  std::vector<SortKey> keys;
  bool has_children = false;
  bool ranks_by_children = false;
  bool has_lines_in_stacks = false;
  std::vector<Row> rows;
  Warnings warnings;  ///< The profile's and the view's own.
  /// Those left out of `measures` when rows are lines, since a timer's evidence is too coarse.
  std::vector<Metric> hidden;
  std::optional<RankBalance> balance;  ///< Only for the files of a parallel job.

  [[nodiscard]] bool shows(std::size_t event) const;
  /// The share of timer samples; nothing if the file has no timer.
  [[nodiscard]] std::optional<double> time_percent(const Row& row) const;
};

/// The cells that count towards inclusive weights: a function that passes the filter comes with all
/// that it calls.
std::vector<CellId> cells_through(const View& view);

/// `profile` must outlive the view.
View make_view(const Profile& profile, const ViewOptions& options);

}  // namespace pmuprof
