#include "report/counts/stat_formats.hpp"

#include <algorithm>

#include "report/counts/stat_parts.hpp"

namespace pmuprof {

std::string render_stat_interval(const StatResult& result, std::span<const PartCounts> parts,
                                 const StatRenderOptions& options) {
  if (options.format == StatFormat::kJson || parts.empty()) return {};
  std::vector<StatPart> shown;
  for (const PartCounts& part : parts) shown.push_back(interval_part(result, part));
  const Nanos end = parts.front().end;
  return options.format == StatFormat::kText ? stat_interval_text(result, shown, end, options)
                                             : stat_perf_lines(result, shown, end, options);
}

std::string render_stat_intervals(const StatResult& result, const StatRenderOptions& options) {
  std::string text;
  for (auto first = result.intervals.begin(); first != result.intervals.end();) {
    const auto next = std::find_if(first, result.intervals.end(),
                                   [&](const PartCounts& part) { return part.end != first->end; });
    text += render_stat_interval(result, {first, next}, options);
    first = next;
  }
  return text;
}

std::string render_stat(const StatResult& result, const StatRenderOptions& options) {
  if (options.format == StatFormat::kText) return stat_text(result, options);
  if (options.format == StatFormat::kJson) return stat_json(result);
  if (!result.intervals.empty()) return {};
  std::vector<StatPart> parts = breakdown_parts(result);
  if (parts.empty()) parts.push_back(whole_part(result));
  return stat_perf_lines(result, parts, std::nullopt, options);
}

std::string render_stat_comparison(const StatResult& a, const StatResult& b,
                                   const StatRenderOptions& options) {
  return options.format == StatFormat::kJson ? comparison_json(a, b)
                                             : comparison_text(a, b, options);
}

}  // namespace pmuprof
