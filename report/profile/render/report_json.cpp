#include <cmath>

#include "report/profile/query/coverage.hpp"
#include "report/profile/render/rank_figures.hpp"
#include "report/profile/render/report_fields.hpp"
#include "report/profile/render/report_formats.hpp"
#include "report/profile/render/row_keys.hpp"
#include "report/text/json.hpp"

namespace pmuprof {
namespace {

Json coverage_json(const View& view) {
  const std::optional<Coverage> coverage = coverage_of(view);
  if (!coverage) return {};
  const auto nanos = [](std::optional<double> time) {
    return time ? weight_json(std::round(*time)) : Json();
  };
  return Json::object({{"sampled_ns", nanos(coverage->sampled)},
                       {"cpu_time_ns", nanos(coverage->actual)},
                       {"user_only", coverage->user_only},
                       {"unseen_kernel_ns", nanos(coverage->unseen_kernel)}});
}

Json row_keys_json(const View& view, const Row& row) {
  const Profile& profile = *view.profile;
  Json json = Json::object();
  for (const SortKey key : view.keys) {
    json.set(sort_key_name(key), is_numeric(key) ? Json(key_number(profile, row, key))
                                                 : Json(key_text(profile, row, key)));
    if (row.unattributed) continue;
    const Frame& frame = profile[row.frame];
    if (key == SortKey::kSymbol && frame.label != frame.symbol) json.set("label", frame.label);
    if (key == SortKey::kSrcline && row.line == kNoLine) json.set("label", frame.label);
    if (key == SortKey::kSrcline && row.line != kNoLine)
      json.set("source_file", profile[row.line].file);
  }
  if (row.unattributed) json.set("unattributed", true);
  return json;
}

Json row_json(const View& view, const Row& row) {
  const Measure& weight = view.weight;
  const auto if_it_ran = [&](const Json& value) { return weight.never_ran ? Json() : value; };
  Json json = row_keys_json(view, row);
  json.set("samples", row.self.samples)
      .set("weight", if_it_ran(weight_json(row.self.weight)))
      .set("percent", if_it_ran(weight.percent(row.self.weight)))
      .set("error", if_it_ran(row.unattributed ? 0.0 : weight.error(row.self)))
      .set("time_percent", view.time_percent(row));
  if (view.has_children) json.set("children_percent", if_it_ran(weight.percent(row.children)));
  add_rank_json(view, row, json);
  Json weights = Json::array();
  for (std::size_t i = 0; i < row.tallies.size(); ++i) {
    const ProfileEvent& event = view.profile->events[i];
    weights.push(event.never_ran() || !view.shows(i)
                     ? Json()
                     : weight_json(row.tallies[i].weight * event.scaling()));
  }
  json.set("weights", std::move(weights));
  if (!view.ratios.empty()) {
    Json ratios = Json::object();
    for (const Ratio& ratio : view.ratios) ratios.set(ratio.name, ratio.of(row.tallies));
    json.set("ratios", std::move(ratios));
  }
  return json;
}

}  // namespace

std::string render_json(const View& view, const RenderOptions& options) {
  const Profile& profile = *view.profile;
  Json events = Json::array();
  for (std::size_t i = 0; i < profile.events.size(); ++i) events.push(event_json(profile, i));
  Json rows = Json::array();
  for (const Row& row : view.rows) {
    if (reaches_limit(view, row, options.percent_limit.value_or(0))) rows.push(row_json(view, row));
  }
  return Json::object()
      .set("schema", 1)
      .set("samples", profile.samples)
      .set("lost", profile.lost)
      .set("complete", profile.complete)
      .set("first_sample_ns", profile.first_time)
      .set("last_sample_ns", profile.last_time)
      .set("coverage", coverage_json(view))
      .set("events", std::move(events))
      .set("weight", view.weight.terms.empty() ? Json() : Json(view.weight.name))
      .set("attribution", attribution_name(view.weight.attribution))
      .set("smeared", view.weight.is_smeared)
      .set("error_kind", error_kind_name(view.weight.error_kind()))
      .set("weight_total", view.weight.never_ran ? Json() : weight_json(view.weight.total()))
      .set("ranks", ranks_json(view))
      .set("rows", std::move(rows))
      .set("warnings", warnings_json(view.warnings))
      .dump();
}

}  // namespace pmuprof
