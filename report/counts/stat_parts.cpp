#include "report/counts/stat_parts.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace pmuprof {
namespace {

StatPart with_metrics(const PartCounts& part, const StatResult& result, Nanos elapsed) {
  return {part, derived_metrics_of(result, part.counts, elapsed)};
}

}  // namespace

std::string StatPart::label() const {
  if (is_aggregate()) return aggregate.label;
  if (tid != kNoTid) return fmt::format("{}-{}", comm, raw(tid));
  return cpu == kAnyCpu ? "" : fmt::format("CPU{}", raw(cpu));
}

const DerivedMetric* StatPart::metric_beside(std::size_t event) const {
  const auto found = std::ranges::find_if(
      metrics, [&](const DerivedMetric& metric) { return metric.events.front() == event; });
  return found == metrics.end() ? nullptr : &*found;
}

StatPart whole_part(const StatResult& result) {
  PartCounts part;
  for (const StatEvent& event : result.events) part.counts.push_back(event.total);
  return with_metrics(part, result, result.elapsed);
}

StatPart interval_part(const StatResult& result, const PartCounts& interval) {
  return with_metrics(interval, result, interval.end - interval.start);
}

std::vector<StatPart> breakdown_parts(const StatResult& result) {
  std::vector<StatPart> parts;
  parts.reserve(result.parts.size());
  for (const PartCounts& part : result.parts)
    parts.push_back(with_metrics(part, result, result.elapsed));
  return parts;
}

ShortRate short_rate(double rate) {
  ShortRate shortened{rate, ""};
  for (const char* prefix : {"K", "M", "G"}) {
    if (shortened.value >= 1000) shortened = {shortened.value / 1000, prefix};
  }
  return shortened;
}

std::string_view bare_event_name(std::string_view name) {
  const std::size_t first = name.find('/');
  const std::size_t last = name.rfind('/');
  if (first < last) return name.substr(first + 1, last - first - 1);
  const std::size_t colon = name.rfind(':');
  const bool has_modifiers =
      colon != std::string_view::npos &&
      name.find_first_not_of("ukhIGHpPSDWe", colon + 1) == std::string_view::npos;
  return has_modifiers ? name.substr(0, colon) : name;
}

std::string levels_of(const StatEvent& event) {
  std::vector<std::string> levels;
  if (!event.attr.exclude_user) levels.emplace_back("user");
  if (!event.attr.exclude_kernel) levels.emplace_back("kernel");
  if (!event.attr.exclude_hv) levels.emplace_back("hypervisor");
  return join(levels, "+");
}

Warnings warnings_of_both(const StatResult& a, const StatResult& b) {
  Warnings warnings = a.warnings;
  add_warnings(warnings, b.warnings);
  return warnings;
}

}  // namespace pmuprof
