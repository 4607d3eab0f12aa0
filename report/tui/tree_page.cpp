#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "report/profile/query/call_tree.hpp"
#include "report/profile/render/figures.hpp"
#include "report/profile/render/text_tree.hpp"
#include "report/tui/page.hpp"

namespace pmuprof {
namespace {

class TreePage final : public Page {
 public:
  explicit TreePage(std::optional<FrameId> function) : wanted_(function) {}

  void update(const PageQuery& query) override {
    query_ = query;
    const View& view = *query.view;
    tree_ = merge_stacks(*view.profile, cells_through(view), view.weight,
                         {.fold_recursion = true, .by_line = view.has_lines_in_stacks});
    paths_.assign(tree_.nodes.size(), 0);
    for (std::size_t i = 1; i < paths_.size(); ++i) {
      const CallTree::Node& node = tree_.nodes[i];
      paths_[i] = mix_hash(mix_hash(paths_[node.parent] + 1, raw(node.frame)), raw(node.line));
    }
    if (std::exchange(is_new_, false)) {
      reveal(first_node());
    } else {
      lay_out();
    }
  }

  [[nodiscard]] std::size_t size() const override { return rows_.size(); }

  [[nodiscard]] std::vector<std::string> lines(std::size_t first, std::size_t end) const override {
    const View& view = *query_.view;
    Table table({{.title = measure_title(view, view.weight), .align = Table::Align::kRight},
                 {.title = "self", .align = Table::Align::kRight},
                 {.title = "call tree, with callees included", .least_width = 20}});
    const auto shown = std::span(rows_).subspan(first, end - first);
    // A deep part of the tree moves left, to leave room for its names.
    const std::size_t margin = shown.empty() ? 0 : std::ranges::min(shown, {}, &Entry::depth).depth;
    for (const Entry& row : shown) {
      const CallTree::Node& node = tree_.nodes[row.node];
      const char* mark = is_open(row.node) ? "- " : "+ ";
      if (callees_of(row.node).empty()) mark = "  ";
      table.add_row(
          {share_cell(view.weight, node.total), share_cell(view.weight, node.self),
           node_cell(*view.profile, node, std::string(2 * (row.depth - margin), ' ') + mark)});
    }
    return lines_of(table, query_.style);
  }

  [[nodiscard]] std::string name(std::size_t row) const override {
    return (*query_.view->profile)[tree_.nodes[rows_[row].node].frame].label;
  }
  [[nodiscard]] std::optional<FrameId> function(std::size_t row) const override {
    return tree_.nodes[rows_[row].node].frame;
  }
  [[nodiscard]] std::string_view hints() const override {
    return "+ open or close  e open below  E open all  C close all  Esc back  ? help";
  }

  bool handle(Key key) override {
    if (rows_.empty()) return false;
    const std::uint32_t node = rows_[cursor].node;
    if (key == '+' || key == key::kEnter || key == key::kRight) {
      if (!open_.insert(paths_[node]).second && key != key::kRight) open_.erase(paths_[node]);
    } else if (key == key::kLeft && is_open(node)) {
      open_.erase(paths_[node]);
    } else if (key == key::kLeft && tree_.nodes[node].parent != 0) {
      reveal(tree_.nodes[node].parent);
      return true;
    } else if (key == 'e' || key == 'E') {
      open_below(key == 'e' ? node : 0);
    } else if (key == 'C') {
      open_.clear();
      cursor = 0;
      lay_out();
      return true;
    } else {
      return false;
    }
    reveal(node);
    return true;
  }

 private:
  struct Entry {
    std::uint32_t node = 0;
    std::size_t depth = 0;
  };

  [[nodiscard]] bool is_open(std::uint32_t node) const { return open_.contains(paths_[node]); }

  [[nodiscard]] std::span<const std::uint32_t> callees_of(std::uint32_t node) const {
    const std::vector<std::uint32_t>& all = tree_.nodes[node].children;
    return {all.begin(), std::ranges::partition_point(all, [&](std::uint32_t child) {
              return tree_.nodes[child].total > 0;
            })};
  }

  /// The heaviest of the wanted function, or else the end of the path that has most of the weight.
  [[nodiscard]] std::uint32_t first_node() const {
    std::uint32_t best = 0;
    for (std::uint32_t i = 1; i < tree_.nodes.size(); ++i) {
      const CallTree::Node& node = tree_.nodes[i];
      const bool fits =
          wanted_ ? node.frame == *wanted_ && node.total > (best == 0 ? 0 : tree_.nodes[best].total)
                  : node.total > tree_.nodes[0].total / 2;
      if (fits) best = i;
    }
    if (best != 0 && !wanted_ && !callees_of(best).empty()) return callees_of(best).front();
    return best;
  }

  /// As far as the text report's tree goes.
  void open_below(std::uint32_t root) {
    constexpr double kLeastShare = 0.005;
    for (std::vector<std::uint32_t> pending{root}; !pending.empty();) {
      const std::uint32_t node = pending.back();
      pending.pop_back();
      if (tree_.nodes[node].total < kLeastShare * tree_.nodes[root].total) continue;
      open_.insert(paths_[node]);
      std::ranges::copy(callees_of(node), std::back_inserter(pending));
    }
  }

  void reveal(std::uint32_t node) {
    for (std::uint32_t above = tree_.nodes[node].parent; above != 0;
         above = tree_.nodes[above].parent)
      open_.insert(paths_[above]);
    lay_out();
    const auto found = std::ranges::find(rows_, node, &Entry::node);
    cursor = found == rows_.end() ? 0 : static_cast<std::size_t>(found - rows_.begin());
  }

  /// As in the text report, an only callee is not indented further.
  void lay_out() {
    rows_.clear();
    for (std::vector<Entry> pending{{}}; !pending.empty();) {
      const Entry entry = pending.back();
      pending.pop_back();
      if (entry.node != 0) rows_.push_back(entry);
      if (entry.node != 0 && !is_open(entry.node)) continue;
      const auto callees = callees_of(entry.node);
      const bool has_siblings = callees_of(tree_.nodes[entry.node].parent).size() > 1;
      const bool indents = entry.node != 0 && (callees.size() > 1 || has_siblings);
      for (const std::uint32_t callee : std::views::reverse(callees))
        pending.push_back({callee, entry.depth + (indents ? 1 : 0)});
    }
  }

  std::optional<FrameId> wanted_;
  bool is_new_ = true;
  PageQuery query_;
  CallTree tree_;
  std::vector<std::uint64_t> paths_;  ///< A hash for each node, which outlasts the tree.
  std::unordered_set<std::uint64_t> open_;
  std::vector<Entry> rows_;
};

}  // namespace

std::unique_ptr<Page> make_tree_page(std::optional<FrameId> function) {
  return std::make_unique<TreePage>(function);
}

}  // namespace pmuprof
