#include "cmd/stat_output.hpp"

#include <fcntl.h>

#include <cerrno>
#include <ostream>

#include "cmd/terminal.hpp"
#include "core/perfdata/trusted_path.hpp"

namespace pmuprof {

StatOutput::StatOutput(const Console& console, std::string path, bool append)
    : console_(console), path_(std::move(path)), to_out_(path_ == "-"), must_truncate_(!append) {
  if (path_.empty() || to_out_) return;
  file_ = open_for_writing(path_, O_APPEND);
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
  Console console = console_;
  if (!to_out_) console.out_is_terminal = console.err_is_terminal;
  return output_style(console);
}

}  // namespace pmuprof
