// What the formats of `stat` share.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "report/counts/metrics.hpp"
#include "report/counts/stat_formats.hpp"
#include "report/text/table.hpp"

namespace pmuprof {

/// The counts of everything, of one CPU or of one thread, with their metrics.
struct StatPart : PartCounts {
  std::vector<DerivedMetric> metrics;

  /// "CPU3", "S0-D0-C1", "bash-120", or nothing.
  [[nodiscard]] std::string label() const;
  [[nodiscard]] bool is_aggregate() const { return !aggregate.kind.empty(); }
  [[nodiscard]] const DerivedMetric* metric_beside(std::size_t event) const;
};

StatPart whole_part(const StatResult& result);
StatPart interval_part(const StatResult& result, const PartCounts& interval);
/// One for each CPU or thread, if the result has them.
std::vector<StatPart> breakdown_parts(const StatResult& result);

/// A rate over 1, 1,000 and so on, whichever keeps it short.
struct ShortRate {
  double value = 0;
  std::string prefix;  ///< "", "K", "M" or "G".
};

ShortRate short_rate(double rate);

/// The warnings of both sides of a comparison, each once.
Warnings warnings_of_both(const StatResult& a, const StatResult& b);

/// "cycles" for "cycles:u" and "cpu_core/cycles/u".
std::string_view bare_event_name(std::string_view name);
/// The privilege levels that it counts: "user+kernel".
std::string levels_of(const StatEvent& event);

// What text and Markdown share.
Table::Cell metric_cell(const StatEvent& event, const Count& count, const DerivedMetric* metric);
std::string elapsed_summary(const StatResult& result);
std::string stat_legend(const StatResult& result);
Table changes_table(const std::vector<Change>& changes, const StatRenderOptions& options);
std::string comparison_conclusion(const std::vector<Change>& changes);
std::string first_side_name(const StatResult& a, const Judgement& judgement);
std::string comparison_legend(const StatResult& a, const StatResult& b, const Judgement& judgement);

std::string stat_markdown(const StatResult& result, const StatRenderOptions& options);
std::string comparison_markdown(const StatResult& a, const StatResult& b,
                                const StatRenderOptions& options, const Judgement& judgement);

std::string stat_text(const StatResult& result, const StatRenderOptions& options);
std::string stat_interval_text(const StatResult& result, std::span<const StatPart> parts, Nanos end,
                               const StatRenderOptions& options);
std::string comparison_text(const StatResult& a, const StatResult& b,
                            const StatRenderOptions& options, const Judgement& judgement);

std::string stat_json(const StatResult& result);
std::string comparison_json(const StatResult& a, const StatResult& b, const Judgement& judgement);

/// The lines of perf's `-x` or `-j`. `end` is that of an interval.
std::string stat_perf_lines(const StatResult& result, std::span<const StatPart> parts,
                            std::optional<Nanos> end, const StatRenderOptions& options);

}  // namespace pmuprof
