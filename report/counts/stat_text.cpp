#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/counts/stat_figures.hpp"
#include "report/counts/stat_parts.hpp"
#include "report/metrics/statistics.hpp"
#include "report/profile/render/figures.hpp"

namespace pmuprof {
namespace {

constexpr std::size_t kCountEventColumn = 5;
/// Intervals are drawn one at a time, and must still line up.
constexpr std::size_t kLeastCountWidth = 15;

}  // namespace

Table::Cell metric_cell(const StatEvent& event, const Count& count, const DerivedMetric* metric) {
  if (metric != nullptr) {
    std::string text = (metric->estimated ? "~" : "") + ratio_text(metric->value);
    if (!metric->unit.empty()) text.append(metric->unit == "%" ? "" : " ").append(metric->unit);
    if (!metric->label.empty()) text.append(" ").append(metric->label);
    return {text, Tone::kAccent};
  }
  const double rate = rate_of(event, count).value_or(0);
  if (rate <= 0) return {};
  const ShortRate shortened = short_rate(rate);
  return {fmt::format("{}{} {}/s", count.status == CountStatus::kScaled ? "~" : "",
                      ratio_text(shortened.value), shortened.prefix),
          Tone::kFaint};
}

namespace {

std::vector<Table::Cell> count_cells(const StatResult& result, const StatEvent& event,
                                     const Count& count, bool grouped) {
  const bool scaled = count.status == CountStatus::kScaled;
  Tone tone = scaled ? Tone::kWarm : Tone::kStrong;
  if (!count.value) tone = Tone::kFaint;
  const bool shows_pass = event.pass && result.agreement && result.agreement->passes > 1;
  return {
      {fmt::format("{:>{}}", with_grouping(count_text(event, count), grouped), kLeastCountWidth),
       tone},
      {count.value ? shown_unit(event) : ""},
      {event.cgroup.empty() ? event.name : event.name + " in " + event.cgroup},
      {with_grouping(margin_text(count), grouped), scaled ? Tone::kWarm : Tone::kPlain},
      {scaled ? "ran " + running_share_text(count) : "", Tone::kWarm},
      {shows_pass ? fmt::format("pass {}", *event.pass) : "", Tone::kFaint}};
}

Table count_table(const StatResult& result, std::span<const StatPart> parts,
                  const std::string& time, bool grouped, bool metrics_beside) {
  constexpr Table::Align kRight = Table::Align::kRight;
  Table table({{},
               {.least_width = 12},
               {.align = kRight},
               {.align = kRight},
               {},
               {.least_width = 24},
               {.align = kRight},
               {},
               {},
               {.drop_rank = 1}});
  for (const StatPart& part : parts) {
    for (std::size_t i = 0; i < result.events.size(); ++i) {
      const StatEvent& event = result.events[i];
      // That holds for every part alike, so the totals say it.
      const bool is_total = time.empty() && part.label().empty();
      if (!is_total && part.counts[i].status == CountStatus::kNotSupported) continue;
      std::vector<Table::Cell> cells = count_cells(result, event, part.counts[i], grouped);
      const std::string cpus =
          part.is_aggregate() ? std::to_string(part.aggregate.counters[i]) : "";
      cells.insert(cells.begin(), {{time, Tone::kFaint}, {part.label()}, {cpus}});
      const DerivedMetric* metric = part.metric_beside(i);
      if (metrics_beside) cells.push_back(metric_cell(event, part.counts[i], metric));
      table.add_row(std::move(cells));
      if (!metrics_beside && metric != nullptr)
        table.add_detail(kCountEventColumn, metric_cell(event, part.counts[i], metric));
    }
  }
  return table;
}

/// Metrics go under their events if there is no room beside them.
std::string counts_text(const StatResult& result, std::span<const StatPart> parts,
                        const std::string& time, const StatRenderOptions& options) {
  const TextStyle& style = options.style;
  const Table wide = count_table(result, parts, time, options.group_digits, true);
  if (wide.left_out(style).empty()) return wide.render(style);
  return count_table(result, parts, time, options.group_digits, false).render(style);
}

bool is_idle_thread(const StatPart& part) {
  return part.tid != kNoTid && std::ranges::all_of(part.counts, [](const Count& count) {
           return count.enabled == 0 && count.raw == 0;
         });
}

std::string breakdown_text(const StatResult& result, std::vector<StatPart> parts,
                           const std::string& time, const StatRenderOptions& options) {
  const std::size_t idle = std::erase_if(parts, is_idle_thread);
  std::string text = counts_text(result, parts, time, options);
  if (idle > 0) {
    const std::string lead = time.empty() ? "" : time + "  ";
    text +=
        options.style.paint(Tone::kFaint, lead + count_of(idle, "thread") + " did not run") + '\n';
  }
  return text;
}

std::string stat_heading(const StatResult& result, const TextStyle& style) {
  constexpr std::size_t kMostColumns = 200;
  std::string text = (result.cache_model.empty() ? "Counts for " : "Simulated counts for ") +
                     elide_middle(escape_controls(result.subject), kMostColumns);
  if (result.runs > 1) text += ", the mean of " + count_of(result.runs, "run");
  return stat_paragraph(text, Tone::kStrong, style);
}

}  // namespace

std::string elapsed_summary(const StatResult& result) {
  const auto duration = [](Nanos time) { return human_duration(static_cast<double>(time)); };
  std::string text = duration(result.elapsed) + " elapsed";
  if (result.run_elapsed.size() > 1) {
    const std::vector<double> runs(result.run_elapsed.begin(), result.run_elapsed.end());
    const double t = student_t_quantile(0.975, static_cast<double>(runs.size() - 1));
    const auto [least, most] = std::ranges::minmax(result.run_elapsed);
    text += fmt::format(" (±{}; runs took {} to {})", human_duration(t * standard_error_of(runs)),
                        duration(least), duration(most));
  }
  if (result.user_time) text += ", " + duration(*result.user_time) + " user";
  if (result.system_time) text += ", " + duration(*result.system_time) + " system";
  if (!result.run_peak_rss.empty()) {
    text += fmt::format(", {}{} peak RSS", result.peak_rss_is_bound ? "at most " : "",
                        human_bytes(static_cast<std::uint64_t>(mean_of(result.run_peak_rss))));
  }
  return text;
}

namespace {

std::string passes_summary(const PassAgreement& agreement) {
  if (agreement.passes < 2) return "One pass was enough.";
  if (agreement.counter.empty())
    return fmt::format("{} passes, with no counter in common to compare.", agreement.passes);
  if (agreement.spread == 0)
    return fmt::format("{} passes, with the same {} in each.", agreement.passes, agreement.counter);
  return fmt::format("{} passes, which differed by {} in {}.", agreement.passes,
                     percent_text(100 * agreement.spread), agreement.counter);
}

}  // namespace

std::string stat_legend(const StatResult& result) {
  const bool any_scaled = std::ranges::any_of(result.events, [](const StatEvent& event) {
    return event.total.status == CountStatus::kScaled;
  });
  if (any_scaled)
    return "~ is an estimate from the share of the time that it ran; ± is a 95% interval.";
  return result.runs > 1 ? "± is the 95% interval of the mean." : "";
}

std::string stat_interval_text(const StatResult& result, std::span<const StatPart> parts, Nanos end,
                               const StatRenderOptions& options) {
  const std::string time = fmt::format("{:8.3f} s", static_cast<double>(end) / kSecond);
  const std::string text = breakdown_text(result, {parts.begin(), parts.end()}, time, options);
  return std::ranges::count(text, '\n') > 1 ? '\n' + text : text;
}

std::string stat_text(const StatResult& result, const StatRenderOptions& options) {
  const TextStyle& style = options.style;
  std::string text = '\n' + stat_heading(result, style) + '\n';
  if (std::vector<StatPart> parts = breakdown_parts(result); !parts.empty()) {
    text += breakdown_text(result, std::move(parts), "", options);
    text += '\n' + stat_paragraph("In all", Tone::kStrong, style);
  }
  const StatPart whole = whole_part(result);
  if (!result.events.empty()) text += counts_text(result, {&whole, 1}, "", options) + '\n';
  text += stat_paragraph(elapsed_summary(result), Tone::kPlain, style);
  if (result.agreement)
    text += stat_paragraph(passes_summary(*result.agreement), Tone::kPlain, style);
  if (const std::string legend = stat_legend(result); !legend.empty())
    text += stat_paragraph(legend, Tone::kFaint, style);
  return text + stat_notes(result, result.warnings, style);
}

}  // namespace pmuprof
