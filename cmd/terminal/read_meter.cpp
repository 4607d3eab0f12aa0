#include "cmd/terminal/read_meter.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <optional>

#include <fmt/core.h>

#include "cmd/terminal/terminal.hpp"
#include "core/base/text.hpp"

namespace pmuprof {
namespace {

/// Output that reaches the screen, directly or through a pager, would mix with the line.
bool output_may_reach_screen(const Console& console) {
  struct stat status{};
  return console.out_is_terminal || fstat(STDOUT_FILENO, &status) != 0 ||
         S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
}

/// Nothing if one of them is a pipe, whose writer may be using the terminal.
std::optional<std::uint64_t> size_of_files(std::span<const std::string> paths) {
  std::uint64_t size = 0;
  for (const std::string& path : paths) {
    struct stat status{};
    if ((path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status)) != 0) continue;
    if (S_ISREG(status.st_mode)) size += static_cast<std::uint64_t>(status.st_size);
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) return std::nullopt;
  }
  return size;
}

std::string describe_reading(std::uint64_t read, std::uint64_t size) {
  if (size == 0 || read > size) return "reading: " + human_bytes(read);
  if (read == size) return fmt::format("read {}; naming and summing", human_bytes(size));
  return fmt::format("reading: {}% of {}", 100 * read / size, human_bytes(size));
}

void replace_terminal_line(int terminal, const std::string& text) {
  const std::string update = "\r" + text + "\033[K";
  const pid_t foreground = tcgetpgrp(terminal);
  if (foreground > 0 && foreground != getpgrp()) return;
  [[maybe_unused]] const ssize_t written = write(terminal, update.data(), update.size());
}

void draw_reading(int terminal, const ReadProgress& progress, std::uint64_t expected,
                  const std::future<void>& finished) {
  constexpr std::chrono::milliseconds kDelay{500};
  constexpr std::chrono::milliseconds kRefresh{100};
  if (finished.wait_for(kDelay) == std::future_status::ready) return;
  for (bool done = false; !done; done = finished.wait_for(kRefresh) == std::future_status::ready) {
    // Files are opened a few at a time, and one may be read twice.
    const std::uint64_t read = progress.read;
    const std::uint64_t size = std::max<std::uint64_t>(expected, progress.opened);
    replace_terminal_line(terminal, "pmuprof: " + describe_reading(read, size));
  }
  replace_terminal_line(terminal, "");
}

}  // namespace

ReadMeter::ReadMeter(const Console& console, std::span<const std::string> paths, Output output) {
  if (!console.err_is_terminal || !terminal_has_cursor()) return;
  if (output == Output::kWhileReading && output_may_reach_screen(console)) return;
  const std::optional<std::uint64_t> size = size_of_files(paths);
  if (!size) return;
  drawing_ = std::async(std::launch::async, draw_reading, console.err_descriptor,
                        std::cref(progress_), *size, finished_.get_future());
}

void ReadMeter::clear() {
  if (!drawing_.valid()) return;
  finished_.set_value();
  drawing_ = {};  // This waits for the thread.
}

}  // namespace pmuprof
