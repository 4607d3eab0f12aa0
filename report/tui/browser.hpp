// The terminal browser: what is being asked of a profile, and the keys that change it.
#pragma once

#include <functional>

#include "report/tui/page.hpp"

namespace pmuprof {

class Browser : NonMovable {
 public:
  /// Throws if `options` ask what the profile cannot answer.
  Browser(Profile profile, Symbolizer& symbolizer, ViewOptions options, ScreenSize size);

  /// A later profile of the same recording, in which functions have the same ids.
  void replace(Profile profile);
  /// What the heading says in place of the number of samples.
  void set_status(std::string status) { status_ = std::move(status); }
  [[nodiscard]] bool is_typing() const { return is_typing_; }

  /// False if the user has quit.
  bool handle(Key key);
  std::vector<ScreenLine> draw(ScreenSize size);

 private:
  /// One of the user's steps in narrowing the profile down.
  struct Zoom {
    Key key = 0;
    std::string label;
    std::function<void(Filter&)> apply;
  };

  struct OpenPage {
    std::unique_ptr<Page> page;
    bool is_stale = false;
    std::string cursor_name;
  };

  [[nodiscard]] Page& page() const { return *pages_.back().page; }
  [[nodiscard]] std::optional<FrameId> selected() const;
  [[nodiscard]] PageQuery query() const;
  [[nodiscard]] std::size_t body_rows() const;
  [[nodiscard]] std::string heading() const;
  [[nodiscard]] std::string subheading() const;
  [[nodiscard]] Warnings notes() const;
  void open(std::unique_ptr<Page> page);
  void mark_stale();
  void refresh_page();
  void ask_again();
  bool move_cursor(Key key);
  bool change_question(Key key);
  void open_page(Key key);
  void zoom(Key key);
  void go_back();
  void turn_weight(bool forwards);
  void type(Key key);
  void find(std::size_t start, bool forwards);

  std::unique_ptr<const Profile> profile_;
  Symbolizer* symbolizer_;
  ViewOptions given_;
  ViewOptions options_;  ///< With the zooms.
  std::optional<View> view_;
  std::vector<Zoom> zooms_;
  std::vector<OpenPage> pages_;
  ScreenSize size_;
  std::string status_;
  std::string message_;
  std::string search_;
  bool is_typing_ = false;
  std::size_t search_start_ = 0;
};

}  // namespace pmuprof
