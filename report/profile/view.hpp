// A profile as one question sees it: a weight, a filter and sort keys. Every format prints this.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/profile/filter.hpp"
#include "report/profile/measure.hpp"
#include "report/profile/profile.hpp"
#include "report/profile/ratio.hpp"
#include "report/profile/rows.hpp"

namespace pmuprof {

struct ViewOptions {
  std::string weight;  ///< As `--weight` takes it.
  Filter filter;
  RowOptions rows;
  bool fold_kernel = false;  ///< Whether the profile was loaded so.
};

struct View {
  const Profile* profile = nullptr;
  Measure weight;
  std::optional<Measure> time;
  std::vector<Measure> measures;  ///< All that the file has; `weight` is among them.
  std::vector<Ratio> ratios;
  Selection selection;
  std::vector<SortKey> keys;
  bool has_children = false;
  std::vector<Row> rows;
  Warnings warnings;  ///< The profile's and the view's own.

  /// False for a counter that is read at samples, when rows are lines: its weights are too coarse.
  [[nodiscard]] bool shows(const ProfileEvent& event) const;
  /// The share of timer samples; nothing if the file has no timer.
  [[nodiscard]] std::optional<double> time_percent(const Row& row) const;
};

/// `profile` must outlive the view.
View make_view(const Profile& profile, const ViewOptions& options);

}  // namespace pmuprof
