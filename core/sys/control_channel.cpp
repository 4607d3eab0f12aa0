#include "core/sys/control_channel.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace pmuprof {
namespace {

constexpr std::size_t kLongestControlLine = 256;

UniqueFd open_control_fifo(const std::string& path) {
  const std::string cure = "Make it with `mkfifo " + path + "`.";
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) throw_errno("--control cannot open " + path, cure);
  if (!S_ISFIFO(status.st_mode))
    throw Error("--control needs a FIFO, and " + path + " is none", "Make one with mkfifo.");
  // Open both ways, it neither waits for the other side nor ends when that closes it.
  UniqueFd fifo(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!fifo) throw_errno("--control cannot open " + path, "It must be readable and writable.");
  return fifo;
}

/// A descriptor is copied and left as it is, because the command may use it too.
UniqueFd open_control_end(const ControlOptions::End& end, int wrong_mode) {
  if (const auto* const path = std::get_if<std::string>(&end)) return open_control_fifo(*path);
  const int fd = std::get<int>(end);
  const int mode = fcntl(fd, F_GETFL);
  // None that was inherited is closed on exec, so such a one is our own.
  if (mode < 0 || (mode & O_ACCMODE) == wrong_mode || (fcntl(fd, F_GETFD) & FD_CLOEXEC) != 0) {
    throw Error(fmt::format("--control needs descriptor {} open for {}", fd,
                            wrong_mode == O_WRONLY ? "reading" : "writing"),
                fmt::format("Open it in the shell first: exec {}<>FIFO", fd));
  }
  UniqueFd copy(fcntl(fd, F_DUPFD_CLOEXEC, 0));
  if (!copy) throw_errno("cannot use --control", "Raise the limit on open files (ulimit -n).");
  return copy;
}

bool is_ready_for(const UniqueFd& file, short events) {
  pollfd entry{.fd = file.get(), .events = events, .revents = 0};
  return poll(&entry, 1, 0) > 0;
}

ControlCommand::Kind control_kind_of(std::string_view word) {
  using enum ControlCommand::Kind;
  if (word == "enable") return kEnable;
  if (word == "disable") return kDisable;
  if (word == "snapshot") return kSnapshot;
  if (word == "stop") return kStop;
  return word == "ping" ? kPing : kUnknown;
}

}  // namespace

ControlChannel::ControlChannel(const ControlOptions& options)
    : commands_(open_control_end(options.commands, O_WRONLY)) {
  if (options.answers) answers_ = open_control_end(*options.answers, O_RDONLY);
}

bool ControlChannel::read_more() {
  if (!is_ready_for(commands_, POLLIN)) return false;
  std::array<char, kLongestControlLine> chunk{};
  const ssize_t size = read(commands_.get(), chunk.data(), chunk.size());
  if (size > 0) {
    unread_.append(chunk.data(), static_cast<std::size_t>(size));
  } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
    commands_.reset();
  }
  return size > 0;
}

std::optional<ControlCommand> ControlChannel::take() {
  constexpr std::string_view kEnds("\n\0", 2);
  const auto has_line = [&] {
    return unread_.find_first_of(kEnds) != std::string::npos ||
           unread_.size() >= kLongestControlLine;
  };
  // The tries are counted, so that endless empty lines cannot keep us from the rings.
  for (std::size_t tries = 0; tries < kLongestControlLine; ++tries) {
    if (!has_line() && read_more()) continue;
    const std::size_t length = std::min(unread_.find_first_of(kEnds), kLongestControlLine);
    const std::string text(trim(std::string_view(unread_).substr(0, length)));
    const ControlCommand::Kind kind = control_kind_of(text);
    // As in perf, a whole command needs no newline.
    if (!has_line() && kind == ControlCommand::Kind::kUnknown) break;
    unread_.erase(0, length + 1);
    if (!text.empty()) return ControlCommand{kind, text};
  }
  return std::nullopt;
}

void ControlChannel::acknowledge() const {
  constexpr std::string_view kAnswer("ack\n\0", 5);  // Programs written for perf expect the NUL.
  if (!is_ready_for(answers_, POLLOUT)) return;
  [[maybe_unused]] const ssize_t written = write(answers_.get(), kAnswer.data(), kAnswer.size());
}

}  // namespace pmuprof
