// perf's `-x` and `-j` layouts, field for field.
#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "core/event/event.hpp"
#include "report/counts/stat_parts.hpp"
#include "report/metrics/statistics.hpp"
#include "report/text/json.hpp"

namespace pmuprof {
namespace {

struct PerfMetric {
  double value = 0;
  std::string unit;
  int decimals = 3;
};

/// The fields of one line, in perf's order and units.
struct PerfLine {
  std::optional<Nanos> interval;
  const StatPart* part = nullptr;
  std::size_t counters = 0;  ///< In an aggregate of CPUs.
  std::optional<double> value;
  std::string_view missing;
  int decimals = 0;
  std::string unit;
  std::string event;
  std::optional<std::string> cgroup;
  std::optional<double> variance;
  Nanos running = 0;
  double percent_running = 0;
  PerfMetric metric;
};

PerfMetric perf_metric(const StatEvent& event, const Count& count, const DerivedMetric* metric) {
  if (metric != nullptr && !metric->perf_unit.empty()) {
    int decimals = metric->name.starts_with("topdown") ? 1 : 2;
    if (metric->events.size() == 1 || metric->name == "cache-miss-rate") decimals = 3;
    return {metric->value, std::string(metric->perf_unit), decimals};
  }
  const std::optional<double> rate = rate_of(event, count);
  if (!rate) return {};
  const ShortRate shortened = short_rate(*rate);
  return {shortened.value, shortened.prefix + "/sec"};
}

/// perf's "variance" is the standard error as a percentage of the mean. A CPU or a thread keeps no
/// values of single runs, so there it is taken back out of the interval.
double perf_variance(const StatResult& result, const StatEvent& event, const StatPart& part,
                     const Count& count) {
  const double mean = count.value.value_or(0);
  if (mean <= 0) return 0;
  if (part.label().empty()) return 100 * standard_error_of(event.run_values) / mean;
  const double t = student_t_quantile(0.975, static_cast<double>(result.runs - 1));
  return 100 * (count.high.value_or(mean) - mean) / t / mean;
}

PerfLine perf_line(const StatResult& result, std::size_t index, const StatPart& part) {
  const StatEvent& event = result.events[index];
  const Count& count = part.counts[index];
  const bool supported = count.status != CountStatus::kNotSupported;
  PerfLine line{.part = &part,
                .value = count.value,
                .missing = supported ? "<not counted>" : "<not supported>",
                .decimals = std::floor(event.scale) == event.scale ? 0 : 2,
                .unit = event.unit,
                .event = event.name,
                .running = count.running,
                .percent_running = count.enabled == 0 ? 100 : 100 * count.ratio(),
                .metric = perf_metric(event, count, part.metric_beside(index))};
  if (part.is_aggregate()) line.counters = part.aggregate.counters[index];
  if (is_clock(event.attr)) {
    if (line.value) *line.value /= kMillisecond;
    line.unit = "msec";
    line.decimals = 2;
  }
  const auto has_cgroup = [](const StatEvent& other) { return !other.cgroup.empty(); };
  if (std::ranges::any_of(result.events, has_cgroup)) line.cgroup = event.cgroup;
  if (result.runs > 1) line.variance = perf_variance(result, event, part, count);
  return line;
}

std::string perf_value(const PerfLine& line, int decimals) {
  return line.value ? fmt::format("{:.{}f}", *line.value, decimals) : std::string(line.missing);
}

std::string perf_csv_line(const PerfLine& line, std::string_view separator) {
  std::string text;
  const auto field = [&](std::string_view value) { text.append(value).append(separator); };
  if (const std::optional<Nanos> time = line.interval)
    field(fmt::format("{:6}.{:09}", *time / kSecond, *time % kSecond));
  if (const std::string label = line.part->label(); !label.empty()) field(escape_controls(label));
  if (line.part->is_aggregate()) field(std::to_string(line.counters));
  field(perf_value(line, line.decimals));
  field(escape_controls(line.unit));
  field(escape_controls(line.event));
  if (line.cgroup) field(escape_controls(*line.cgroup));
  if (line.variance) field(fmt::format("{:.2f}%", *line.variance));
  field(std::to_string(line.running));
  field(fmt::format("{:.2f}", line.percent_running));
  const PerfMetric& metric = line.metric;
  field(metric.unit.empty() ? "" : fmt::format("{:.{}f}", metric.value, metric.decimals));
  return text + metric.unit + '\n';
}

std::string perf_json_line(const PerfLine& line) {
  constexpr int kDecimals = 6;
  std::string text;
  const auto number = [&](std::string_view key, std::string_view value) {
    text += fmt::format("{}\"{}\" : {}", text.empty() ? "{" : ", ", key, value);
  };
  const auto string = [&](std::string_view key, std::string_view value) {
    std::string quoted = Json(value).dump();
    quoted.pop_back();
    number(key, quoted);
  };
  if (const std::optional<Nanos> time = line.interval)
    number("interval", fmt::format("{}.{:09}", *time / kSecond, *time % kSecond));
  if (line.part->is_aggregate()) {
    string(line.part->aggregate.kind, line.part->label());
    number("aggregate-number", std::to_string(line.counters));
  } else if (line.part->tid != kNoTid) {
    string("thread", line.part->label());
  } else if (line.part->cpu != kAnyCpu) {
    string("cpu", std::to_string(raw(line.part->cpu)));
  }
  string("counter-value", perf_value(line, kDecimals));
  string("unit", line.unit);
  string("event", line.event);
  if (line.cgroup) string("cgroup", *line.cgroup);
  if (line.variance) number("variance", fmt::format("{:.2f}", *line.variance));
  number("event-runtime", std::to_string(line.running));
  number("pcnt-running", fmt::format("{:.2f}", line.percent_running));
  number("metric-value", fmt::format("{:.{}f}", line.metric.value, kDecimals));
  string("metric-unit", line.metric.unit);
  return text + "}\n";
}

}  // namespace

std::string stat_perf_lines(const StatResult& result, std::span<const StatPart> parts,
                            std::optional<Nanos> end, const StatRenderOptions& options) {
  std::string text;
  // perf goes event by event through CPUs and threads, but aggregate by aggregate.
  if (parts.size() > 1 && parts.front().is_aggregate()) {
    for (const StatPart& part : parts) text += stat_perf_lines(result, {&part, 1}, end, options);
    return text;
  }
  for (std::size_t event = 0; event < result.events.size(); ++event) {
    std::vector<PerfLine> lines;
    for (const StatPart& part : parts) lines.push_back(perf_line(result, event, part));
    if (!parts.empty() && parts.front().tid != kNoTid) {
      std::ranges::stable_sort(
          lines, [](const PerfLine& a, const PerfLine& b) { return a.value > b.value; });
    }
    for (PerfLine& line : lines) {
      line.interval = end;
      text += options.format == StatFormat::kPerfJson ? perf_json_line(line)
                                                      : perf_csv_line(line, options.separator);
    }
  }
  return text;
}

}  // namespace pmuprof
