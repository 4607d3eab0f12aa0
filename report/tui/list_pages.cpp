#include <algorithm>

#include "core/base/text.hpp"
#include "report/profile/query/neighbours.hpp"
#include "report/profile/render/figures.hpp"
#include "report/profile/render/row_keys.hpp"
#include "report/profile/render/row_table.hpp"
#include "report/profile/render/text_heading.hpp"
#include "report/profile/render/text_tree.hpp"
#include "report/tui/page.hpp"

namespace pmuprof {
namespace {

std::vector<std::string> lines_in(std::string_view text) {
  std::vector<std::string> lines;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos;
       text.remove_prefix(end + 1))
    lines.emplace_back(text.substr(0, end));
  return lines;
}

class RowsPage : public Page {
 public:
  void update(const PageQuery& query) override {
    show(*query.view, query.style);
    std::erase_if(rows_, [&](const Row* row) {
      return !reaches_limit(*view_, *row, query.options->browser_percent_limit);
    });
  }
  [[nodiscard]] std::size_t size() const override { return rows_.size(); }

  [[nodiscard]] std::vector<std::string> lines(std::size_t first, std::size_t end) const override {
    Table table(columns_);
    for (std::size_t i = first; i < end; ++i) table.add_row(row_cells(*view_, *rows_[i]));
    return lines_of(table, style_);
  }

  [[nodiscard]] std::string name(std::size_t row) const override {
    std::vector<std::string> parts;
    for (const SortKey key : view_->keys) {
      const std::optional<FrameId> frame = key == SortKey::kSymbol ? function(row) : std::nullopt;
      parts.push_back(frame ? (*view_->profile)[*frame].label
                            : key_text(*view_->profile, *rows_[row], key).value_or(""));
    }
    return join(parts, "  ");
  }

  [[nodiscard]] std::optional<FrameId> function(std::size_t row) const override {
    return has(row, SortKey::kSymbol) || has(row, SortKey::kSrcline)
               ? std::optional(rows_[row]->frame)
               : std::nullopt;
  }

  [[nodiscard]] std::string_view hints() const override {
    return "Enter calls  a annotate  T tree  / search  Tab weight  t thread  ? help  q quit";
  }

 protected:
  void show(const View& view, const TextStyle& style) {
    view_ = &view;
    style_ = style;
    rows_ = rows_for_reading(view);
    std::erase_if(rows_,
                  [](const Row* row) { return row->self.weight <= 0 && row->children <= 0; });
    columns_ = row_columns(view);
  }

  [[nodiscard]] bool has(std::size_t row, SortKey key) const {
    return !rows_[row]->unattributed && std::ranges::count(view_->keys, key) > 0;
  }
  [[nodiscard]] Tid tid_of(std::size_t row) const {
    return (*view_->profile)[rows_[row]->thread].tid;
  }

 private:
  const View* view_ = nullptr;
  TextStyle style_;
  std::vector<const Row*> rows_;
  std::vector<Table::Column> columns_;
};

class ThreadsPage final : public RowsPage {
 public:
  void update(const PageQuery& query) override {
    ViewOptions options = *query.options;
    options.rows = {.keys = {SortKey::kPid, SortKey::kTid, SortKey::kComm}, .children = false};
    threads_ = make_view(*query.view->profile, options);
    show(*threads_, query.style);
  }

  [[nodiscard]] std::optional<Tid> thread(std::size_t row) const override {
    return has(row, SortKey::kTid) ? std::optional(tid_of(row)) : std::nullopt;
  }
  [[nodiscard]] std::string_view hints() const override {
    return "Enter only this thread  / search  Esc back  ? help";
  }

 private:
  std::optional<View> threads_;
};

class NeighboursPage final : public Page {
 public:
  explicit NeighboursPage(FrameId function) : function_(function) {}

  void update(const PageQuery& query) override {
    query_ = query;
    const Neighbours neighbours = neighbours_of(*query.view, function_);
    const bool is_new = rows_.empty();
    rows_.clear();
    for (const auto& [frame, weight] : neighbours.callers)
      rows_.push_back({frame, weight, 0, "called by  "});
    if (is_new) cursor = rows_.size();
    rows_.push_back({function_, neighbours.total, neighbours.self, ""});
    for (const auto& [frame, weight] : neighbours.callees)
      rows_.push_back({frame, weight, 0, "    calls  "});
  }

  [[nodiscard]] std::size_t size() const override { return rows_.size(); }

  [[nodiscard]] std::vector<std::string> lines(std::size_t first, std::size_t end) const override {
    const View& view = *query_.view;
    Table table({{.title = measure_title(view, view.weight), .align = Table::Align::kRight},
                 {.title = "self", .align = Table::Align::kRight},
                 {.title = view.profile->has_stacks ? "callers and callees"
                                                    : "no callers were recorded; that needs -g",
                  .least_width = 20}});
    for (const Entry& row : std::span(rows_).subspan(first, end - first)) {
      Table::Cell name = frame_cell((*view.profile)[row.frame], std::string(row.lead));
      if (row.lead.empty()) name.tone = Tone::kStrong;
      table.add_row({share_cell(view.weight, row.total),
                     row.lead.empty() ? share_cell(view.weight, row.self) : Table::Cell{}, name});
    }
    return lines_of(table, query_.style);
  }

  [[nodiscard]] std::string name(std::size_t row) const override {
    return std::string(rows_[row].lead) + (*query_.view->profile)[rows_[row].frame].label;
  }
  [[nodiscard]] std::optional<FrameId> function(std::size_t row) const override {
    return rows_[row].frame;
  }
  [[nodiscard]] std::string_view hints() const override {
    return "Enter go there  a annotate  T tree  o focus  x ignore  Esc back  ? help";
  }

 private:
  struct Entry {
    FrameId frame{};
    double total = 0;
    double self = 0;
    std::string_view lead;
  };

  FrameId function_;
  PageQuery query_;
  std::vector<Entry> rows_;
};

class TextPage final : public Page {
 public:
  TextPage(std::string title, std::vector<std::pair<std::string, std::string>> paragraphs)
      : title_(std::move(title)), paragraphs_(std::move(paragraphs)) {}

  void update(const PageQuery& query) override {
    style_ = query.style;
    std::string text;
    for (const auto& [label, words] : paragraphs_)
      text += heading_line(label, words, style_, Tone::kAccent);
    lines_ = lines_in(text);
  }

  [[nodiscard]] std::size_t size() const override { return lines_.size(); }

  [[nodiscard]] std::vector<std::string> lines(std::size_t first, std::size_t end) const override {
    std::vector<std::string> lines{style_.paint(Tone::kStrong, title_)};
    for (std::size_t i = first; i < end; ++i) lines.push_back(lines_[i]);
    return lines;
  }

  [[nodiscard]] std::string name(std::size_t row) const override {
    return without_paint(lines_[row]);
  }
  [[nodiscard]] std::string_view hints() const override { return "Esc back"; }

 private:
  std::string title_;
  std::vector<std::pair<std::string, std::string>> paragraphs_;
  TextStyle style_;
  std::vector<std::string> lines_;
};

}  // namespace

std::vector<std::string> Page::lines_of(const Table& table, const TextStyle& style) {
  return lines_in(table.render(style));
}

std::unique_ptr<Page> make_rows_page() { return std::make_unique<RowsPage>(); }
std::unique_ptr<Page> make_threads_page() { return std::make_unique<ThreadsPage>(); }
std::unique_ptr<Page> make_neighbours_page(FrameId function) {
  return std::make_unique<NeighboursPage>(function);
}
std::unique_ptr<Page> make_text_page(std::string title,
                                     std::vector<std::pair<std::string, std::string>> paragraphs) {
  return std::make_unique<TextPage>(std::move(title), std::move(paragraphs));
}

}  // namespace pmuprof
