#include "report/header/report_header.hpp"

#include <array>
#include <ctime>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/profile/render/text_heading.hpp"
#include "report/text/json.hpp"
#include "report/text/table.hpp"

namespace pmuprof {
namespace {

std::vector<std::string> sample_field_names(const perf_event_attr& attr) {
  const std::vector<std::string_view> by_bit = split(
      "ip tid time addr read callchain id cpu period stream_id raw branch_stack regs_user "
      "stack_user weight data_src identifier transaction regs_intr phys_addr aux cgroup "
      "data_page_size code_page_size weight_struct",
      ' ');
  std::vector<std::string> names;
  for (std::size_t bit = 0; bit < 64; ++bit) {
    if ((attr.sample_type >> bit & 1U) == 0) continue;
    names.push_back(bit < by_bit.size() ? std::string(by_bit[bit]) : fmt::format("bit{}", bit));
  }
  return names;
}

std::string_view layout_name(const StorageFacts& storage) {
  if (storage.files > 1) return "directory";
  return storage.is_pipe_mode ? "pipe" : "file";
}

/// In UTC, if the file ties its clock to the wall clock.
std::string recording_date(const RecordingInfo& info) {
  if (!info.clock) return {};
  const auto seconds = static_cast<std::time_t>(info.clock->wall_time / kSecond);
  std::tm date{};
  std::array<char, 32> text{};
  if (gmtime_r(&seconds, &date) == nullptr) return {};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", &date)};
}

std::span<const Nanos> planned_timer_periods(const RecordingInfo& info, std::size_t event) {
  if (!info.plan || event >= info.plan->timer_periods.size()) return {};
  return info.plan->timer_periods[event];
}

std::string sampling_text(const RecordingInfo& info, std::size_t index) {
  const RecordedEvent& event = info.events[index];
  if (const auto timers = planned_timer_periods(info, index); !timers.empty())
    return count_of(timers.size(), "timer");
  if (event.leader != index && (info.events[event.leader].attr.sample_type & PERF_SAMPLE_READ) != 0)
    return "read by " + info.events[event.leader].name;
  // simpleperf gives a mere counter a period that it never reaches.
  constexpr std::uint64_t kEndlessPeriod = std::uint64_t{1} << 62U;
  if (event.attr.sample_period == 0 || event.attr.sample_period >= kEndlessPeriod) return "counted";
  const std::string number = with_commas(event.attr.sample_period);
  return event.attr.freq != 0 ? number + " Hz" : "every " + number;
}

std::string known_parts(std::vector<std::string> parts) {
  std::erase(parts, "");
  return join(parts, ", ");
}

std::string storage_text(const StorageFacts& storage) {
  return known_parts({fmt::format("perf.data {}", layout_name(storage)),
                      storage.files > 1 ? count_of(storage.files, "file") : "",
                      storage.is_big_endian ? "big-endian" : "",
                      storage.is_compressed ? "zstd" : ""});
}

std::string contents_text(const Survey& survey) {
  const Nanos span = survey.last_time - survey.first_time;
  const StorageFacts& storage = survey.storage;
  return known_parts(
      {count_of(survey.samples, "sample") +
           (span != 0 ? " in " + human_duration(static_cast<double>(span)) : ""),
       storage.trace.empty()
           ? ""
           : fmt::format("{} of {} trace", human_bytes(storage.trace_bytes), storage.trace),
       survey.info.build_ids.empty() ? "" : count_of(survey.info.build_ids.size(), "build id")});
}

std::string event_table_text(const Survey& survey, const TextStyle& style) {
  Table table({{.title = "Event", .least_width = 20},
               {.title = "Samples", .align = Table::Align::kRight},
               {.title = "Total", .align = Table::Align::kRight},
               {.title = "Sampling", .least_width = 12},
               {.title = "Fields", .least_width = 20}});
  for (std::size_t i = 0; i < survey.events.size(); ++i) {
    const RecordedEvent& event = survey.info.events[i];
    table.add_row({{.text = event.name, .lead = event.leader != i ? "  " : ""},
                   {.text = with_commas(survey.events[i].samples)},
                   {.text = with_commas(survey.events[i].total)},
                   {.text = sampling_text(survey.info, i)},
                   {.text = join(sample_field_names(event.attr), ","), .tone = Tone::kFaint}});
  }
  return table.render(style);
}

Json number_or_null(std::uint64_t number) { return number == 0 ? Json() : Json(number); }

Json header_host_json(const HostInfo& host) {
  Json pmus = Json::array();
  for (const auto& [type, name] : host.pmus)
    pmus.push(Json::object({{"type", type}, {"name", name}}));
  return Json::object({{"hostname", text_or_null(host.hostname)},
                       {"os_release", text_or_null(host.os_release)},
                       {"architecture", text_or_null(host.architecture)},
                       {"cpu_description", text_or_null(host.cpu_description)},
                       {"cpu_id", text_or_null(host.cpu_id)},
                       {"cpus_available", number_or_null(host.cpus_available)},
                       {"cpus_online", number_or_null(host.cpus_online)},
                       {"memory_kib", number_or_null(host.memory_kib)},
                       {"pmus", pmus}});
}

Json header_event_json(const Survey& survey, std::size_t index) {
  const RecordedEvent& event = survey.info.events[index];
  const perf_event_attr& attr = event.attr;
  const std::uint64_t rate = attr.sample_period;
  const std::span<const Nanos> timers = planned_timer_periods(survey.info, index);
  return Json::object({{"name", event.name},
                       {"samples", survey.events[index].samples},
                       {"total", survey.events[index].total},
                       {"type", std::uint32_t{attr.type}},
                       {"config", Address{attr.config}},
                       {"leader", event.leader},
                       {"frequency", number_or_null(attr.freq != 0 ? rate : 0)},
                       {"period", number_or_null(attr.freq != 0 ? 0 : rate)},
                       {"timer_periods_ns", std::vector<Nanos>(timers.begin(), timers.end())},
                       {"precise", static_cast<unsigned>(attr.precise_ip)},
                       {"fields", sample_field_names(attr)}});
}

std::string rank_text(const JobPlace& job) {
  if (!job.has_rank()) return {};
  return known_parts(
      {std::to_string(job.rank) + (job.size > 0 ? fmt::format(" of {}", job.size) : ""),
       job.id.empty() ? "" : "job " + job.id});
}

Json job_json(const JobPlace& job) {
  if (!job.has_rank()) return {};
  return Json::object({{"rank", job.rank},
                       {"size", job.size > 0 ? Json(job.size) : Json()},
                       {"id", text_or_null(job.id)}});
}

}  // namespace

Survey survey_recording(const ReplayOptions& input) {
  auto source = std::make_unique<Reader>(input.path, input.progress);
  const Reader& reader = *source;
  Replay replay(std::move(source), {.path = input.path, .keeps_arguments = input.keeps_arguments});
  replay.leave_records_to_caller();
  while (replay.next() != nullptr) {
  }
  return {replay.summary(), reader.storage()};
}

std::string render_header_text(const Survey& survey, const TextStyle& style) {
  const HostInfo& host = survey.info.host;
  std::vector<std::string> pmus;
  pmus.reserve(host.pmus.size());
  for (const PmuMapping& pmu : host.pmus) pmus.push_back(pmu.name);
  std::string text;
  const auto line = [&](std::string_view label, const std::string& value) {
    text += heading_line(label, value, style);
  };
  line("File", known_parts({survey.path, storage_text(survey.storage)}));
  line("Recorder", host.recorder_version);
  line("Command", shell_words(host.command_line));
  line("Date", recording_date(survey.info));
  line("Host", known_parts({host.hostname, host.os_release, host.architecture,
                            host.memory_kib != 0 ? human_bytes(host.memory_kib * 1024) : ""}));
  line("Rank", rank_text(host.job));
  line("CPU",
       known_parts({host.cpu_description, host.cpu_id,
                    host.cpus_online != 0 ? fmt::format("{} online", host.cpus_online) : ""}));
  line("PMUs", join(pmus, " "));
  line("Holds", contents_text(survey));
  for (const Warning& warning : survey.warnings)
    text += heading_line("Note", warning.message, style, Tone::kWarm);
  return text + "\n" + event_table_text(survey, style);
}

std::string render_header_json(const Survey& survey) {
  const StorageFacts& storage = survey.storage;
  Json events = Json::array();
  for (std::size_t i = 0; i < survey.events.size(); ++i) events.push(header_event_json(survey, i));
  Json build_ids = Json::array();
  for (const FileBuildId& file : survey.info.build_ids)
    build_ids.push(Json::object({{"path", file.path}, {"build_id", file.build_id.hex()}}));
  return Json::object({{"schema", 1},
                       {"layout", layout_name(storage)},
                       {"byte_order", storage.is_big_endian ? "big" : "little"},
                       {"compressed", storage.is_compressed},
                       {"recorder", text_or_null(survey.info.host.recorder_version)},
                       {"command_line", survey.info.host.command_line},
                       {"date", text_or_null(recording_date(survey.info))},
                       {"host", header_host_json(survey.info.host)},
                       {"job", job_json(survey.info.host.job)},
                       {"samples", survey.samples},
                       {"lost", survey.lost},
                       {"complete", survey.complete},
                       {"first_sample_ns", number_or_null(survey.first_time)},
                       {"last_sample_ns", number_or_null(survey.last_time)},
                       {"trace", text_or_null(storage.trace)},
                       {"trace_bytes", storage.trace_bytes},
                       {"events", events},
                       {"build_ids", build_ids},
                       {"warnings", warnings_json(survey.warnings)}})
      .dump();
}

}  // namespace pmuprof
