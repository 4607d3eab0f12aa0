#include "cmd/stat_output.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <ostream>

#include "cmd/terminal/ignored_signal.hpp"
#include "cmd/terminal/terminal.hpp"
#include "core/sys/trusted_path.hpp"

namespace pmuprof {

StatOutput::StatOutput(const Console& console, std::string path, Mode mode)
    : console_(console), path_(std::move(path)), to_out_(path_ == "-"), mode_(mode) {
  if (path_.empty() || to_out_) return;
  refuse_to_overwrite_recording(path_);
  file_ = open_for_writing(path_, O_APPEND);
}

StatOutput::StatOutput(const Console& console, int descriptor)
    : console_(console),
      path_("descriptor " + std::to_string(descriptor)),
      to_out_(descriptor == STDOUT_FILENO) {
  if (to_out_ || descriptor == STDERR_FILENO) return;
  file_ = UniqueFd(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  if (!file_ || (fcntl(file_.get(), F_GETFL) & O_ACCMODE) == O_RDONLY) {
    throw Error(path_ + " is not open for writing",
                "Open it in the shell, as with " + std::to_string(descriptor) + ">FILE.");
  }
}

void StatOutput::write(std::string_view text) {
  const std::string whole = std::exchange(heading_, {}).append(text);
  if (!file_) {
    *(to_out_ ? console_.out : console_.err) << whole << std::flush;
    return;
  }
  struct stat status{};
  const bool is_regular = fstat(file_.get(), &status) == 0 && S_ISREG(status.st_mode);
  if (is_regular && mode_ == Mode::kReplace) return write_output_file(path_, whole);
  if (std::exchange(mode_, Mode::kAppend) == Mode::kFollow && is_regular &&
      ftruncate(file_.get(), 0) != 0) {
    throw_errno("cannot write " + path_);
  }
  add_whole(whole);
}

/// A fragment of a line would pass for a smaller count.
void StatOutput::add_whole(std::string_view text) const {
  const IgnoredSignal size_limit(SIGXFSZ);
  struct stat before{};
  const bool can_undo = fstat(file_.get(), &before) == 0 && S_ISREG(before.st_mode);
  try {
    write_text(file_, path_, text);
  } catch (const Error&) {
    if (can_undo && ftruncate(file_.get(), before.st_size) != 0)
      throw_errno("cannot write " + path_);
    throw;
  }
}

bool StatOutput::is_standard_output() const {
  struct stat ours{};
  struct stat standard{};
  // /dev/null mixes nothing.
  return to_out_ || (file_ && fstat(file_.get(), &ours) == 0 && !S_ISCHR(ours.st_mode) &&
                     fstat(STDOUT_FILENO, &standard) == 0 && ours.st_dev == standard.st_dev &&
                     ours.st_ino == standard.st_ino);
}

TextStyle StatOutput::style() const {
  if (file_) return {};
  return to_out_ ? output_style(console_) : message_style(console_);
}

}  // namespace pmuprof
