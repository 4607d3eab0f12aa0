// A report laid out as perf's --stdio, for the programs that read that.
#pragma once

#include "report/profile/render/report_formats.hpp"

namespace pmuprof {

struct PerfLayout {
  enum class Value : std::uint8_t { kPercent, kPeriod, kCount };

  bool is_wanted = false;
  bool has_folded_chains = false;
  Value chain_value = Value::kPercent;
  double least_chain_percent = 0.5;
  std::optional<std::uint64_t> most_chains;  ///< For each row.
  bool shows_samples = false;
  bool shows_period = false;
  std::vector<std::string> fields;  ///< In place of the usual columns, which the sort keys follow.
  std::string separator;            ///< Empty for aligned columns.
};

/// Whether `field` is a column of figures, and no sort key.
bool is_figure_field(std::string_view field);

std::string render_perf_layout(const View& view, const RenderOptions& options,
                               const PerfLayout& layout);

}  // namespace pmuprof
