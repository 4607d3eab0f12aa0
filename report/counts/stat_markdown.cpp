// Counts and comparisons for a comment on a pull request.
#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/counts/stat_figures.hpp"
#include "report/counts/stat_parts.hpp"

namespace pmuprof {
namespace {

std::string markdown_notes(const StatResult& result, const Warnings& warnings) {
  const std::string notes = stat_notes(result, warnings, {});
  std::string text;
  for (std::size_t at = 0; at < notes.size();) {
    const std::size_t end = std::min(notes.find('\n', at), notes.size());
    const std::string_view line = std::string_view(notes).substr(at, end - at);
    text += (line.starts_with(' ') ? "  " : "- ") + markdown_text(trim(line)) + '\n';
    at = end + 1;
  }
  return text.empty() ? text : '\n' + text;
}

std::string markdown_counts(const StatResult& result, std::span<const StatPart> parts,
                            bool grouped) {
  constexpr Table::Align kRight = Table::Align::kRight;
  const bool labelled = !parts.front().label().empty();
  std::vector<Table::Column> columns{{.title = "event"},
                                     {.title = "count", .align = kRight},
                                     {.title = "interval", .align = kRight},
                                     {.title = "metric"}};
  if (labelled) columns.insert(columns.begin(), {.title = "where"});
  Table table(std::move(columns));
  for (const StatPart& part : parts) {
    for (std::size_t i = 0; i < result.events.size(); ++i) {
      const StatEvent& event = result.events[i];
      const Count& count = part.counts[i];
      if (labelled && count.status == CountStatus::kNotSupported) continue;
      std::string amount = with_grouping(count_text(event, count), grouped);
      if (count.value && !event.unit.empty()) amount += ' ' + shown_unit(event);
      std::string margin = with_grouping(margin_text(count), grouped);
      if (count.status == CountStatus::kScaled) margin += ", ran " + running_share_text(count);
      std::vector<Table::Cell> cells{
          {event.name}, {amount}, {margin}, metric_cell(event, count, part.metric_beside(i))};
      if (labelled) cells.insert(cells.begin(), {.text = part.label()});
      table.add_row(std::move(cells));
    }
  }
  return table.render_markdown() + '\n';
}

}  // namespace

std::string stat_markdown(const StatResult& result, const StatRenderOptions& options) {
  std::string text = "**Counts for " + markdown_text(result.subject) + "**";
  if (result.runs > 1) text += ", the mean of " + count_of(result.runs, "run");
  text += "\n\n";
  if (const std::vector<StatPart> parts = breakdown_parts(result); !parts.empty())
    text += markdown_counts(result, parts, options.group_digits);
  const StatPart whole = whole_part(result);
  if (!result.events.empty()) text += markdown_counts(result, {&whole, 1}, options.group_digits);
  text += markdown_text(elapsed_summary(result)) + '\n';
  if (const std::string legend = stat_legend(result); !legend.empty())
    text += '\n' + markdown_text(legend) + '\n';
  return text + markdown_notes(result, result.warnings);
}

std::string comparison_markdown(const StatResult& a, const StatResult& b,
                                const StatRenderOptions& options, const Judgement& judgement) {
  const std::vector<Change> changes = judged_changes(a, b, judgement);
  return fmt::format(
      "**{}**\n\n- A: {}\n- B: {}\n\n{}\n{}\n{}",
      markdown_text(judgement.gate ? judgement.sentence : comparison_conclusion(changes)),
      markdown_text(first_side_name(a, judgement)), markdown_text(b.subject),
      changes_table(changes, options).render_markdown(),
      markdown_text(comparison_legend(a, b, judgement)), markdown_notes(b, warnings_of_both(a, b)));
}

}  // namespace pmuprof
