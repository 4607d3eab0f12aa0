#include "core/sys/repeated_input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <thread>

#include "core/base/error.hpp"

namespace pmuprof {
namespace {

/// What a pipe holds by default.
constexpr int kUsualPipeBytes = 64 << 10;
constexpr off_t kMostKeptInput = off_t{1} << 30;

struct PipeEnds {
  UniqueFd read;
  UniqueFd write;
};

PipeEnds make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw_errno("cannot repeat standard input", "Raise the limit on open files (ulimit -n).");
  }
  return {UniqueFd(ends[0]), UniqueFd(ends[1])};
}

}  // namespace

/// The writing end of one run's input. Its waits give false once the run is over.
class RepeatedInput::Feed {
 public:
  Feed(UniqueFd pipe, UniqueFd run_is_over)
      : pipe_(std::move(pipe)), over_(std::move(run_is_over)) {
    fcntl(fd(), F_SETFL, O_NONBLOCK);
  }

  [[nodiscard]] int fd() const { return pipe_.get(); }
  [[nodiscard]] bool await_room() const { return await(fd(), POLLOUT); }
  [[nodiscard]] bool await_input() const { return await(STDIN_FILENO, POLLIN); }

  [[nodiscard]] bool send(Bytes bytes) const {
    while (!bytes.empty() && await_room()) {
      const ssize_t size = write(fd(), bytes.data(), bytes.size());
      if (size < 0 && errno != EAGAIN) break;
      if (size > 0) bytes = bytes.subspan(static_cast<std::size_t>(size));
    }
    return bytes.empty();
  }

 private:
  [[nodiscard]] bool await(int descriptor, short event) const {
    std::array entries{pollfd{descriptor, event, 0}, pollfd{over_.get(), POLLIN, 0}};
    return TEMP_FAILURE_RETRY(poll(entries.data(), entries.size(), -1)) > 0 &&
           entries[1].revents == 0;
  }

  UniqueFd pipe_;
  UniqueFd over_;
};

RepeatedInput::RepeatedInput() {
  struct stat status{};
  // If we were given none, a descriptor of our own has its number.
  if (fcntl(STDIN_FILENO, F_GETFD) != 0 || fstat(STDIN_FILENO, &status) != 0) return;
  if (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode)) {
    kind_ = Kind::kFile;
    start_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
  } else if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) {
    kind_ = S_ISFIFO(status.st_mode) ? Kind::kPipe : Kind::kSocket;
    kept_ = UniqueFd(memfd_create("input", MFD_CLOEXEC));
  }
}

void RepeatedInput::supply(const std::function<void(int)>& run) {
  if (kind_ == Kind::kFile) lseek(STDIN_FILENO, start_, SEEK_SET);
  if (kind_ == Kind::kFile || kind_ == Kind::kOther) return run(-1);
  PipeEnds input = make_pipe();
  std::jthread feeder;
  // Declared last, it closes first, which lets the thread be joined.
  PipeEnds over = make_pipe();
  feeder =
      std::jthread([this, pipe = std::move(input.write), end = std::move(over.read)]() mutable {
        fill(Feed(std::move(pipe), std::move(end)));
      });
  run(input.read.get());
}

void RepeatedInput::fill(const Feed& feed) {
  ByteBuffer buffer(kUsualPipeBytes);
  for (off_t sent = 0; sent < kept_size_;) {
    const ssize_t size = pread(kept_.get(), buffer.data(), buffer.size(), sent);
    if (size <= 0 || !feed.send(Bytes(buffer).first(static_cast<std::size_t>(size)))) return;
    sent += size;
  }
  if (kept_size_ == 0 && !await_first_read(feed, buffer)) return;
  while (feed.await_input()) {
    const Bytes more = take(buffer, buffer.size());
    if (more.empty() || !feed.send(more)) return;
  }
}

/// Offers the start of our input without consuming it. A pipe of one page has room again only when
/// all of that has been read.
bool RepeatedInput::await_first_read(const Feed& feed, ByteBuffer& buffer) {
  const int page = getpagesize();
  const auto most = static_cast<std::size_t>(page);
  fcntl(feed.fd(), F_SETPIPE_SZ, page);
  if (!feed.await_input()) return false;
  ssize_t size = 0;
  if (kind_ == Kind::kPipe) {
    size = tee(STDIN_FILENO, feed.fd(), most, SPLICE_F_NONBLOCK);
  } else {
    size = recv(STDIN_FILENO, buffer.data(), most, MSG_PEEK | MSG_DONTWAIT);
    if (size > 0) size = write(feed.fd(), buffer.data(), static_cast<std::size_t>(size));
  }
  if (size <= 0 || !feed.await_room()) return false;
  take(buffer, static_cast<std::size_t>(size));
  fcntl(feed.fd(), F_SETPIPE_SZ, kUsualPipeBytes);
  return true;
}

Bytes RepeatedInput::take(ByteBuffer& buffer, std::size_t most) {
  const ssize_t size = TEMP_FAILURE_RETRY(read(STDIN_FILENO, buffer.data(), most));
  if (size <= 0) return {};
  const Bytes bytes = Bytes(buffer).first(static_cast<std::size_t>(size));
  is_whole_ = is_whole_ && kept_size_ + size <= kMostKeptInput &&
              pwrite(kept_.get(), bytes.data(), bytes.size(), kept_size_) == size;
  if (is_whole_) kept_size_ += size;
  return bytes;
}

}  // namespace pmuprof
