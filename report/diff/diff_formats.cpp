#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/diff/diff_query.hpp"
#include "report/diff/diff_tree.hpp"
#include "report/export/flame_svg.hpp"
#include "report/profile/render/figures.hpp"
#include "report/profile/render/report_fields.hpp"
#include "report/profile/render/row_keys.hpp"
#include "report/profile/render/text_heading.hpp"
#include "report/profile/render/text_tree.hpp"

namespace pmuprof {
namespace {

std::string what_noise_covers(const ProfileDiff& diff) {
  if (diff.has_several_runs()) {
    return "± is how much runs differ, and at least sampling noise, at 95% for all comparisons "
           "together. Weights are means of the runs";
  }
  return "± is sampling noise, at 95% for all comparisons together. How much the program varies "
         "from run to run is not in it: give --before and --after several recordings for that";
}

std::string diff_amount(const ProfileDiff& diff, double amount) {
  constexpr double kWholeEnough = 100;
  const Measure& weight = diff.first_run().weight;
  if (diff.by_share) return fmt::format("{:.2f}%", amount);
  if (diff.per_work && weight.is_duration() && amount < 1) return fmt::format("{:.3g} ns", amount);
  if (diff.per_work && !weight.is_duration() && weight.unit.empty() && amount < kWholeEnough)
    return fmt::format("{:.3g}", amount);
  return amount_text(weight, amount);
}

std::string diff_weight_heading(const ProfileDiff& diff) {
  const bool is_smeared = diff.any_run([](const Run& run) { return run.weight.is_smeared; });
  return diff.first_run().weight_title + (diff.by_share ? " by share" : "") +
         (diff.per_work ? " per unit of work" : "") + (is_smeared ? " (smeared)" : "");
}

double mean_total(const std::vector<Run>& runs) {
  double sum = 0;
  for (const Run& run : runs) sum += run.weight.total();
  return sum / static_cast<double>(runs.size());
}

std::uint64_t sum_over(const std::vector<Run>& runs, std::uint64_t Run::* field) {
  std::uint64_t sum = 0;
  for (const Run& run : runs) sum += run.*field;
  return sum;
}

std::string side_name(const std::vector<Run>& runs) {
  if (runs.size() == 1) return runs.front().path;
  return fmt::format("{} and {} more", runs.front().path, runs.size() - 1);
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
  if (!diff.by_share || diff.any_run(&Run::is_partial)) return change_sentence(diff, diff.total);
  return fmt::format("of {} and of {}, which are not compared",
                     amount_text(diff.first_run().weight, mean_total(diff.runs->sides[0])),
                     amount_text(diff.first_run().weight, mean_total(diff.runs->sides[1])));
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
  const auto percent = [](double part, double whole) { return whole > 0 ? 100 * part / whole : 0; };
  return row.change.is_significant() ||
         std::max(percent(row.change.before.weight, diff.wholes[0]),
                  percent(row.change.after.weight, diff.wholes[1])) >= percent_limit;
}

/// The name that a row's key had before, if it was renamed.
std::optional<std::string> former_name(const ProfileDiff& diff, const DiffRow& row,
                                       std::size_t column) {
  const auto& renaming = diff.renamings[column];
  if (!renaming || row.keys[column] != renaming->back()) return std::nullopt;
  return renaming->front();
}

std::vector<std::pair<std::string_view, std::string>> heading_facts(const ProfileDiff& diff) {
  const auto side_text = [](const std::vector<Run>& runs) {
    const std::string& command = runs.front().command;
    return side_name(runs) + ", " + count_of(sum_over(runs, &Run::samples), "sample") +
           (command.empty() ? "" : " of " + command);
  };
  const auto changed = std::ranges::count_if(
      diff.rows, [](const DiffRow& row) { return row.change.is_significant(); });
  return {
      {"Before", side_text(diff.runs->sides[0])},
      {"After", side_text(diff.runs->sides[1])},
      {"Total", diff_weight_heading(diff) + " " + total_sentence(diff)},
      {"Changed", fmt::format("{} of {}{}; ~ marks a difference within the noise", changed,
                              count_of(diff.rows.size(), row_noun(diff)),
                              diff.runs->options.children ? ", each with all that it calls" : "")},
      {"Noise", what_noise_covers(diff)}};
}

std::string diff_heading(const ProfileDiff& diff, const TextStyle& style) {
  std::string text;
  for (const auto& [label, fact] : heading_facts(diff)) text += heading_line(label, fact, style);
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
  for (std::size_t i = 0; i < row.keys.size(); ++i) {
    const std::optional<std::string> former = former_name(diff, row, i);
    cells.push_back(
        {(former ? *former + " → " : "") + row.keys[i].value_or(std::string(kUnknownLabel))});
  }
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
    if (const std::optional<std::string> former = former_name(diff, row, i))
      json.set(fmt::format("before_{}", sort_key_name(diff.other_keys[i])), *former);
  }
  if (!diff.by_symbol) return set_change_fields(json, row.change);
  const MatchedFunction& function = diff.function_of(row);
  const auto& [before, after] = function.dsos;
  json.set("symbol", or_null(function.symbol)).set("dso", or_null(after.empty() ? before : after));
  if (function.label != function.symbol) json.set("label", function.label);
  if (!before.empty() && !after.empty() && before != after) json.set("before_dso", before);
  return set_change_fields(json, row.change);
}

Json diff_side_json(const std::vector<Run>& runs) {
  Json files = Json::array();
  for (const Run& run : runs) {
    files.push(Json::object()
                   .set("file", run.path)
                   .set("samples", run.samples)
                   .set("weight_total", weight_json(run.weight.total()))
                   .set("work", run.work));
  }
  const Run& first = runs.front();
  const auto is_smeared = [](const Run& run) { return run.weight.is_smeared; };
  return Json::object({{"file", first.path},
                       {"samples", sum_over(runs, &Run::samples)},
                       {"lost", sum_over(runs, &Run::lost)},
                       {"complete", std::ranges::all_of(runs, &Run::complete)},
                       {"weight", first.weight.name},
                       {"attribution", attribution_name(first.weight.attribution)},
                       {"smeared", std::ranges::any_of(runs, is_smeared)},
                       {"weight_total", weight_json(mean_total(runs))}})
      .set("runs", std::move(files));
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

constexpr double kDefaultDiffLimit = 0.5;

Table empty_diff_table(const ProfileDiff& diff) {
  constexpr auto kRight = Table::Align::kRight;
  std::vector<Table::Column> columns{{.title = "change", .align = kRight},
                                     {.title = diff.first_run().weight_title, .align = kRight},
                                     {.title = "±", .align = kRight},
                                     {.title = "before", .align = kRight},
                                     {.title = "after", .align = kRight}};
  for (const SortKey key : diff.other_keys)
    columns.push_back({.title = std::string(sort_key_name(key)), .least_width = 10});
  if (diff.by_symbol) {
    columns.push_back({.title = "dso", .least_width = 10, .drop_rank = 1});
    columns.push_back({.title = "symbol", .least_width = 24});
  }
  return Table(std::move(columns));
}

std::string render_diff_text(const ProfileDiff& diff, const RenderOptions& options) {
  Table table = empty_diff_table(diff);
  const double limit = options.percent_limit.value_or(kDefaultDiffLimit);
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

/// GitHub takes comments of up to 65,536 characters, and escapes can make a text 8 times longer.
std::string render_diff_markdown(const ProfileDiff& diff, const std::optional<DiffVerdict>& verdict,
                                 const RenderOptions& options) {
  constexpr std::size_t kMostRows = 30;
  constexpr std::size_t kMostNotes = 5;
  constexpr std::size_t kWidestCell = 100;
  constexpr std::size_t kWidestLine = 300;
  constexpr std::size_t kMostTableBytes = 24'000;
  const auto brief = [](std::string_view line) {
    return markdown_text(elide_middle(escape_controls(line), kWidestLine));
  };
  std::string text = verdict ? "**" + brief(verdict->sentence) + "**\n\n" : "";
  if (!options.quiet) {
    for (const auto& [label, fact] : heading_facts(diff))
      text += fmt::format("- {}: {}\n", label, brief(fact));
    for (std::size_t i = 0; i < std::min(diff.warnings.size(), kMostNotes); ++i)
      text += "- Note: " + brief(diff.warnings[i].message) + '\n';
    if (diff.warnings.size() > kMostNotes)
      text += "- and " + count_of(diff.warnings.size() - kMostNotes, "more note") + '\n';
    text += '\n';
  }
  Table table = empty_diff_table(diff);
  std::size_t shown = 0;
  std::size_t hidden_changes = 0;
  std::size_t bytes = 0;
  for (const DiffRow& row : diff.rows) {
    if (!shows_change(diff, row, options.percent_limit.value_or(kDefaultDiffLimit))) continue;
    if (shown == kMostRows || bytes > kMostTableBytes) {
      hidden_changes += row.change.is_significant() ? 1U : 0U;
      continue;
    }
    std::vector<Table::Cell> cells = diff_cells(diff, row);
    for (Table::Cell& cell : cells) {
      if (cell.text.size() > kWidestCell) cell.text = with_templates_elided(cell.text);
      cell.text = elide_middle(escape_controls(cell.text), kWidestCell);
      bytes += markdown_text(cell.text).size();
    }
    table.add_row(std::move(cells));
    ++shown;
  }
  if (shown > 0) text += table.render_markdown();
  if (shown == diff.rows.size()) return text;
  return text + fmt::format("\nNot shown: {}, of which {} changed.\n",
                            count_of(diff.rows.size() - shown, row_noun(diff)), hidden_changes);
}

std::string render_diff_json(const ProfileDiff& diff, const std::optional<DiffVerdict>& verdict,
                             const RenderOptions& options) {
  Json rows = Json::array();
  for (const DiffRow& row : diff.rows) {
    if (shows_change(diff, row, options.percent_limit.value_or(0))) {
      rows.push(diff_row_json(diff, row));
    }
  }
  Json total = Json::object();
  const char* const unshared = diff.per_work ? "work" : "amount";
  return Json::object()
      .set("schema", 1)
      .set("before", diff_side_json(diff.runs->sides[0]))
      .set("after", diff_side_json(diff.runs->sides[1]))
      .set("by", diff.by_share ? "share" : unshared)
      .set("children", diff.runs->options.children)
      .set("inline", diff.runs->options.inlined)
      .set("compared", diff.rows.size())
      .set("includes_run_to_run_variation", diff.has_several_runs())
      .set("gate", verdict ? verdict->gate.json().set("message", verdict->sentence) : Json())
      .set("total", set_change_fields(total, diff.total))
      .set("rows", std::move(rows))
      .set("warnings", warnings_json(diff.warnings))
      .dump();
}

std::string render_diff_svg(const ProfileDiff& diff, const std::optional<DiffVerdict>& verdict) {
  FlameGraph graph{
      .title = fmt::format("{}: {} → {}", diff_weight_heading(diff), side_name(diff.runs->sides[0]),
                           side_name(diff.runs->sides[1])),
      .notes = {total_sentence(diff),
                "Red grew, blue shrank, and grey is within the noise. Each stack is as wide as "
                "the larger of its two weights.",
                what_noise_covers(diff) + '.'}};
  if (verdict) graph.notes.insert(graph.notes.begin(), verdict->sentence);
  for (const Warning& warning : diff.warnings) graph.notes.push_back(warning.message);
  for (const DiffNode& node : diff_stacks(diff, kInvisibleShare)) {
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

}  // namespace

std::string render_diff(const ProfileDiff& diff, const std::optional<DiffVerdict>& verdict,
                        DiffFormat format, const RenderOptions& options) {
  if (format == DiffFormat::kJson) return render_diff_json(diff, verdict, options);
  if (format == DiffFormat::kSvg) return render_diff_svg(diff, verdict);
  if (format == DiffFormat::kMarkdown) return render_diff_markdown(diff, verdict, options);
  return render_diff_text(diff, options);
}

}  // namespace pmuprof
