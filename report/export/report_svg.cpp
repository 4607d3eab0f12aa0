#include <fmt/core.h>

#include "report/export/flame_svg.hpp"
#include "report/profile/query/call_tree.hpp"
#include "report/profile/render/figures.hpp"
#include "report/profile/render/row_keys.hpp"
#include "report/profile/render/text_heading.hpp"
#include "report/web/report_html.hpp"

namespace pmuprof {
namespace {

FlameBox weighed_box(const View& view, std::uint32_t parent, const std::string& name,
                     double weight) {
  return {.parent = parent,
          .name = name,
          .value = weight,
          .tooltip = fmt::format("{}: {}, {}", name, percent_text(view.weight.percent(weight)),
                                 amount_text(view.weight, weight))};
}

void add_command_boxes(const View& view, const std::string& command, const CallTree& tree,
                       std::vector<FlameBox>& boxes) {
  constexpr FlameColour kKernelColour{0xa9, 0xc9, 0xf0};
  const auto first = static_cast<std::uint32_t>(boxes.size());
  boxes.push_back(weighed_box(view, 0, command, tree.nodes.front().total));
  for (std::size_t i = 1; i < tree.nodes.size(); ++i) {
    const CallTree::Node& node = tree.nodes[i];
    const Frame& frame = (*view.profile)[node.frame];
    FlameBox& box =
        boxes.emplace_back(weighed_box(view, first + node.parent, frame.label, node.total));
    box.colour = frame.in_kernel ? kKernelColour : flame_colour_of(frame.label);
    box.tooltip += ", ±" + points_text(view.weight.error(view.weight.of(tree.tallies[i])));
    if (frame.inlined) box.tooltip += " (inlined)";
  }
}

std::vector<FlameBox> boxes_of(const View& view) {
  std::vector<FlameBox> boxes(1);
  const auto parts = cells_by_comm(*view.profile, view.selection.cells());
  double selected = 0;
  for (const CellId cell : view.selection.cells())
    selected += view.weight.of(view.profile->tallies[raw(cell)]).weight;
  double whole = 0;
  for (std::size_t comm = 0; comm < parts.size(); ++comm) {
    if (parts[comm].empty()) continue;
    const CallTree tree = merge_stacks(*view.profile, parts[comm], view.weight,
                                       {.least_weight = selected * kInvisibleShare});
    add_command_boxes(view, view.profile->comms[comm], tree, boxes);
    whole += tree.nodes.front().total;
  }
  for (const Row& row : view.rows) {
    if (!row.unattributed) continue;
    boxes.push_back(weighed_box(view, 0, std::string(kUnattributedLabel), row.self.weight));
    whole += row.self.weight;
  }
  boxes.front() = weighed_box(view, 0, "all", whole);
  return boxes;
}

}  // namespace

std::string render_svg(const View& view) {
  FlameGraph graph{.title = command_summary(view.profile->info, {})};
  for (const auto& [label, text] : heading_facts(view)) {
    graph.notes.push_back(fmt::format("{}: {}", label, text));
  }
  for (const Warning& warning : view.warnings) graph.notes.push_back("Note: " + warning.message);
  if (!view.weight.terms.empty()) graph.boxes = boxes_of(view);
  return render_flame_svg(graph);
}

}  // namespace pmuprof
