#include "report/memory/memory_formats.hpp"
#include "report/memory/memory_keys.hpp"
#include "report/profile/render/report_fields.hpp"
#include "report/text/json.hpp"

namespace pmuprof {
namespace {

void add_source_json(const SourceLabel& source, Json& json) {
  if (!source.line.empty()) json.set("srcline", source.line);
  if (source.inlined.empty()) return;
  Json inlined = Json::array();
  for (const std::string& name : source.inlined) inlined.push(name);
  json.set("inlined", std::move(inlined));
}

template <typename Field>
Json outcomes_json(const AccessTally& tally, Field MemoryOutcome::* field) {
  Json json = Json::object();
  for (const auto& [value, samples] : tally.by(field)) {
    json.set(value == Field::kUnknown ? "unknown" : name_of(value), samples);
  }
  return json;
}

Json histogram_json(const Latencies& latencies) {
  Json json = Json::array();
  const Latencies::Histogram buckets = latencies.histogram();
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    if (buckets.at(i) == 0) continue;
    const std::uint64_t low = std::uint64_t{1} << i;
    json.push(Json::object({{"low", low}, {"high", 2 * low - 1}, {"samples", buckets.at(i)}}));
  }
  return json;
}

Json access_weight_json(const MemoryProfile& profile, const AccessTally& tally) {
  if (profile.weight == AccessWeight::kLatency) return tally.latencies().sum();
  return weight_json(tally.weight(profile.weight).weight);
}

Json with_figures(Json json, const MemoryProfile& profile, const AccessTally& tally) {
  const Latencies& latencies = tally.latencies();
  json.set("samples", tally.samples())
      .set("weight", access_weight_json(profile, tally))
      .set("percent", profile.percent(tally))
      .set("error", profile.error(tally))
      .set("time_percent", {})
      .set("timed", latencies.count())
      .set("mean", latencies.mean())
      .set("p50", latencies.percentile(50))
      .set("p99", latencies.percentile(99))
      .set("max", latencies.most())
      .set("histogram", histogram_json(latencies))
      .set("ops", outcomes_json(tally, &MemoryOutcome::operation))
      .set("levels", outcomes_json(tally, &MemoryOutcome::level))
      .set("tlbs", outcomes_json(tally, &MemoryOutcome::tlb))
      .set("snoops", outcomes_json(tally, &MemoryOutcome::snoop));
  return json;
}

Json access_keys_json(const AccessNames& names, const AccessKeys& keys, const AccessRow& row) {
  Json json = Json::object();
  const AccessPlace& place = row.place;
  for (const AccessKey key : keys) {
    const std::optional<std::int32_t> number = access_key_number(place, key);
    const std::optional<std::string> text = access_key_text(names, place, key);
    json.set(name_of(key), number ? Json(number) : Json(text));
    const std::string label = access_key_label(names, place, key);
    if (key == AccessKey::kSymbol && label != text) json.set("label", label);
    if (key == AccessKey::kInstruction) {
      json.set("instruction_label", label);
      add_source_json(names.instructions[raw(place.instruction)].source, json);
    }
    if (key == AccessKey::kData) {
      const DataName& data = names.data[raw(place.data)];
      json.set("data_size", data.symbol.empty() ? Json() : Json(data.size));
    }
  }
  if (sorts_by_address(keys)) {
    json.set("address_pid", place.owner == kNoPid ? Json() : Json(raw(place.owner)))
        .set("shared", row.several_threads);
  }
  return json;
}

Json access_rows_json(const MemoryProfile& profile, double percent_limit) {
  const AccessTable& table = profile.tables.front();
  Json rows = Json::array();
  for (const AccessRow& row : table.rows()) {
    if (profile.percent(row.tally) < percent_limit) break;
    rows.push(with_figures(access_keys_json(profile.names, table.keys(), row), profile, row.tally));
  }
  if (table.rest().samples() == 0) return rows;
  Json rest = Json::object({{"unattributed", true}});
  for (const AccessKey key : table.keys()) rest.set(name_of(key), {});
  rows.push(with_figures(std::move(rest), profile, table.rest()));
  return rows;
}

}  // namespace

std::string render_memory_json(const MemoryProfile& profile, const RenderOptions& options) {
  const Profile& recording = profile.recording;
  Json events = Json::array();
  for (std::size_t i = 0; i < recording.events.size(); ++i) {
    events.push(event_json(recording, i).set("accesses", profile.events[i].accesses));
  }
  return Json::object()
      .set("schema", 1)
      .set("samples", recording.samples)
      .set("lost", recording.lost)
      .set("complete", recording.complete)
      .set("accesses", profile.whole.samples())
      .set("events", std::move(events))
      .set("weight", profile.weight == AccessWeight::kLatency ? "latency" : "events")
      .set("attribution", attribution_name(AttributionKind::kDirect))
      .set("weight_total", access_weight_json(profile, profile.whole))
      .set("summary", with_figures(Json::object(), profile, profile.kept))
      .set("rows", access_rows_json(profile, options.percent_limit.value_or(0)))
      .set("warnings", warnings_json(recording.warnings))
      .dump();
}

}  // namespace pmuprof
