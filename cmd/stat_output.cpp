#include "cmd/stat_output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <ostream>

#include "cmd/terminal/terminal.hpp"
#include "core/sys/trusted_path.hpp"

namespace pmuprof {

StatOutput::StatOutput(const Console& console, std::string path, bool append)
    : console_(console), path_(std::move(path)), to_out_(path_ == "-"), must_truncate_(!append) {
  if (path_.empty() || to_out_) return;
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
  if (!file_) {
    *(to_out_ ? console_.out : console_.err) << text << std::flush;
    return;
  }
  // A pipe or a device has no length, and says so with EINVAL.
  if (std::exchange(must_truncate_, false) && ftruncate(file_.get(), 0) != 0 && errno != EINVAL) {
    throw_errno("cannot write " + path_);
  }
  write_text(file_, path_, text);
}

TextStyle StatOutput::style() const {
  if (file_) return {};
  return to_out_ ? output_style(console_) : message_style(console_);
}

}  // namespace pmuprof
