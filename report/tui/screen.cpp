#include "report/tui/screen.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <clocale>
#include <csignal>
#include <cstdio>

#include "core/base/error.hpp"
#include "report/text/terminal_text.hpp"

#define NCURSES_NOMACROS
#include <curses.h>

namespace pmuprof {
namespace {

constexpr std::array<std::pair<int, Key>, 14> kCursesKeys{{{KEY_UP, key::kUp},
                                                           {KEY_DOWN, key::kDown},
                                                           {KEY_LEFT, key::kLeft},
                                                           {KEY_RIGHT, key::kRight},
                                                           {KEY_PPAGE, key::kPageUp},
                                                           {KEY_NPAGE, key::kPageDown},
                                                           {KEY_HOME, key::kHome},
                                                           {KEY_END, key::kEnd},
                                                           {KEY_BTAB, key::kBackTab},
                                                           {KEY_F(1), key::kHelp},
                                                           {KEY_ENTER, key::kEnter},
                                                           {'\r', key::kEnter},
                                                           {KEY_BACKSPACE, key::kBackspace},
                                                           {'\b', key::kBackspace}}};

/// From the number in an escape sequence of TextStyle::paint.
int attributes_of(std::string_view code, bool colour) {
  if (code == "1") return A_BOLD;
  if (code == "2") return A_DIM;
  return code.size() == 2 && colour ? COLOR_PAIR(code[1] - '0') : 0;
}

/// The handler of ncurses can miss its own stop when there are other threads.
void stop_job() {
  endwin();
  struct sigaction usual{};
  sigaction(SIGTSTP, nullptr, &usual);
  std::ignore = std::signal(SIGTSTP, SIG_IGN);
  kill(0, SIGTSTP);
  std::ignore = std::signal(SIGTSTP, SIG_DFL);
  std::ignore = std::raise(SIGTSTP);
  sigaction(SIGTSTP, &usual, nullptr);
  wrefresh(stdscr);
}

}  // namespace

struct Screen::State {
  // Standard input may hold the recording, and standard output that of a command.
  std::unique_ptr<FILE, int (*)(FILE*)> terminal{std::fopen("/dev/tty", "r+e"), std::fclose};
  SCREEN* screen = nullptr;
  bool colour = false;
};

Screen::Screen(bool colour) : state_(std::make_unique<State>()) {
  constexpr int kEscapeMilliseconds = 25;
  // All our text is UTF-8, whatever locales the machine has.
  std::ignore = std::setlocale(
      LC_CTYPE, "C.UTF-8");  // NOLINT(concurrency-mt-unsafe): no other thread runs yet
  FILE* const terminal = state_->terminal.get();
  if (terminal == nullptr) throw_errno("cannot open the terminal", "Give --stdio for plain text.");
  state_->screen = newterm(nullptr, terminal, terminal);
  if (state_->screen == nullptr)
    throw Error("TERM names no terminal that this machine knows",
                "Set TERM=xterm, or give --stdio for plain text.");
  ::raw();
  noecho();
  keypad(stdscr, true);
  set_escdelay(kEscapeMilliseconds);
  curs_set(0);
  state_->colour = colour && has_colors() && start_color() == OK && use_default_colors() == OK;
  for (short number = COLOR_RED; state_->colour && number <= COLOR_CYAN; ++number)
    init_pair(number, number, -1);
}

Screen::~Screen() {
  endwin();
  delscreen(state_->screen);
}

ScreenSize Screen::size()
    const {  // NOLINT(readability-convert-member-functions-to-static): it needs the screen open
  return {static_cast<std::size_t>(getmaxx(stdscr)), static_cast<std::size_t>(getmaxy(stdscr))};
}

void Screen::draw(const std::vector<ScreenLine>& lines) {
  const auto [columns, rows] = size();
  werase(stdscr);
  for (std::size_t row = 0; row < std::min(rows, lines.size()); ++row) {
    wmove(stdscr, static_cast<int>(row), 0);
    const bool is_reversed = lines[row].is_reversed;
    wattrset(stdscr, is_reversed ? A_REVERSE : A_NORMAL);
    std::size_t room = columns;
    for (std::string_view rest = lines[row].text; !rest.empty() && room > 0;) {
      const std::string_view run = rest.substr(0, rest.find('\x1b'));
      const std::string_view shown = start_of_width(run, room);
      waddnstr(stdscr, shown.data(),
               static_cast<int>(
                   shown.size()));  // NOLINT(bugprone-suspicious-stringview-data-usage): sized
      room -= display_width(shown);
      if (shown.size() < run.size() || run.size() == rest.size()) break;
      const std::size_t end = rest.find('m', run.size());
      if (!is_reversed)
        wattrset(stdscr,
                 attributes_of(rest.substr(run.size() + 2, end - run.size() - 2), state_->colour));
      rest.remove_prefix(end + 1);
    }
    if (is_reversed) waddstr(stdscr, std::string(room, ' ').c_str());
  }
  wrefresh(stdscr);
}

std::optional<Key> Screen::next_key(Nanos timeout) {
  constexpr int kControlL = 12;
  constexpr int kControlZ = 26;
  wtimeout(stdscr, static_cast<int>(timeout / kMillisecond));
  const int typed = wgetch(stdscr);
  if (typed == ERR) {
    pollfd terminal{.fd = fileno(state_->terminal.get())};
    return poll(&terminal, 1, 0) > 0 ? std::optional(key::kHangUp) : std::nullopt;
  }
  if (typed == kControlZ) stop_job();
  if (typed == kControlL) clearok(stdscr, true);
  for (const auto& [code, meaning] : kCursesKeys) {
    if (typed == code) return meaning;
  }
  return typed < KEY_MIN ? typed : key::kRedraw;
}

}  // namespace pmuprof
