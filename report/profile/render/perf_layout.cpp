#include "report/profile/render/perf_layout.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "report/profile/render/row_keys.hpp"

namespace pmuprof {
namespace {

constexpr std::array<std::string_view, 4> kFigureFields{"overhead_children", "overhead", "sample",
                                                        "period"};

struct PerfColumn {
  std::string title;
  std::size_t width = 0;
  bool is_figure = false;
  std::vector<std::string> cells;
};

std::string perf_key_title(SortKey key) {
  constexpr std::array<std::string_view, 7> kTitles{"Command",       "Pid",    "Pid:Command", "CPU",
                                                    "Shared Object", "Symbol", "Source:Line"};
  if (key == SortKey::kParent) return "Parent symbol";
  return std::string(raw(key) < kTitles.size() ? kTitles.at(raw(key)) : sort_key_name(key));
}

PerfColumn key_column_as_perf(const View& view, SortKey key, std::span<const Row* const> rows) {
  PerfColumn column{.title = perf_key_title(key)};
  for (const Row* const row : rows) {
    const Frame& frame = (*view.profile)[row->frame];
    if (const ProfileThread& thread = (*view.profile)[row->thread]; key == SortKey::kTid) {
      column.cells.push_back(
          fmt::format("{}:{}", raw(thread.tid), escape_controls((*view.profile)[thread.comm])));
      continue;
    }
    column.cells.push_back(escape_controls(
        key == SortKey::kSymbol ? (frame.in_kernel ? "[k] " : "[.] ") + frame.label
                                : key_text(*view.profile, *row, key).value_or("[unknown]")));
  }
  return column;
}

PerfColumn figure_column_as_perf(const View& view, std::string_view field,
                                 std::span<const Row* const> rows) {
  const auto which =
      static_cast<std::size_t>(std::ranges::find(kFigureFields, field) - kFigureFields.begin());
  const std::array<const char*, 4> titles{"Children", view.has_children ? "Self" : "Overhead",
                                          "Samples", "Period"};
  PerfColumn column{titles.at(which), which < 2 ? 8U : 12U, true};
  for (const Row* const row : rows) {
    const double weight = which == 0 ? std::max(row->children, row->self.weight) : row->self.weight;
    column.cells.push_back(
        which < 2
            ? fmt::format("{:.2f}%", view.weight.percent(weight))
            : fmt::format("{:.0f}", which == 2 ? static_cast<double>(row->self.samples) : weight));
  }
  return column;
}

std::vector<PerfColumn> perf_columns(const View& view, const PerfLayout& layout,
                                     std::span<const Row* const> rows) {
  std::vector<std::string> fields = layout.fields;
  if (fields.empty()) {
    if (view.has_children) fields.emplace_back("overhead_children");
    fields.emplace_back("overhead");
    if (layout.shows_samples) fields.emplace_back("sample");
    if (layout.shows_period) fields.emplace_back("period");
  }
  std::vector<PerfColumn> columns;
  std::vector<SortKey> unshown = view.keys;
  for (const std::string& field : fields) {
    if (is_figure_field(field)) {
      columns.push_back(figure_column_as_perf(view, field, rows));
      continue;
    }
    const SortKey key = parse_sort_keys(field == "pid" ? "tid" : field).front();
    std::erase(unshown, key);
    columns.push_back(key_column_as_perf(view, key, rows));
  }
  for (const SortKey key : unshown) columns.push_back(key_column_as_perf(view, key, rows));
  for (PerfColumn& column : columns) {
    column.width = std::max(column.width, column.title.size());
    for (const std::string& cell : column.cells) column.width = std::max(column.width, cell.size());
  }
  return columns;
}

template <typename TextOf>
std::string perf_line(std::string_view lead, std::span<const PerfColumn> columns,
                      const std::string& separator, TextOf text_of) {
  std::vector<std::string> cells;
  for (const PerfColumn& column : columns) {
    std::string text = text_of(column);
    // The layout has no way to escape its separator.
    for (std::size_t at = 0; !separator.empty() && !column.is_figure &&
                             (at = text.find(separator, at)) != std::string::npos;
         ++at)
      text.replace(at, separator.size(), ".");
    const std::size_t width = separator.empty() ? column.width : 0;
    cells.push_back(column.is_figure ? fmt::format("{:>{}}", text, width)
                                     : fmt::format("{:<{}}", text, width));
  }
  return std::string(lead) + join(cells, separator.empty() ? "  " : separator) + '\n';
}

std::string folded_chains(const View& view, const Row& row, bool from_callers,
                          const PerfLayout& layout) {
  const Profile& profile = *view.profile;
  std::map<std::string, EventTally> chains;
  std::vector<FrameId> frames;
  const auto add = [&](CellId cell) {
    if (from_callers) std::ranges::reverse(frames);
    std::string chain;
    for (const FrameId frame : frames) {
      std::string name = escape_controls(profile[frame].label);
      std::ranges::replace(name, ';', ':');
      chain += (chain.empty() ? "" : ";") + name;
    }
    chains[chain] += view.weight.of(profile.tallies[raw(cell)]);
  };
  for (const CellId cell : row.cells) {
    profile.frames_of(profile[cell].stack, frames);
    add(cell);
  }
  for (const auto& [cell, call] : row.calls) {
    profile.frames_of(call, frames);
    if (from_callers) {
      // From the row's function down to the leaf.
      const std::size_t above = frames.size() - 1 - profile[profile[call].site].inlined.size();
      profile.frames_of(profile[cell].stack, frames);
      frames.resize(frames.size() - above);
    }
    add(cell);
  }
  std::vector<std::pair<std::string, EventTally>> sorted(chains.begin(), chains.end());
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const auto& chain) { return chain.second.weight; });
  sorted.resize(std::min<std::size_t>(sorted.size(), layout.most_chains.value_or(SIZE_MAX)));
  std::string text;
  for (const auto& [chain, tally] : sorted) {
    const double percent = view.weight.percent(tally.weight);
    if (tally.weight <= 0 || percent < layout.least_chain_percent) break;
    const std::array values{fmt::format("{:.2f}%", percent), fmt::format("{:.0f}", tally.weight),
                            std::to_string(tally.samples)};
    text += fmt::format("{} {}\n", values.at(raw(layout.chain_value)), chain);
  }
  return text;
}

}  // namespace

bool is_figure_field(std::string_view field) { return contains(kFigureFields, field); }

std::string render_perf_layout(const View& view, const RenderOptions& options,
                               const PerfLayout& layout) {
  std::vector<const Row*> rows;
  for (const Row& row : view.rows) {
    if (!row.unattributed && std::max(row.self.weight, row.children) > 0 &&
        reaches_limit(view, row, options.percent_limit.value_or(0)))
      rows.push_back(&row);
  }
  if (view.has_children && (layout.fields.empty() || contains(layout.fields, "overhead_children")))
    std::ranges::stable_sort(rows, std::greater(), &Row::children);
  const std::vector<PerfColumn> columns = perf_columns(view, layout, rows);
  std::string text;
  if (!options.quiet) {
    text = fmt::format(
        "#\n# Total Lost Samples: {}\n#\n# Samples: {} of event '{}'\n# Event count (approx.): "
        "{:.0f}\n#\n",
        view.profile->lost, view.weight.attributed.samples, escape_controls(view.weight.name),
        view.weight.total());
    text += perf_line("# ", columns, layout.separator,
                      [](const PerfColumn& column) { return column.title; });
    if (layout.separator.empty())
      text += perf_line("# ", columns, "",
                        [](const PerfColumn& column) { return std::string(column.width, '.'); }) +
              "#\n";
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    text += perf_line(layout.separator.empty() ? "  " : " ", columns, layout.separator,
                      [i](const PerfColumn& column) { return column.cells[i]; });
    if (layout.has_folded_chains && view.profile->has_stacks)
      text +=
          folded_chains(view, *rows[i], options.call_graph == GraphLayout::kFromCallers, layout);
  }
  return text + '\n';
}

}  // namespace pmuprof
