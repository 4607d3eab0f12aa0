#include "report/profile/render/figures.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace pmuprof {
namespace {

std::string rounded_count(double count) {
  static constexpr std::array<std::string_view, 5> kPrefixes = {"M", "G", "T", "P", "E"};
  if (count < 1e6) return with_commas(static_cast<std::uint64_t>(std::round(count)));
  std::size_t prefix = 0;
  for (count /= 1e6; count >= 999.5 && prefix + 1 < kPrefixes.size(); count /= 1000) ++prefix;
  return fmt::format("{} {}", ratio_text(count), kPrefixes.at(prefix));
}

/// One with nothing in it would be a column of blanks; the heading tells of it.
bool has_side_column(const View& view, const Measure& measure) {
  // A simulation has every event, and the first level's would double the width of the table.
  const bool is_detail =
      measure.evidence == Evidence::kSimulated && measure.name.starts_with("L1-");
  return !is_weight_of(view, measure) && measure.total() > 0 && !is_detail;
}

}  // namespace

bool is_weight_of(const View& view, const Measure& measure) {
  return measure.terms == view.weight.terms;
}

std::string measure_title(const View& view, const Measure& measure) {
  return view.time && measure.terms == view.time->terms ? "time" : measure.name;
}

std::string amount_text(const Measure& measure, double amount) {
  if (measure.never_ran) return "never ran";
  if (measure.is_duration()) return human_duration(amount);
  if (measure.unit.empty()) return rounded_count(amount);
  amount *= measure.scale;
  return (amount < 100 ? ratio_text(amount) : rounded_count(amount)) + " " + measure.unit;
}

std::string weight_summary(const View& view, const Measure& measure) {
  static constexpr std::array<std::string_view, 4> kMethods = {
      "sampled directly", "by its change between samples", "estimated from short windows",
      "estimated from short windows and longer deltas"};
  const bool is_interval = measure.error_kind() == ErrorKind::kInterval;
  std::string_view method = kMethods.at(raw(measure.attribution));
  if (measure.evidence == Evidence::kSwitches)
    method = "timed by context switches, summed over threads";
  if (measure.evidence == Evidence::kSimulated) method = "simulated";
  return fmt::format("{}, {}{}; ± is {}, in points", measure_title(view, measure),
                     measure.is_smeared ? "smeared, " : "", method,
                     is_interval ? "a 95% interval" : "sampling noise only");
}

std::string ratio_text(std::optional<double> ratio) {
  if (!ratio) return {};
  int decimals = 0;
  if (*ratio < 99.95) decimals = *ratio < 9.995 ? 2 : 1;
  return fmt::format("{:.{}f}", *ratio, decimals);
}

std::string points_text(double points) {
  return points > 0 && points < 0.05 ? "<0.1" : fmt::format("{:.1f}", points);
}

std::string percent_text(double percent) { return points_text(percent) + '%'; }

Table::Cell share_cell(const Measure& measure, double weight) {
  constexpr double kHotPercent = 20;
  constexpr double kWarmPercent = 5;
  if (weight <= 0) return {"-", Tone::kFaint};
  const double percent = measure.percent(weight);
  Tone tone = Tone::kPlain;
  if (percent >= kWarmPercent) tone = percent >= kHotPercent ? Tone::kHot : Tone::kWarm;
  return {percent_text(percent), tone};
}

void add_side_columns(const View& view, std::vector<Table::Column>& columns) {
  for (const Measure& measure : view.measures) {
    if (!has_side_column(view, measure)) continue;
    columns.push_back({.title = measure_title(view, measure),
                       .align = Table::Align::kRight,
                       .least_width = 13,
                       .drop_rank = measure.is_time ? 0 : 1});
  }
  for (const Ratio& ratio : view.ratios) {
    columns.push_back({.title = ratio.name, .align = Table::Align::kRight, .drop_rank = 2});
  }
}

void add_side_cells(const View& view, std::span<const EventTally> tallies,
                    std::vector<Table::Cell>& cells) {
  for (const Measure& measure : view.measures) {
    if (!has_side_column(view, measure)) continue;
    cells.push_back(share_cell(measure, measure.of(tallies).weight));
  }
  for (const Ratio& ratio : view.ratios) {
    cells.push_back({ratio_text(ratio.of(tallies)), Tone::kAccent});
  }
}

double largest_share(const View& view, std::span<const EventTally> tallies) {
  double largest = 0;
  for (const Measure& measure : view.measures) {
    if (has_side_column(view, measure) || is_weight_of(view, measure))
      largest = std::max(largest, measure.percent(measure.of(tallies).weight));
  }
  return largest;
}

}  // namespace pmuprof
