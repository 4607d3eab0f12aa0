#include "cmd/status_line.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <ostream>

#include <fmt/core.h>

namespace pmuprof {
namespace {

constexpr std::string_view kSaveCursor = "\0337";
constexpr std::string_view kRestoreCursor = "\0338";
constexpr Nanos kRefreshInterval = 200 * kMillisecond;

bool terminal_has_cursor() {
  const char* const term = std::getenv("TERM");
  return term != nullptr && std::string_view(term) != "dumb";
}

}  // namespace

// With standard output elsewhere, a pager may be drawing on the terminal.
StatusLine::StatusLine(const Console& console)
    : out_(console.err),
      enabled_(console.err_is_terminal && console.out_is_terminal && terminal_has_cursor()) {}

void StatusLine::show(Nanos elapsed, std::string_view text) {
  next_ = elapsed + kRefreshInterval;
  winsize size{};
  if (tcgetpgrp(STDERR_FILENO) != getpgrp() || ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 ||
      size.ws_row < 3 || size.ws_col < 2) {
    return;
  }
  std::string update;
  if (size.ws_row != rows_) {
    // Down and up again scrolls the cursor off the last row; then the rows above it are the region.
    rows_ = size.ws_row;
    update = fmt::format("\033D\033[A{}\033[1;{}r{}", kSaveCursor, rows_ - 1, kRestoreCursor);
  }
  update += fmt::format("{}\033[{};1H\033[0;2m{}\033[0m\033[K{}", kSaveCursor, rows_,
                        text.substr(0, size.ws_col - 1U), kRestoreCursor);
  *out_ << update << std::flush;
}

void StatusLine::clear() {
  if (rows_ == 0) return;
  *out_ << fmt::format("{}\033[r\033[{};1H\033[K{}", kSaveCursor, rows_, kRestoreCursor)
        << std::flush;
  rows_ = 0;
}

}  // namespace pmuprof
