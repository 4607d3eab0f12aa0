#include "cmd/terminal/held_output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "core/base/error.hpp"

namespace pmuprof {

HeldOutput::HeldOutput() : file_(std::tmpfile(), std::fclose) {
  if (!file_) throw_errno("cannot make a file in /tmp for the command's output", "Give --stdio.");
  fcntl(fileno(file_.get()), F_SETFD, FD_CLOEXEC);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (isatty(stream) == 0) continue;
    originals_.at(stream == STDOUT_FILENO ? 0 : 1) = UniqueFd(fcntl(stream, F_DUPFD_CLOEXEC, 0));
    dup2(fileno(file_.get()), stream);
  }
}

HeldOutput::~HeldOutput() {
  if (originals_[0]) dup2(originals_[0].get(), STDOUT_FILENO);
  if (originals_[1]) dup2(originals_[1].get(), STDERR_FILENO);
  std::array<char, 4096> block{};
  ssize_t size = 0;
  for (off_t offset = 0;
       (size = pread(fileno(file_.get()), block.data(), block.size(), offset)) > 0;
       offset += size) {
    size = write(STDOUT_FILENO, block.data(), static_cast<std::size_t>(size));
    if (size <= 0) return;
  }
}

}  // namespace pmuprof
