#include "core/perfdata/info/notes.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "core/perfdata/records/cursor.hpp"

namespace pmuprof {

// These names are the file format: renaming a member of one of the structs would change it.
void to_json(nlohmann::json& json, WarningCode code) { json = name_of(code); }
void from_json(const nlohmann::json& json, WarningCode& code) {
  const auto name = json.get<std::string>();
  // Recordings of 0.1.0 have this second name for a loss.
  code = name == "records-lost" ? WarningCode::kLostRecords : warning_code_named(name);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Warning, code, message)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PmuMapping, type, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RecordedEvent, name, leader, unit, scale,
                                                cache_model)
// An unknown name reads as the first, which claims the least.
NLOHMANN_JSON_SERIALIZE_ENUM(Evidence, {{Evidence::kTimer, "timer"},
                                        {Evidence::kOverflow, "overflow"},
                                        {Evidence::kSwitches, "switches"},
                                        {Evidence::kSimulated, "simulated"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Metric, name, unit, scale, evidence, is_time,
                                                events)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(JobPlace, rank, size, id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(HostInfo, hostname, os_release, recorder_version,
                                                architecture, cpu_description, cpu_id,
                                                cpus_available, cpus_online, memory_kib,
                                                command_line, pmus, branch_stack_depth, job)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ClockReference, clock_id, clock_time, wall_time)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TraceNotes, source, exact, function)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RecordingSettings, command, timer_periods,
                                                counter_span, warnings, trace)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(FinalCount, value, enabled, running, unseen)

namespace {

using NoteJson = nlohmann::json;

constexpr int kDeepestNoteJson = 32;

template <typename T>
NoteJson value_or_null(const std::optional<T>& value) {
  return value ? NoteJson(*value) : NoteJson();
}

template <typename T>
std::optional<T> unless_null(const NoteJson& value) {
  if (value.is_null()) return std::nullopt;
  return value.get<T>();
}

void encode_json_note(NoteKind kind, const NoteJson& json, ByteBuffer& out) {
  const std::string text = json.dump(-1, ' ', false, NoteJson::error_handler_t::replace);
  encode_note(kind, std::as_bytes(std::span(text)), out);
}

/// Copying a value recurses, so what is nested absurdly deep is dropped.
NoteJson parse_note_json(Bytes payload) {
  return NoteJson::parse(
      Cursor(payload).text(payload.size()),
      [](int depth, NoteJson::parse_event_t, NoteJson&) { return depth < kDeepestNoteJson; });
}

bool has_its_events(const Metric& metric, const RecordingInfo& info) {
  return !metric.events.empty() && std::ranges::max(metric.events) < info.events.size();
}

void decode_description(NoteJson json, RecordingInfo& info) {
  const auto events = json["events"].get<std::vector<RecordedEvent>>();
  for (std::size_t i = 0; i < std::min(events.size(), info.events.size()); ++i) {
    RecordedEvent& event = info.events[i];
    event.name = events[i].name;
    event.leader = std::min(events[i].leader, i);
    event.unit = events[i].unit;
    event.cache_model = events[i].cache_model;
    event.scale = events[i].scale;
  }
  info.metrics = json.value("metrics", std::vector<Metric>());
  const auto is_sound = [&](const Metric& metric) { return has_its_events(metric, info); };
  if (!std::ranges::all_of(info.metrics, is_sound)) info.metrics.clear();
  info.host = json.value("host", info.host);
  info.clock = unless_null<ClockReference>(json["clock"]);
  if (auto plan = unless_null<RecordingSettings>(json["plan"])) {
    plan->timer_periods.resize(info.events.size());
    info.plan = std::move(plan);
  }
}

void decode_totals(NoteJson json, RecordingInfo& info) {
  RecordingTotals totals{.elapsed = json.value("elapsed", Nanos{0}),
                         .cpu_time = unless_null<Nanos>(json["cpu_time"]),
                         .kernel_time = unless_null<Nanos>(json["kernel_time"]),
                         .aliased_events = json.value("aliased_events", std::vector<std::size_t>()),
                         .warnings = json.value("warnings", Warnings()),
                         .exit_code = unless_null<int>(json["exit_code"])};
  for (const NoteJson& count : json["counts"])
    totals.counts.push_back(unless_null<FinalCount>(count));
  totals.counts.resize(info.events.size());
  info.totals = std::move(totals);
}

bool decode_build_id_note(Bytes payload, RecordingInfo& info) {
  Cursor in(payload);
  FileBuildId file{.is_kernel = in.read<std::uint8_t>() != 0};
  file.build_id = BuildId(in.bytes(in.read<std::uint8_t>()));
  file.path = in.text(in.remaining());
  if (in.ok()) info.build_ids.push_back(std::move(file));
  return in.ok();
}

bool decode_names_note(Bytes payload, RecordingInfo& info) {
  std::optional<StoredNames> names = parse_names_note(payload);
  if (names) info.names.push_back(std::move(*names));
  return names.has_value();
}

}  // namespace

void encode_opening_notes(const RecordingInfo& info, ByteBuffer& out) {
  NoteJson json;
  json["events"] = info.events;
  json["metrics"] = info.metrics;
  json["host"] = info.host;
  json["clock"] = value_or_null(info.clock);
  json["plan"] = value_or_null(info.plan);
  encode_json_note(NoteKind::kDescription, json, out);
  if (!info.tracing_data.empty()) encode_note(NoteKind::kTracingData, info.tracing_data, out);
}

void encode_totals_note(const RecordingTotals& totals, ByteBuffer& out) {
  NoteJson json;
  json["counts"] = NoteJson::array();
  for (const std::optional<FinalCount>& count : totals.counts)
    json["counts"].push_back(value_or_null(count));
  json["elapsed"] = totals.elapsed;
  json["cpu_time"] = value_or_null(totals.cpu_time);
  json["kernel_time"] = value_or_null(totals.kernel_time);
  json["aliased_events"] = totals.aliased_events;
  json["warnings"] = totals.warnings;
  json["exit_code"] = value_or_null(totals.exit_code);
  encode_json_note(NoteKind::kTotals, json, out);
}

bool decode_note(const Note& note, RecordingInfo& info) {
  if (note.version != kNoteVersion) return false;
  try {
    switch (note.kind) {
      case NoteKind::kDescription:
        decode_description(parse_note_json(note.payload), info);
        break;
      case NoteKind::kTotals:
        decode_totals(parse_note_json(note.payload), info);
        break;
      case NoteKind::kTracingData:
        info.tracing_data.assign(note.payload.begin(), note.payload.end());
        break;
      case NoteKind::kBuildId:
        return decode_build_id_note(note.payload, info);
      case NoteKind::kNames:
        return decode_names_note(note.payload, info);
    }
  } catch (const NoteJson::exception&) {
    return false;
  }
  return true;
}

}  // namespace pmuprof
