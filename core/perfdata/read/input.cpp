#include "core/perfdata/read/input.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "core/base/error.hpp"
#include "core/perfdata/records/limits.hpp"

namespace pmuprof {
namespace {

constexpr std::size_t kSmallestPipeBuffer = std::size_t{256} * 1024;
/// How often memory is let go of, and progress counted. A multiple of every page size.
constexpr std::size_t kInputStep = std::size_t{512} << 10;

UniqueFd open_input(const std::string& path) {
  UniqueFd fd(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                          : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (fd) return fd;
  const int error = errno;
  std::string cure;
  if (error == ENOENT)
    cure = "Make a recording with `pmuprof record`, or name one with -i (- is standard input).";
  if (error == ENOENT && access((path + ".0").c_str(), F_OK) == 0)
    cure = "The ranks of a parallel job have a file each. Name one, such as " + path + ".0.";
  if (error == EACCES)
    cure = "A recording is private: read it as the user who made it, or chown it.";
  throw Error("cannot open " + path + ": " + errno_text(error), cure);
}

}  // namespace

Input::Input(const std::string& path, ReadProgress* progress)
    : name_(path == "-" ? "standard input" : path), fd_(open_input(path)), progress_(progress) {
  if (isatty(fd_.get()) != 0)
    throw Error(name_ + " is a terminal, not a recording", "Name a recording with -i.");
  struct stat status{};
  if (fstat(fd_.get(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  const auto size = static_cast<std::size_t>(status.st_size);
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd_.get(), 0);
  if (start == MAP_FAILED) return;  // It is then read like a pipe.
  mapping_ = {static_cast<std::byte*>(start), size};
  owns_mapping_ = true;
  fd_.reset();
  ahead_ = mapping_;
  at_end_ = true;
  if (progress_ != nullptr) progress_->opened += size;
}

Input::~Input() {
  if (paging_.valid()) paging_.wait();
  if (owns_mapping_) munmap(mapping_.data(), mapping_.size());
}

std::unique_ptr<Input> Input::from_mark() const {
  if (!mark_) return nullptr;
  auto again = std::make_unique<Input>(mark_->ahead);
  again->position_ = mark_->position;
  again->mapping_ = mapping_;
  return again;
}

// The buffer grows with what arrives and not with `size`, which may be a damaged field.
void Input::fill(std::uint64_t size) {
  std::size_t held = ahead_.size();
  if (held != 0) std::memmove(buffer_.data(), ahead_.data(), held);
  while (held < size && !at_end_) {
    if (held == buffer_.size()) {
      kPipeBufferLimit.check(held + 1);
      buffer_.resize(std::max(kSmallestPipeBuffer, 2 * held));
    }
    const ssize_t got = TEMP_FAILURE_RETRY(read(fd_.get(), &buffer_[held], buffer_.size() - held));
    if (got < 0) throw_errno("cannot read " + name_);
    at_end_ = got == 0;
    held += static_cast<std::size_t>(got);
  }
  ahead_ = Bytes(buffer_).first(held);
}

// A record that still waits to be sorted is safe: its page comes back when it is touched. That is
// why each step lets go of everything from the start.
void Input::take_step() {
  const bool is_large = owns_mapping_ && mapping_.size() >= 32 * kInputStep;
  const std::size_t step = is_large ? 4 * kInputStep : kInputStep;
  const std::size_t step_start = position_ / step * step;
  next_step_ = step_start + step;
  count_as_read(position_);
  if (mapping_.empty()) return;
  const std::span<std::byte> behind = mapping_.first(step_start - std::min(step_start, step));
  if (!is_large) {
    madvise(behind.data(), behind.size(), MADV_DONTNEED);
    return;
  }
  // Mapping pages and letting them go is a sixth of the reader's work, so another thread does it.
  const std::span<std::byte> ahead = mapping_.subspan(std::min(next_step_, mapping_.size()));
  if (paging_.valid()) paging_.wait();
  paging_ = std::async([behind, ahead, step] {
    madvise(ahead.data(), std::min(step, ahead.size()), MADV_POPULATE_READ);
    madvise(behind.data(), behind.size(), MADV_DONTNEED);
  });
}

void Input::count_as_read(std::uint64_t position) {
  if (progress_ != nullptr && position > counted_)
    progress_->read += position - std::exchange(counted_, position);
}

}  // namespace pmuprof
