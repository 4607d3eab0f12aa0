#include "core/stretch/file_series.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <utility>

namespace pmuprof {
namespace {

std::optional<struct stat> status_of_name(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

/// A new file may get the inode of one that was removed.
bool is_untouched(const struct stat& before, const struct stat& now) {
  return before.st_dev == now.st_dev && before.st_ino == now.st_ino &&
         before.st_size == now.st_size && before.st_mtim.tv_sec == now.st_mtim.tv_sec &&
         before.st_mtim.tv_nsec == now.st_mtim.tv_nsec;
}

std::string time_stamp(std::int64_t centiseconds) {
  constexpr std::int64_t kInSecond = 100;
  const std::time_t seconds = centiseconds / kInSecond;
  std::tm local{};
  localtime_r(&seconds, &local);
  std::array<char, 32> text{};
  const std::size_t length = std::strftime(text.data(), text.size(), "%Y%m%d%H%M%S", &local);
  return fmt::format("{}{:02}", std::string_view(text.data(), length), centiseconds % kInSecond);
}

}  // namespace

FileSeries::FileSeries(OutputOptions output, std::optional<std::uint64_t> most_files)
    : output_(std::move(output)), most_files_(most_files) {
  struct stat status{};
  if (output_.path == "-" ||
      (stat(output_.path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))) {
    throw UsageError("--switch-output and --overwrite cannot write to " + output_.path,
                     "Give -o a file's name, to which the time is added.");
  }
}

OutputOptions FileSeries::next() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  OutputOptions named = output_;
  while (named.path == output_.path || status_of_name(named.path)) {
    last_stamp_ =
        std::max(last_stamp_ + Centiseconds(1), std::chrono::duration_cast<Centiseconds>(now));
    named.path = output_.path + "." + time_stamp(last_stamp_.count());
  }
  return named;
}

void FileSeries::add(WrittenFile file) {
  if (const auto status = status_of_name(file.path); status && most_files_)
    kept_.push_back({file.path, *status});
  for (; kept_.size() > most_files_.value_or(0); kept_.pop_front()) {
    const Kept& oldest = kept_.front();
    const auto status = status_of_name(oldest.path);
    if (status && is_untouched(oldest.status, *status)) unlink(oldest.path.c_str());
  }
  const std::lock_guard lock(mutex_);
  news_.push_back(std::move(file));
}

std::vector<WrittenFile> FileSeries::take_news() {
  const std::lock_guard lock(mutex_);
  return std::exchange(news_, {});
}

}  // namespace pmuprof
