#include <cmath>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/counts/comparison.hpp"
#include "report/counts/stat_figures.hpp"
#include "report/counts/stat_parts.hpp"
#include "report/text/table.hpp"

namespace pmuprof {
namespace {

std::string compared_amount(const Change& change, std::optional<double> amount) {
  if (!amount) return "-";
  if (change.unit == "ns") return human_duration(*amount);
  if (change.unit == "bytes") return human_bytes(static_cast<std::uint64_t>(*amount));
  const std::string text = grouped_decimal(*amount, std::abs(*amount) < 100 ? 1 : 0);
  return change.unit.empty() ? text : text + " " + change.unit;
}

std::string signed_amount(const Change& change, double amount) {
  return (amount < 0 ? "-" : "+") + compared_amount(change, std::abs(amount));
}

std::string signed_percent(double percent) {
  return fmt::format("{:+.{}f}%", percent, std::abs(percent) < 100 ? 1 : 0);
}

/// In percent, unless A is too near 0 for that.
std::string change_size_text(const Change& change) {
  if (!change.a || !change.b) return {};
  const std::optional<double> percent = change.percent_change();
  if (percent && (change.percent || !change.difference)) return signed_percent(*percent);
  return signed_amount(change, *change.b - *change.a);
}

std::string change_bounds_text(const Change& change) {
  if (change.percent)
    return signed_percent(change.percent->low) + " to " + signed_percent(change.percent->high);
  if (!change.difference) return {};
  return signed_amount(change, change.difference->low) + " to " +
         signed_amount(change, change.difference->high);
}

Table::Cell verdict_cell(const Change& change) {
  const bool is_time = change.unit == "ns";
  const char* const less = change.unit == "bytes" ? "B has less" : "B has fewer";
  switch (change.verdict) {
    case Verdict::kHigher:
      return {is_time ? "B is slower" : "B has more", Tone::kHot};
    case Verdict::kLower:
      return {is_time ? "B is faster" : less, Tone::kGood};
    case Verdict::kNoDifference:
      return {"no difference"};
    case Verdict::kUnknown:
      break;
  }
  return {change.a && change.b ? "too few runs" : "no count", Tone::kFaint};
}

}  // namespace

Table changes_table(const std::vector<Change>& changes, const StatRenderOptions& options) {
  constexpr Table::Align kRight = Table::Align::kRight;
  Table table({{.least_width = 16},
               {.title = "A", .align = kRight, .drop_rank = 1},
               {.title = "B", .align = kRight, .drop_rank = 1},
               {.title = "change", .align = kRight},
               {.title = "interval", .align = kRight},
               {.title = "verdict"}});
  const auto figure = [&](std::string text) {
    return with_grouping(std::move(text), options.group_digits);
  };
  for (const Change& change : changes) {
    if (!change.a && !change.b) continue;  // The notes say why.
    const Table::Cell verdict = verdict_cell(change);
    table.add_row({{change.name},
                   {figure(compared_amount(change, change.a))},
                   {figure(compared_amount(change, change.b))},
                   {figure(change_size_text(change)), verdict.tone},
                   {figure(change_bounds_text(change)), Tone::kFaint},
                   verdict});
  }
  return table;
}

std::string comparison_conclusion(const std::vector<Change>& changes) {
  std::vector<std::string> differing;
  for (const Change& change : changes) {
    if (change.verdict == Verdict::kHigher || change.verdict == Verdict::kLower)
      differing.push_back(change.name);
  }
  const Change& elapsed = changes.front();
  if (elapsed.verdict == Verdict::kUnknown) return "It takes two runs of each to compare; use -r.";
  std::string text = differing.empty() ? "The runs show no difference between A and B."
                                       : "B differs from A in " + join(differing, ", ") + ".";
  if (elapsed.verdict == Verdict::kNoDifference && !is_precise_enough(changes))
    text += " The runs vary enough to hide 10% of the time; more of them (-r) would tell.";
  return text;
}

std::string first_side_name(const StatResult& a, const Judgement& judgement) {
  return a.subject + (judgement.pairing == Pairing::kPaired ? "" : " (the baseline)");
}

std::string comparison_legend(const StatResult& a, const StatResult& b,
                              const Judgement& judgement) {
  const std::string runs =
      judgement.pairing == Pairing::kPaired
          ? count_of(a.runs, "run") + " each, interleaved"
          : fmt::format(
                "{} and {}, made at different times, so a change in the machine's load "
                "counts as one in B",
                count_of(a.runs, "saved run"), count_of(b.runs, "new run"));
  return fmt::format(
      "Trimmed means of {}. The intervals hold together with {:.0f}% "
      "confidence{}; a change within {}% or one count is negligible.",
      runs, 100 * kComparisonConfidence, judgement.gate ? ", and the gate's by itself" : "",
      100 * kNegligibleChange);
}

std::string comparison_text(const StatResult& a, const StatResult& b,
                            const StatRenderOptions& options, const Judgement& judgement) {
  const TextStyle& style = options.style;
  const std::vector<Change> changes = judged_changes(a, b, judgement);
  return '\n' + stat_paragraph("A: " + first_side_name(a, judgement), Tone::kStrong, style) +
         stat_paragraph("B: " + b.subject, Tone::kStrong, style) + '\n' +
         changes_table(changes, options).render(style) + '\n' +
         stat_paragraph(comparison_conclusion(changes), Tone::kStrong, style) +
         stat_paragraph(comparison_legend(a, b, judgement), Tone::kFaint, style) +
         stat_notes(judgement.pairing == Pairing::kPaired ? a : b, warnings_of_both(a, b), style);
}

}  // namespace pmuprof
