#include <algorithm>

#include <fmt/core.h>

#include "report/annotate/annotate_query.hpp"
#include "report/tui/page.hpp"

namespace pmuprof {
namespace {

class AnnotationPage final : public Page {
 public:
  explicit AnnotationPage(FrameId function) : function_(function) {}

  void update(const PageQuery& query) override {
    style_ = query.style;
    const View view = make_instruction_view(*query.view->profile, *query.options);
    listing_ = make_listing(view, function_of_frame(view, function_, *query.symbolizer),
                            *query.symbolizer);
    has_other_weight_ = view.weight.terms != query.view->weight.terms;
    const bool is_new = rows_.empty();
    lay_out();
    if (is_new) handle('H');
  }

  [[nodiscard]] std::size_t size() const override { return rows_.size(); }

  [[nodiscard]] std::vector<std::string> lines(std::size_t first, std::size_t end) const override {
    std::vector<std::string> lines{style_.paint(
        Tone::kStrong, fmt::format("{}  total  {}{}", shows_source() ? "   self" : "",
                                   has_other_weight_ ? "time in " : "",
                                   with_templates_elided(escape_controls(listing_.function))))};
    for (std::size_t i = first; i < end; ++i) lines.push_back(rows_[i].text);
    return lines;
  }

  [[nodiscard]] std::string name(std::size_t row) const override {
    return without_paint(rows_[row].text);
  }
  [[nodiscard]] std::string_view hints() const override {
    return "s source or instructions  H hottest  Tab next hottest  Esc back  ? help";
  }
  [[nodiscard]] Warnings notes() const override { return listing_.warnings; }

  bool handle(Key key) override {
    if (key == 's') {
      wants_source_ = !wants_source_;
      lay_out();
    } else if (key != 'H' && key != key::kTab && key != key::kBackTab) {
      return false;
    }
    std::vector<std::size_t> hot;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (rows_[i].weight > 0) hot.push_back(i);
    }
    std::ranges::stable_sort(hot, std::greater(),
                             [&](std::size_t row) { return rows_[row].weight; });
    auto next = std::ranges::find(hot, cursor);
    if (next == hot.end() || key == 's' || key == 'H') {
      next = hot.begin();
    } else if (key == key::kTab) {
      next = next + 1 == hot.end() ? hot.begin() : next + 1;
    } else {
      next = (next == hot.begin() ? hot.end() : next) - 1;
    }
    cursor = hot.empty() ? 0 : *next;
    return true;
  }

 private:
  [[nodiscard]] bool shows_source() const { return wants_source_ && !listing_.source.empty(); }
  void lay_out() {
    rows_ = listing_rows(listing_, {.full = true, .style = style_}, shows_source());
  }

  FrameId function_;
  TextStyle style_;
  Listing listing_;
  bool wants_source_ = true;
  bool has_other_weight_ = false;  ///< The view's is read by a timer, and so has no lines.
  ListingRows rows_;
};

}  // namespace

std::unique_ptr<Page> make_annotation_page(FrameId function) {
  return std::make_unique<AnnotationPage>(function);
}

}  // namespace pmuprof
