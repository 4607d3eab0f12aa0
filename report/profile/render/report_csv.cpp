#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/profile/render/rank_figures.hpp"
#include "report/profile/render/report_fields.hpp"
#include "report/profile/render/report_formats.hpp"
#include "report/profile/render/row_keys.hpp"

namespace pmuprof {
namespace {

std::string csv_decimal(std::optional<double> value) {
  return value ? fmt::format("{:.4f}", *value) : "";
}

std::string csv_weight(const Measure& measure, const Row& row) {
  return measure.never_ran ? "" : fmt::format("{:.0f}", measure.of(row.tallies).weight);
}

std::vector<std::string> csv_titles(const View& view) {
  std::vector<std::string> titles;
  titles.reserve(view.keys.size());
  for (const SortKey key : view.keys) titles.emplace_back(sort_key_name(key));
  titles.insert(titles.end(), {"samples", "weight", "percent", "error", "time_percent"});
  if (view.has_children) titles.emplace_back("children_percent");
  for (const Measure& measure : view.measures) titles.push_back(csv_field(measure.name));
  for (const Ratio& ratio : view.ratios) titles.push_back(ratio.name);
  add_rank_titles(view, titles);
  if (view.weight.error_kind() == ErrorKind::kNoise) titles.emplace_back("error_kind");
  if (view.weight.is_smeared) titles.emplace_back("smeared");
  return titles;
}

std::string csv_key(const Profile& profile, const Row& row, SortKey key) {
  if (row.unattributed) return is_numeric(key) ? "" : std::string(kUnattributedLabel);
  if (key == SortKey::kSymbol) return csv_field(profile[row.frame].label);
  return csv_field(key_text(profile, row, key).value_or(""));
}

std::vector<std::string> csv_fields(const View& view, const Row& row) {
  const Measure& weight = view.weight;
  const auto share = [&](double value) { return weight.never_ran ? "" : csv_decimal(value); };
  std::vector<std::string> fields;
  fields.reserve(view.keys.size());
  for (const SortKey key : view.keys) fields.push_back(csv_key(*view.profile, row, key));
  fields.insert(fields.end(), {std::to_string(row.self.samples), csv_weight(weight, row),
                               share(weight.percent(row.self.weight)),
                               share(row.unattributed ? 0 : weight.error(row.self)),
                               csv_decimal(view.time_percent(row))});
  if (view.has_children) fields.push_back(share(weight.percent(row.children)));
  for (const Measure& measure : view.measures) fields.push_back(csv_weight(measure, row));
  for (const Ratio& ratio : view.ratios) fields.push_back(csv_decimal(ratio.of(row.tallies)));
  add_rank_fields(view, row, fields);
  if (weight.error_kind() == ErrorKind::kNoise)
    fields.emplace_back(error_kind_name(ErrorKind::kNoise));
  if (weight.is_smeared) fields.emplace_back("true");
  return fields;
}

}  // namespace

std::string render_csv(const View& view, const RenderOptions& options) {
  std::string text = join(csv_titles(view), ",") + '\n';
  for (const Row& row : view.rows) {
    if (!reaches_limit(view, row, options.percent_limit.value_or(0))) continue;
    text += join(csv_fields(view, row), ",") + '\n';
  }
  return text;
}

}  // namespace pmuprof
