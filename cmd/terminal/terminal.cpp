#include "cmd/terminal/terminal.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <optional>

#include "cmd/terminal/ignored_signal.hpp"
#include "core/base/text.hpp"
#include "core/sys/trusted_path.hpp"

namespace pmuprof {
namespace {

std::optional<std::string_view> environment_value(const char* name) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any
  if (value == nullptr) return std::nullopt;
  return value;
}

winsize terminal_size() {
  winsize size{};
  if (ioctl(isatty(STDOUT_FILENO) != 0 ? STDOUT_FILENO : STDERR_FILENO, TIOCGWINSZ, &size) != 0 ||
      size.ws_col == 0) {
    return {.ws_row = 24, .ws_col = 80};
  }
  return size;
}

bool terminal_is_dumb() { return environment_value("TERM") == "dumb"; }

/// False if the pager could not be started.
bool run_pager(std::string_view pager, std::string_view text) {
  constexpr int kShellCannotRun = 126;
  constexpr int kShellNotFound = 127;
  // By default less shows colours, and leaves the text on the screen.
  const std::string script = "export LESS=\"${LESS-FRX}\"; " + std::string(pager);
  FILE* const pipe = popen(script.c_str(), "we");  // NOLINT(cert-env33-c): PAGER is a shell command
  if (pipe == nullptr) return false;
  // The reader may quit early or press Ctrl-C, and the pager must still be waited for.
  const IgnoredSignal broken_pipe(SIGPIPE);
  const IgnoredSignal interrupt(SIGINT);
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), pipe));
  const int code = WEXITSTATUS(pclose(pipe));
  return code != kShellCannotRun && code != kShellNotFound;
}

bool holds_a_recording(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  std::string magic(8, ' ');
  std::ifstream(path, std::ios::binary).read(magic.data(), std::ssize(magic));
  return magic == "PERFILE2" || magic == "2ELIFREP" || magic == "PERFFILE";
}

mode_t mode_of_new_files() {
  const mode_t mask = umask(0);
  umask(mask);
  return DEFFILEMODE & ~mask;
}

bool is_open_as(int descriptor, const struct stat& file) {
  struct stat open{};
  return fstat(descriptor, &open) == 0 && open.st_dev == file.st_dev && open.st_ino == file.st_ino;
}

/// A new file would leave its other names, or our own streams, with the old one.
bool must_keep_inode(const struct stat& file) {
  return !S_ISREG(file.st_mode) || file.st_nlink > 1 || is_open_as(STDOUT_FILENO, file) ||
         is_open_as(STDERR_FILENO, file);
}

/// Writes beside the file and then renames, so that a failure leaves what was there. False, with
/// nothing done, for what can only be written in place.
bool replace_file(const std::string& path, std::string_view text) {
  // Names such as /dev/stdout stand for a file that is already open.
  if (path.starts_with("/dev/std") || path.starts_with("/dev/fd/") || path.starts_with("/proc/"))
    return false;
  const std::string target = follow_trusted_links(path);
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && (must_keep_inode(old) || access(path.c_str(), W_OK) != 0)) return false;
  std::string draft = target.substr(0, target.rfind('/') + 1) + ".pmuprof-XXXXXX";
  const UniqueFd file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file && (errno == ENOSPC || errno == EDQUOT)) refuse_output(path, errno_text(errno));
  if (!file) return false;
  bool is_renamed = false;
  try {
    write_text(file, path, text);
    is_renamed =
        (!exists || fchown(file.get(), old.st_uid, old.st_gid) == 0) &&
        fchmod(file.get(), exists ? old.st_mode & ACCESSPERMS : mode_of_new_files()) == 0 &&
        rename(draft.c_str(), target.c_str()) == 0;
  } catch (const Error&) {
    unlink(draft.c_str());
    throw;
  }
  if (!is_renamed) unlink(draft.c_str());
  return is_renamed;
}

}  // namespace

bool terminal_has_cursor() { return environment_value("TERM") && !terminal_is_dumb(); }

TextStyle output_style(const Console& console) {
  if (!console.out_is_terminal) return {};
  const auto columns = parse_unsigned(environment_value("COLUMNS").value_or(""), 10).value_or(0);
  return {.width = columns > 0 ? columns : terminal_size().ws_col,
          .colour = environment_value("NO_COLOR").value_or("").empty() && !terminal_is_dumb()};
}

TextStyle message_style(Console console) {
  console.out_is_terminal = console.err_is_terminal;
  return output_style(console);
}

void page(const Console& console, std::string_view text) {
  if (console.out_is_terminal && !terminal_is_dumb() &&
      std::ranges::count(text, '\n') >= terminal_size().ws_row) {
    const std::string_view pager = trim(environment_value("PAGER").value_or("less -R 2>/dev/null"));
    console.out->flush();
    if (!pager.empty() && run_pager(pager, text)) return;
  }
  *console.out << text;
}

void refuse_to_overwrite_recording(const std::string& path) {
  if (!holds_a_recording(path)) return;
  throw UsageError(path + " is a recording, and -o would overwrite it", "To read it, use -i.");
}

void write_output_file(const std::string& path, std::string_view text) {
  refuse_to_overwrite_recording(path);
  // Past `ulimit -f` a write should fail, and not kill us.
  const IgnoredSignal size_limit(SIGXFSZ);
  if (!replace_file(path, text)) write_text(open_for_writing(path, O_TRUNC), path, text);
}

void write_text(const UniqueFd& file, const std::string& path, std::string_view text) {
  while (!text.empty()) {
    const ssize_t size = TEMP_FAILURE_RETRY(write(file.get(), text.data(), text.size()));
    if (size < 0) refuse_output(path, errno_text(errno));
    text.remove_prefix(static_cast<std::size_t>(size));
  }
}

}  // namespace pmuprof
