#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/diff/diff_query.hpp"
#include "report/export/flame_svg.hpp"
#include "report/profile/render/figures.hpp"
#include "report/profile/render/report_fields.hpp"
#include "report/profile/render/row_keys.hpp"
#include "report/profile/render/text_heading.hpp"
#include "report/profile/render/text_tree.hpp"

namespace pmuprof {
namespace {

constexpr std::string_view kWhatNoiseCovers =
    "± is sampling noise, at 95% for all comparisons together. How much the program varies from "
    "run to run is not in it: diff two runs of one build to see that";

std::string diff_amount(const ProfileDiff& diff, double amount) {
  return diff.by_share ? fmt::format("{:.2f}%", amount) : amount_text(diff.views[0].weight, amount);
}

std::string diff_weight_title(const ProfileDiff& diff) {
  return measure_title(diff.views[0], diff.views[0].weight);
}

std::string diff_weight_heading(const ProfileDiff& diff) {
  const bool is_smeared = diff.views[0].weight.is_smeared || diff.views[1].weight.is_smeared;
  return diff_weight_title(diff) + (diff.by_share ? " by share" : "") +
         (is_smeared ? " (smeared)" : "");
}

std::string signed_delta_text(const ProfileDiff& diff, const WeightChange& change) {
  return (change.delta() < 0 ? "-" : "+") + diff_amount(diff, std::abs(change.delta()));
}

/// "+98%", "new", "gone", or "~" for what the noise could explain.
std::string verdict_text(const WeightChange& change) {
  if (!change.is_significant()) return "~";
  const std::optional<double> percent = change.percent();
  if (!percent) return "new";
  if (change.after.weight <= 0) return "gone";
  return fmt::format("{:+.{}f}%", *percent, std::abs(*percent) < 10 ? 1 : 0);
}

std::string change_sentence(const ProfileDiff& diff, const WeightChange& change) {
  return fmt::format("{} → {}, {} ± {}: {}", diff_amount(diff, change.before.weight),
                     diff_amount(diff, change.after.weight), signed_delta_text(diff, change),
                     diff_amount(diff, change.error),
                     change.is_significant() ? verdict_text(change) : "within the noise");
}

/// The shares of everything cannot change.
std::string total_sentence(const ProfileDiff& diff) {
  if (!diff.by_share || diff.views[0].selection.is_partial() ||
      diff.views[1].selection.is_partial())
    return change_sentence(diff, diff.total);
  return fmt::format("of {} and of {}, which are not compared",
                     amount_text(diff.views[0].weight, diff.totals[0]),
                     amount_text(diff.views[1].weight, diff.totals[1]));
}

std::string dsos_text(const MatchedFunction& function) {
  const auto& [before, after] = function.dsos;
  if (before.empty() || before == after) return after;
  return after.empty() ? before : before + " → " + after;
}

std::string_view row_noun(const ProfileDiff& diff) {
  return diff.other_keys.empty() ? "function" : "row";
}

bool shows_change(const ProfileDiff& diff, const DiffRow& row, double percent_limit) {
  return row.change.is_significant() ||
         std::max(diff.views[0].weight.percent(row.change.before.weight),
                  diff.views[1].weight.percent(row.change.after.weight)) >= percent_limit;
}

std::string diff_heading(const ProfileDiff& diff, const TextStyle& style) {
  const auto side_line = [&](std::string_view label, const Profile& profile) {
    const std::string command = command_summary(profile.info, style);
    return heading_line(label,
                        profile.path + ", " + count_of(profile.samples, "sample") +
                            (command.empty() ? "" : " of " + command),
                        style);
  };
  const auto changed = std::ranges::count_if(
      diff.rows, [](const DiffRow& row) { return row.change.is_significant(); });
  std::string text =
      side_line("Before", *diff.views[0].profile) + side_line("After", *diff.views[1].profile) +
      heading_line("Total", diff_weight_heading(diff) + " " + total_sentence(diff), style) +
      heading_line("Changed",
                   fmt::format("{} of {}; ~ marks a difference within the noise", changed,
                               count_of(diff.rows.size(), row_noun(diff))),
                   style) +
      heading_line("Noise", kWhatNoiseCovers, style);
  for (const Warning& warning : diff.warnings) {
    text += heading_line("Note", warning.message, style, Tone::kWarm);
  }
  return text + '\n';
}

std::vector<Table::Cell> diff_cells(const ProfileDiff& diff, const DiffRow& row) {
  const WeightChange& change = row.change;
  const auto amount = [&](double weight) { return weight > 0 ? diff_amount(diff, weight) : "-"; };
  Tone tone = change.delta() > 0 ? Tone::kHot : Tone::kGood;
  if (!change.is_significant()) tone = Tone::kFaint;
  std::vector<Table::Cell> cells{{verdict_text(change), tone},
                                 {signed_delta_text(diff, change), tone},
                                 {diff_amount(diff, change.error), Tone::kFaint},
                                 {amount(change.before.weight)},
                                 {amount(change.after.weight)}};
  for (const auto& key : row.keys) cells.push_back({key.value_or(std::string(kUnknownLabel))});
  if (!diff.by_symbol) return cells;
  const MatchedFunction& function = diff.function_of(row);
  cells.push_back({dsos_text(function), Tone::kFaint});
  cells.push_back(frame_cell(
      {.in_kernel = function.in_kernel, .symbol = function.symbol, .label = function.label}));
  return cells;
}

Json& set_change_fields(Json& json, const WeightChange& change) {
  return json.set("before", weight_json(change.before.weight))
      .set("after", weight_json(change.after.weight))
      .set("before_samples", change.before.samples)
      .set("after_samples", change.after.samples)
      .set("delta", change.delta())
      .set("error", change.error)
      .set("change_percent", change.percent())
      .set("significant", change.is_significant());
}

Json diff_row_json(const ProfileDiff& diff, const DiffRow& row) {
  const auto or_null = [](const std::string& name) { return name.empty() ? Json() : Json(name); };
  Json json = Json::object();
  for (std::size_t i = 0; i < row.keys.size(); ++i) {
    const std::optional<std::string>& key = row.keys[i];
    const bool is_number = key && is_numeric(diff.other_keys[i]);
    json.set(sort_key_name(diff.other_keys[i]), is_number ? Json(parse_unsigned(*key)) : Json(key));
  }
  if (!diff.by_symbol) return set_change_fields(json, row.change);
  const MatchedFunction& function = diff.function_of(row);
  const auto& [before, after] = function.dsos;
  json.set("symbol", or_null(function.symbol)).set("dso", or_null(after.empty() ? before : after));
  if (function.label != function.symbol) json.set("label", function.label);
  if (!before.empty() && !after.empty() && before != after) json.set("before_dso", before);
  return set_change_fields(json, row.change);
}

Json diff_side_json(const View& view, double total) {
  return Json::object({{"file", view.profile->path},
                       {"samples", view.profile->samples},
                       {"lost", view.profile->lost},
                       {"complete", view.profile->complete},
                       {"weight", view.weight.name},
                       {"attribution", attribution_name(view.weight.attribution)},
                       {"smeared", view.weight.is_smeared},
                       {"weight_total", weight_json(total)}});
}

/// Red for more and blue for less, deeper the more of the larger weight the change is.
FlameColour colour_of_change(const WeightChange& change) {
  if (!change.is_significant()) return {};
  const double share =
      std::abs(change.delta()) / std::max(change.before.weight, change.after.weight);
  const auto pale = static_cast<std::uint8_t>(205 - (105 * share));
  if (change.delta() > 0) return {0xff, pale, pale};
  return {pale, static_cast<std::uint8_t>(pale + 35), 0xff};
}

}  // namespace

std::string render_diff_text(const ProfileDiff& diff, const RenderOptions& options) {
  constexpr double kDefaultLimit = 0.5;
  constexpr auto kRight = Table::Align::kRight;
  std::vector<Table::Column> columns{{.title = "change", .align = kRight},
                                     {.title = diff_weight_title(diff), .align = kRight},
                                     {.title = "±", .align = kRight},
                                     {.title = "before", .align = kRight},
                                     {.title = "after", .align = kRight}};
  for (const SortKey key : diff.other_keys)
    columns.push_back({.title = std::string(sort_key_name(key)), .least_width = 10});
  if (diff.by_symbol) {
    columns.push_back({.title = "dso", .least_width = 10, .drop_rank = 1});
    columns.push_back({.title = "symbol", .least_width = 24});
  }
  Table table(std::move(columns));
  const double limit = options.percent_limit.value_or(kDefaultLimit);
  std::size_t hidden = 0;
  for (const DiffRow& row : diff.rows) {
    if (shows_change(diff, row, limit)) {
      table.add_row(diff_cells(diff, row));
    } else {
      ++hidden;
    }
  }
  std::string rows = hidden < diff.rows.size() ? table.render(options.style) : "";
  if (options.quiet) return rows;
  std::string text = diff_heading(diff, options.style) + rows;
  if (hidden > 0) {
    text +=
        options.style.paint(Tone::kFaint, fmt::format("and {} under {}%, within the noise",
                                                      count_of(hidden, row_noun(diff)), limit)) +
        '\n';
  }
  return text;
}

std::string render_diff_json(const ProfileDiff& diff, const RenderOptions& options) {
  Json rows = Json::array();
  for (const DiffRow& row : diff.rows) {
    if (shows_change(diff, row, options.percent_limit.value_or(0))) {
      rows.push(diff_row_json(diff, row));
    }
  }
  Json total = Json::object();
  return Json::object()
      .set("schema", 1)
      .set("before", diff_side_json(diff.views[0], diff.totals[0]))
      .set("after", diff_side_json(diff.views[1], diff.totals[1]))
      .set("by", diff.by_share ? "share" : "amount")
      .set("compared", diff.rows.size())
      .set("includes_run_to_run_variation", false)
      .set("total", set_change_fields(total, diff.total))
      .set("rows", std::move(rows))
      .set("warnings", warnings_json(diff.warnings))
      .dump();
}

std::string render_diff_svg(const ProfileDiff& diff) {
  FlameGraph graph{
      .title = fmt::format("{}: {} → {}", diff_weight_heading(diff), diff.views[0].profile->path,
                           diff.views[1].profile->path),
      .notes = {total_sentence(diff),
                "Red grew, blue shrank, and grey is within the noise. Each stack is as wide as "
                "the larger of its two weights.",
                std::string(kWhatNoiseCovers) + '.'}};
  for (const Warning& warning : diff.warnings) graph.notes.push_back(warning.message);
  for (const DiffNode& node : diff_stacks(diff)) {
    const std::string name =
        graph.boxes.empty() ? "all" : diff.match.functions[node.function].label;
    graph.boxes.push_back(
        {.parent = node.parent,
         .name = node.change.is_significant() ? name + ' ' + verdict_text(node.change) : name,
         .value = node.width,
         .colour = colour_of_change(node.change),
         .tooltip = name + ": " + change_sentence(diff, node.change)});
  }
  return render_flame_svg(graph);
}

}  // namespace pmuprof
