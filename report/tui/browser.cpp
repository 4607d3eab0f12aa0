#include "report/tui/browser.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/event/syntax.hpp"
#include "report/profile/render/figures.hpp"
#include "report/profile/render/text_heading.hpp"

namespace pmuprof {
namespace {

std::unique_ptr<Page> help_page() {
  return make_text_page(
      "Keys", {{"Arrows", "Move; also j, k, Space, PgUp, PgDn, Home and End"},
               {"Enter", "The callers and callees of this function"},
               {"a", "Annotate it; then s shows source or instructions, and H and Tab the hottest"},
               {"T or +", "The call tree; then + opens or closes, e and E open more, C closes"},
               {"/", "Search; n and N go to the next and the previous match"},
               {"Tab", "The next weight, such as page faults; Shift-Tab the previous"},
               {"b", "Rank by own weight, or with callees"},
               {"t", "Only one thread, or all again"},
               {"d", "Only this function's binary, or all again"},
               {"o", "Focus: only the stacks that have this function"},
               {"x", "Ignore the stacks that have this function"},
               {"Esc", "Go back, or undo the last of t, d, o and x; also Left"},
               {"i", "This row's whole name or line, and the recording's totals and notes"},
               {"f, z", "In top: freeze the screen; forget the history"},
               {"q", "Go back, or quit; Ctrl-C always quits"}});
}

NamePattern exactly(const Frame& frame) {
  std::string text = "^";
  for (const char letter : frame.symbol.empty() ? frame.label : frame.symbol) {
    if (std::string_view(R"(\.[()*+?{|^$)").find(letter) != std::string_view::npos) text += '\\';
    text += letter;
  }
  return NamePattern(text + '$');
}

}  // namespace

Browser::Browser(Profile profile, Symbolizer& symbolizer, ViewOptions options, ScreenSize size)
    : profile_(std::make_unique<const Profile>(std::move(profile))),
      symbolizer_(&symbolizer),
      given_(std::move(options)),
      size_(size) {
  ask_again();
  open(make_rows_page());
}

void Browser::replace(Profile profile) {
  mark_stale();
  profile_ = std::make_unique<const Profile>(std::move(profile));
  ask_again();
}

PageQuery Browser::query() const {
  return {&*view_, &options_, symbolizer_, {size_.columns, true}};
}

std::optional<FrameId> Browser::selected() const {
  return page().size() > 0 ? page().function(page().cursor) : std::nullopt;
}

std::size_t Browser::body_rows() const {
  constexpr std::size_t kOtherRows = 4;
  return std::max(size_.rows, kOtherRows + 1) - kOtherRows;
}

void Browser::open(std::unique_ptr<Page> page) {
  page->update(query());
  pages_.push_back({std::move(page)});
}

/// It has to come while the view that the pages show still stands.
void Browser::mark_stale() {
  for (auto& [page, is_stale, cursor_name] : pages_) {
    if (std::exchange(is_stale, true)) continue;
    cursor_name = page->cursor > 0 && page->cursor < page->size() ? page->name(page->cursor) : "";
  }
}

void Browser::ask_again() {
  mark_stale();
  options_ = given_;
  for (const Zoom& zoom : zooms_) zoom.apply(options_.filter);
  view_ = make_view(*profile_, options_);
}

void Browser::refresh_page() {
  while (std::exchange(pages_.back().is_stale, false)) {
    try {
      page().update(query());
    } catch (const Error& error) {
      if (pages_.size() == 1) throw;
      message_ = error.what();
      pages_.pop_back();
      continue;
    }
    const std::string& name = pages_.back().cursor_name;
    Page& shown = page();
    shown.cursor = std::min(shown.cursor, std::max<std::size_t>(shown.size(), 1) - 1);
    if (name.empty() || shown.size() == 0 || shown.name(shown.cursor) == name) continue;
    for (std::size_t row = 0; row < shown.size(); ++row) {
      if (shown.name(row) != name) continue;
      shown.cursor = row;
      break;
    }
  }
}

bool Browser::handle(Key key) {
  if (key == key::kRedraw) return true;
  refresh_page();
  message_.clear();
  if (key == key::kInterrupt || key == key::kHangUp ||
      (key == 'q' && pages_.size() == 1 && !is_typing_))
    return false;
  try {
    if (is_typing_) {
      type(key);
    } else if (!page().handle(key) && !move_cursor(key) && !change_question(key)) {
      open_page(key);
    }
  } catch (const Error& error) {
    open(make_text_page("That cannot be shown", {{"Cause", error.what()}, {"Cure", error.cure()}}));
  }
  return true;
}

bool Browser::move_cursor(Key key) {
  std::size_t& cursor = page().cursor;
  const std::size_t last = std::max<std::size_t>(page().size(), 1) - 1;
  const std::size_t stride =
      key == key::kPageUp || key == key::kPageDown || key == ' ' ? body_rows() : 1;
  if (key == key::kUp || key == 'k' || key == key::kPageUp) {
    cursor -= std::min(cursor, stride);
  } else if (key == key::kDown || key == 'j' || key == key::kPageDown || key == ' ') {
    cursor = std::min(last, cursor + stride);
  } else if (key == key::kHome || key == key::kEnd) {
    cursor = key == key::kHome ? 0 : last;
  } else if (key == '/') {
    is_typing_ = true;
    search_.clear();
    search_start_ = cursor;
  } else if (key == 'n' || key == 'N') {
    find(key == 'n' ? cursor + 1 : cursor + last, key == 'n');
  } else {
    return false;
  }
  return true;
}

bool Browser::change_question(Key key) {
  if (key == key::kTab || key == key::kBackTab) {
    turn_weight(key == key::kTab);
  } else if (key == 'b' && view_->has_children) {
    given_.rows.ranks_by_children = !given_.rows.ranks_by_children;
    pages_.front().page->cursor = 0;
    ask_again();
  } else if (key == 't' || key == 'd' || key == 'o' || key == 'x') {
    zoom(key);
  } else if (key == key::kEscape || key == key::kLeft || key == 'q') {
    go_back();
  } else {
    return false;
  }
  return true;
}

void Browser::open_page(Key key) {
  const std::optional<FrameId> function = selected();
  const bool enters = key == key::kEnter || key == key::kRight;
  if (const auto tid = enters && page().size() > 0 ? page().thread(page().cursor) : std::nullopt) {
    pages_.pop_back();
    zooms_.push_back({'t', fmt::format("thread {}", raw(*tid)),
                      [tid](Filter& filter) { filter.tids = {*tid}; }});
    ask_again();
  } else if (enters && function) {
    open(make_neighbours_page(*function));
  } else if (key == 'a' && function) {
    open(make_annotation_page(*function));
  } else if (key == 'T' || key == '+') {
    open(make_tree_page(key == '+' ? function : std::nullopt));
  } else if (key == '?' || key == 'h' || key == key::kHelp) {
    open(help_page());
  } else if (key == 'i') {
    std::vector<std::pair<std::string, std::string>> facts{
        {"Function", function ? (*profile_)[*function].label : ""},
        {"Row",
         function || page().size() == 0 ? "" : std::string(trim(page().name(page().cursor)))},
        {"Command", command_summary(profile_->info, {})}};
    for (const auto& [label, text] : heading_facts(*view_)) facts.emplace_back(label, text);
    for (const Warning& note : notes()) facts.emplace_back("Note", note.message);
    open(make_text_page("About this view", std::move(facts)));
  }
}

void Browser::zoom(Key key) {
  const std::optional<FrameId> function = selected();
  const auto same = std::ranges::find(zooms_, key, &Zoom::key);
  if ((key == 't' || key == 'd') && same != zooms_.end()) {
    zooms_.erase(same);
  } else if (key == 't') {
    open(make_threads_page());
    return;
  } else if (!function) {
    message_ = "this row is no function";
    return;
  } else if (const Frame& frame = (*profile_)[*function]; key == 'd') {
    const std::string& dso = (*profile_)[frame.dso];
    zooms_.push_back({key, "in " + dso, [dso](Filter& filter) { filter.dsos = {dso}; }});
  } else {
    // Several patterns of --focus widen the choice, so one replaces the other.
    if (key == 'o' && same != zooms_.end()) zooms_.erase(same);
    zooms_.push_back({key, (key == 'o' ? "focus " : "ignore ") + with_templates_elided(frame.label),
                      [key, pattern = exactly(frame)](Filter& filter) {
                        if (key == 'o') filter.focus.clear();
                        (key == 'o' ? filter.focus : filter.ignore).push_back(pattern);
                      }});
  }
  ask_again();
}

void Browser::go_back() {
  if (pages_.size() > 1) {
    pages_.pop_back();
  } else if (!zooms_.empty()) {
    zooms_.pop_back();
    ask_again();
  }
}

void Browser::turn_weight(bool forwards) {
  const std::vector<Measure>& all = view_->measures;
  if (all.size() < 2) {
    message_ = "there is no other weight to show";
    return;
  }
  const auto current = static_cast<std::size_t>(
      std::ranges::find(all, view_->weight.terms, &Measure::terms) - all.begin());
  const std::size_t next = (current + (forwards ? 1 : all.size() - 1)) % all.size();
  const std::string& name = all[next].name;
  const auto earlier = std::ranges::count(std::span(all).first(next), name, &Measure::name);
  given_.weight = std::ranges::count(all, name, &Measure::name) > 1
                      ? fmt::format("{}#{}", name, earlier + 1)
                      : name;
  if (all[next].is_time) given_.weight = "time";
  pages_.front().page->cursor = 0;
  ask_again();
}

void Browser::type(Key key) {
  if (key == key::kEnter || key == key::kEscape) {
    is_typing_ = false;
    if (key == key::kEscape) search_.clear();
  } else if (key == key::kBackspace) {
    // All the bytes of one character.
    while (!search_.empty() && (static_cast<unsigned char>(search_.back()) & 0xc0U) == 0x80)
      search_.pop_back();
    if (!search_.empty()) search_.pop_back();
  } else if (key >= ' ' && key < key::kUp) {
    search_ += static_cast<char>(key);
  }
  page().cursor = std::min(search_start_, std::max<std::size_t>(page().size(), 1) - 1);
  find(page().cursor, true);
}

void Browser::find(std::size_t start, bool forwards) {
  const std::string wanted = lower_case(trim(search_));
  if (wanted.empty()) return;
  const std::size_t count = page().size();
  for (std::size_t step = 0; step < count; ++step) {
    const std::size_t row = (start + (forwards ? step : count - step)) % count;
    const std::string name = lower_case(page().name(row));
    const bool matches = name.find(wanted) != std::string::npos ||
                         (wanted.find("…") != std::string::npos &&
                          with_templates_elided(name).find(wanted) != std::string::npos);
    if (!matches) continue;
    page().cursor = row;
    return;
  }
  message_ = "no row has " + search_;
}

Warnings Browser::notes() const {
  Warnings notes = view_->warnings;
  remove_warnings(notes, WarningCode::kWeightsMissing);
  add_warnings(notes, page().notes());
  return notes;
}

std::string Browser::heading() const {
  std::string facts = status_.empty() ? count_of(profile_->samples, "sample") : status_;
  if (profile_->lost > 0) facts += ", " + with_commas(profile_->lost) + " lost";
  if (!profile_->complete) facts += ", partial";
  if (const std::size_t count = notes().size(); count > 0)
    facts += ", " + count_of(count, "note") + " (i)";
  const std::size_t room = size_.columns - std::min(size_.columns, display_width(facts) + 2);
  const std::string command = elide_middle(command_summary(profile_->info, {}), room);
  return command + std::string(room + 2 - std::min(room, display_width(command)), ' ') + facts;
}

std::string Browser::subheading() const {
  std::string text;
  for (const Zoom& zoom : zooms_) text += zoom.label + "; ";
  if (view_->ranks_by_children) text += "ranked with callees; ";
  const std::string weight =
      view_->weight.terms.empty() ? "" : weight_summary(*view_, view_->weight);
  const TextStyle style = query().style;
  return style.paint(Tone::kWarm, escape_controls(text)) +
         style.paint(Tone::kFaint, escape_controls(weight));
}

std::vector<ScreenLine> Browser::draw(ScreenSize size) {
  if (std::exchange(size_, size).columns != size.columns) mark_stale();
  refresh_page();
  Page& shown = page();
  const std::size_t rows = body_rows();
  // After a jump, the rows around the cursor matter.
  if (shown.cursor + 1 < shown.top || shown.cursor > shown.top + rows)
    shown.top = shown.cursor - std::min(shown.cursor, rows / 2);
  shown.top = std::clamp(shown.top, shown.cursor - std::min(shown.cursor, rows - 1), shown.cursor);
  shown.top = std::min(shown.top, shown.size() - std::min(shown.size(), rows));

  std::vector<ScreenLine> lines{{heading(), true}, {subheading()}};
  for (std::string& text : shown.lines(shown.top, std::min(shown.size(), shown.top + rows)))
    lines.push_back({std::move(text)});
  if (shown.size() > 0) lines.at(3 + shown.cursor - shown.top).is_reversed = true;
  if (shown.size() == 0)
    lines.push_back({profile_->samples == 0 ? "no samples" : "no samples match"});
  lines.resize(3 + rows);
  std::string footer = message_.empty() ? std::string(shown.hints()) : message_;
  if (is_typing_) footer = '/' + search_ + (message_.empty() ? "" : "  (no match)");
  lines.push_back({escape_controls(footer), true});
  return lines;
}

}  // namespace pmuprof
