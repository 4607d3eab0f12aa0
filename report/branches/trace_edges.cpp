// The hot edges of a trace.
#include <algorithm>
#include <span>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/branches/edges.hpp"
#include "report/branches/trace_parts.hpp"
#include "report/profile/render/figures.hpp"
#include "report/text/table.hpp"

namespace pmuprof {
namespace {

Table::Cell mispredicted_cell(const Edge& edge) {
  if (edge.mispredicted == 0) return {.text = "0", .tone = Tone::kFaint};
  const double percent =
      100 * static_cast<double>(edge.mispredicted) / static_cast<double>(edge.count);
  return {.text = fmt::format("{} ({})", with_commas(edge.mispredicted), percent_text(percent)),
          .tone = percent >= 10 ? Tone::kHot : Tone::kPlain};
}

std::string edge_table(const TraceWalk& walk, std::span<const Edge> edges, const TextStyle& style) {
  constexpr std::size_t kLeastNameWidth = 20;
  if (edges.empty()) return {};
  const bool has_targets = edges.front().to != nullptr;
  const bool has_kinds = walk.tally().of_unknown_type < walk.tally().branches;
  std::vector<Table::Column> columns{{.title = "Share", .align = Table::Align::kRight},
                                     {.title = "Count", .align = Table::Align::kRight}};
  if (walk.knows_mispredictions()) columns.push_back({"Mispredicted", Table::Align::kRight});
  if (has_kinds) columns.push_back({.title = "Kind", .drop_rank = 1});
  columns.push_back({.title = has_targets ? "From" : "Near", .least_width = kLeastNameWidth});
  if (has_targets) columns.push_back({.title = "To", .least_width = kLeastNameWidth});
  const bool has_lines =
      std::ranges::any_of(edges, [](const Edge& edge) { return !edge.from->source.line.empty(); });
  if (has_lines)
    columns.push_back({.title = "Source", .least_width = kLeastNameWidth, .drop_rank = 2});

  Table table(std::move(columns));
  for (const Edge& edge : edges) {
    const double share =
        static_cast<double>(edge.count) / static_cast<double>(walk.tally().branches);
    std::vector<Table::Cell> cells{{percent_text(100 * share)}, {with_commas(edge.count)}};
    if (walk.knows_mispredictions()) cells.push_back(mispredicted_cell(edge));
    if (has_kinds) cells.push_back({std::string(branch_type_name(edge.type)), Tone::kFaint});
    cells.push_back(name_cell(edge.from->full_label()));
    if (has_targets) cells.push_back(name_cell(edge.to->full_label()));
    if (has_lines) cells.push_back(name_cell(edge.from->source.text(), Tone::kFaint));
    table.add_row(std::move(cells));
  }
  return '\n' + table.render(style);
}

}  // namespace

Warnings write_edges_text(TraceWalk& walk, TraceOutput& out) {
  const std::vector<Edge> edges = merge_across_processes(count_edges(walk));
  Warnings warnings = all_trace_warnings(walk);
  out.write(trace_heading(walk, out.style()), trace_verdict(walk, warnings, out.style()),
            edge_table(walk, edges, out.style()));
  return warnings;
}

Warnings write_edges_json(TraceWalk& walk, TraceOutput& out) {
  begin_trace_json("edges", out);
  SiteFields fields;
  for (const Edge& edge : count_edges(walk)) {
    out.next_element();
    out.write('{', fields.from(*edge.from), ", ", fields.to(edge.to), R"(, "count": )",
              std::to_string(edge.count), kind_field(edge.type));
    if (walk.knows_mispredictions()) {
      out.write(R"(, "mispredicted": )", std::to_string(edge.mispredicted));
    }
    out.write('}');
  }
  Warnings warnings = all_trace_warnings(walk);
  end_trace_json(trace_facts_json(walk, warnings), out);
  return warnings;
}

std::string edges_summary(TraceWalk& walk, const TextStyle& style) {
  constexpr std::size_t kHottest = 5;
  const std::vector<Edge> edges = merge_across_processes(count_edges(walk));
  return trace_verdict(walk, walk.reading_warnings(), style) +
         edge_table(walk, std::span(edges).first(std::min(edges.size(), kHottest)), style);
}

}  // namespace pmuprof
