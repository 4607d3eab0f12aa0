#include "cmd/terminal/status_line.hpp"

#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <ostream>

#include <fmt/core.h>

#include "cmd/terminal/terminal.hpp"

namespace pmuprof {
namespace {

constexpr std::string_view kSaveCursor = "\0337";
constexpr std::string_view kRestoreCursor = "\0338";
/// The terminal takes a row beyond its last for the last.
constexpr std::string_view kGiveBack = "\0337\033[r\033[9999;1H\033[K\0338";
constexpr Nanos kRefreshInterval = 200 * kMillisecond;

/// Ctrl-Z hands the terminal back to the shell without running any destructor.
void give_line_back_and_obey(int signal) {
  const int saved_errno = errno;
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kGiveBack.data(), kGiveBack.size());
  kill(getpid(), signal);  // The default action is back by now.
  errno = saved_errno;
}

bool suspension_is_handled_by(void (*handler)(int)) {
  struct sigaction action{};
  sigaction(SIGTSTP, nullptr, &action);
  return action.sa_handler == handler;
}

void swap_suspension_handler(void (*from)(int), void (*to)(int)) {
  struct sigaction action{};
  action.sa_handler = to;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  if (suspension_is_handled_by(from)) sigaction(SIGTSTP, &action, nullptr);
}

/// The handler runs once, so its absence shows that it has.
bool was_suspended() { return suspension_is_handled_by(SIG_DFL); }

/// We may be killed at any time, so a shell waits to give the line back if the returned socket
/// closes without a line. It is no child of ours, since a tracer waits for them all, and it has a
/// process group of its own, since ours may be killed whole.
UniqueFd start_guard() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return {};
  UniqueFd ours(ends[0]);
  const UniqueFd theirs(ends[1]);
  std::array<std::string, 4> words{"sh", "-c", R"({ read -r _ <&1 || printf %s "$0" >&2; } &)",
                                   std::string(kGiveBack)};
  const std::array<char*, 5> argv{words[0].data(), words[1].data(), words[2].data(),
                                  words[3].data(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // A job in the background loses its standard input, but keeps its output.
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDOUT_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t shell = 0;
  if (posix_spawn(&shell, "/bin/sh", &actions, &attributes, argv.data(), &argv.back()) == 0) {
    TEMP_FAILURE_RETRY(waitpid(shell, nullptr, 0));
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return ours;
}

}  // namespace

// With standard output elsewhere, a pager may be drawing on the terminal.
StatusLine::StatusLine(const Console& console)
    : console_(&console),
      enabled_(console.err_is_terminal && console.out_is_terminal && terminal_has_cursor()) {}

RecordListener StatusLine::listener(bool quiet, std::string (*describe)(const RecordProgress&)) {
  if (quiet) return {[](const Warning&) {}, [](const RecordProgress&) {}};
  return {[this](const Warning& warning) { console_->say(warning.message); },
          [this, describe](const RecordProgress& progress) {
            if (enabled_ && progress.elapsed >= next_)
              show(progress.elapsed, "pmuprof: " + describe(progress));
          }};
}

void StatusLine::show(Nanos elapsed, std::string_view text) {
  next_ = elapsed + kRefreshInterval;
  winsize size{};
  if (tcgetpgrp(STDERR_FILENO) != getpgrp() || ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 ||
      size.ws_row < 3 || size.ws_col < 2) {
    return;
  }
  std::string update;
  if (size.ws_row != rows_ || was_suspended()) {
    if (!guard_) guard_ = start_guard();
    swap_suspension_handler(SIG_DFL, give_line_back_and_obey);
    // Down and up again scrolls the cursor off the last row; then the rows above it are the region.
    rows_ = size.ws_row;
    update = fmt::format("\033D\033[A{}\033[1;{}r{}", kSaveCursor, rows_ - 1, kRestoreCursor);
  }
  update += fmt::format("{}\033[{};1H\033[0;2m{}\033[0m\033[K{}", kSaveCursor, rows_,
                        text.substr(0, size.ws_col - 1U), kRestoreCursor);
  *console_->err << update << std::flush;
}

void StatusLine::clear() {
  if (rows_ == 0) return;
  if (!was_suspended()) {
    *console_->err << fmt::format("{}\033[r\033[{};1H\033[K{}", kSaveCursor, rows_, kRestoreCursor)
                   << std::flush;
  }
  swap_suspension_handler(give_line_back_and_obey, SIG_DFL);
  send(guard_.get(), "\n", 1, MSG_NOSIGNAL);
  guard_.reset();
  rows_ = 0;
}

}  // namespace pmuprof
