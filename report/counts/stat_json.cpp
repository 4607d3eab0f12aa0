#include <array>
#include <functional>

#include "report/counts/comparison.hpp"
#include "report/counts/stat_parts.hpp"
#include "report/metrics/statistics.hpp"
#include "report/text/json.hpp"

namespace pmuprof {
namespace {

/// The kernel's own integer where it is that, since a double loses digits past 2^53.
Json count_amount_json(const Count& count, std::optional<double> amount) {
  return amount == static_cast<double>(count.raw) ? Json(count.raw) : Json(amount);
}

Json count_json(const StatEvent& event, const Count& count) {
  static constexpr std::array<std::string_view, 4> kStatuses = {"exact", "scaled", "not-counted",
                                                                "not-supported"};
  Json json = Json::object({{"name", event.name},
                            {"status", kStatuses.at(raw(count.status))},
                            {"raw", count.raw},
                            {"unit", event.unit},
                            {"value", count_amount_json(count, count.value)},
                            {"enabled_ns", count.enabled},
                            {"running_ns", count.running},
                            {"ratio", count.ratio()},
                            {"low", count_amount_json(count, count.low)},
                            {"high", count_amount_json(count, count.high)}});
  if (count.status == CountStatus::kScaled)
    json.set("scaled_by", count.is_anchored ? event.anchor : "time");
  if (!event.cgroup.empty()) json.set("cgroup", event.cgroup);
  return json;
}

Json total_json(const StatResult& result, const StatEvent& event) {
  Json json = count_json(event, event.total);
  json.set("group", event.group).set("levels", levels_of(event));
  if (event.pass || result.agreement) json.set("pass", event.pass);
  if (!event.total.value) {
    json.set("reason", text_or_null(event.reason));
    json.set("cure", text_or_null(event.cure));
  }
  if (result.runs > 1) json.set("run_values", event.run_values);
  return json;
}

Json metric_json(const DerivedMetric& metric) {
  return Json::object({{"name", metric.name},
                       {"value", metric.value},
                       {"unit", metric.unit},
                       {"events", metric.events},
                       {"estimated", metric.estimated}});
}

/// Adds a part of a breakdown to the fields in `json`.
Json stat_part_json(Json json, const StatResult& result, const StatPart& part) {
  if (part.cpu != kAnyCpu) json.set("cpu", raw(part.cpu));
  if (part.is_aggregate())
    json.set(part.aggregate.kind, part.label()).set("cpus", part.aggregate.cpus);
  if (part.tid != kNoTid) json.set("tid", raw(part.tid)).set("comm", part.comm);
  Json events = Json::array();
  for (std::size_t i = 0; i < part.counts.size(); ++i)
    events.push(count_json(result.events[i], part.counts[i]));
  json.set("events", std::move(events)).set("metrics", Json::array(part.metrics, metric_json));
  return json;
}

void add_stat_breakdowns(Json& json, const StatResult& result) {
  Json intervals = Json::array();
  for (const PartCounts& interval : result.intervals) {
    intervals.push(
        stat_part_json(Json::object({{"start_ns", interval.start}, {"end_ns", interval.end}}),
                       result, interval_part(result, interval)));
  }
  Json cpus = Json::array();
  Json threads = Json::array();
  Json aggregates = Json::array();
  for (const StatPart& part : breakdown_parts(result)) {
    Json& single = part.tid == kNoTid ? cpus : threads;
    (part.is_aggregate() ? aggregates : single).push(stat_part_json(Json::object(), result, part));
  }
  json.set("intervals", std::move(intervals));
  json.set("cpus", std::move(cpus)).set("threads", std::move(threads));
  json.set("aggregates", std::move(aggregates));
}

/// What a later run needs to know to take this one as its baseline.
void add_stat_setting(Json& json, const RunSetting& setting) {
  Json machine = setting.machine.empty() ? Json() : Json::object();
  for (const auto& [trait, text] : setting.machine) machine.set(trait, text);
  json.set("machine", std::move(machine)).set("inherit", setting.inherits);
  json.set("whole_run", setting.whole_run).set("exit_code", setting.exit_code);
}

void add_stat_usage(Json& json, const StatResult& result) {
  const auto whole = [](double value) { return Json(static_cast<std::uint64_t>(value)); };
  json.set("peak_rss_bytes",
           result.run_peak_rss.empty() ? Json() : whole(mean_of(result.run_peak_rss)));
  json.set("peak_rss_is_upper_bound", result.peak_rss_is_bound);
  if (result.runs == 1) return;
  json.set("run_elapsed_ns", result.run_elapsed);
  json.set("run_user_ns", Json::array(result.run_user, whole));
  json.set("run_system_ns", Json::array(result.run_system, whole));
  json.set("run_peak_rss_bytes", Json::array(result.run_peak_rss, whole));
}

/// Adds what one command or target counted.
void add_stat_totals(Json& json, const StatResult& result) {
  json.set("command", result.command).set("runs", result.runs).set("elapsed_ns", result.elapsed);
  json.set("user_ns", result.user_time).set("system_ns", result.system_time);
  add_stat_usage(json, result);
  add_stat_setting(json, result.setting);
  json.set("simulated", !result.cache_model.empty());
  if (!result.cache_model.empty()) json.set("cache_model", result.cache_model);
  json.set("events", Json::array(result.events, std::bind_front(total_json, std::cref(result))));
  json.set("metrics", Json::array(whole_part(result).metrics, metric_json));
  if (const std::optional<PassAgreement>& agreement = result.agreement) {
    json.set("passes", Json::object({{"count", agreement->passes},
                                     {"counter", text_or_null(agreement->counter)},
                                     {"values", agreement->values},
                                     {"spread_percent", 100 * agreement->spread}}));
  }
}

Json change_json(const Change& change) {
  const auto low = [](std::optional<Bounds> bounds) { return bounds ? Json(bounds->low) : Json(); };
  const auto high = [](std::optional<Bounds> bounds) {
    return bounds ? Json(bounds->high) : Json();
  };
  return Json::object({{"name", change.name},
                       {"unit", change.unit},
                       {"a", change.a},
                       {"b", change.b},
                       {"change_percent", change.percent_change()},
                       {"low_percent", low(change.percent)},
                       {"high_percent", high(change.percent)},
                       {"difference", change.a && change.b ? Json(*change.b - *change.a) : Json()},
                       {"low", low(change.difference)},
                       {"high", high(change.difference)},
                       {"verdict", verdict_name(change.verdict)}});
}

}  // namespace

std::string stat_json(const StatResult& result) {
  Json json = Json::object({{"schema", 1}});
  add_stat_totals(json, result);
  add_stat_breakdowns(json, result);
  return json.set("warnings", warnings_json(result.warnings)).dump();
}

std::string comparison_json(const StatResult& a, const StatResult& b, const Judgement& judgement) {
  Json json = Json::object({{"schema", 1}});
  add_stat_totals(json, a);
  Json other = Json::object();
  add_stat_totals(other, b);
  json.set("b", std::move(other))
      .set("comparison", Json::array(judged_changes(a, b, judgement), change_json));
  json.set("interleaved", judgement.pairing == Pairing::kPaired);
  if (judgement.gate) json.set("gate", judgement.gate->json().set("sentence", judgement.sentence));
  return json.set("warnings", warnings_json(warnings_of_both(a, b))).dump();
}

}  // namespace pmuprof
