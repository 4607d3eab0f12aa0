#pragma once

#include <sys/stat.h>

#include <chrono>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "core/perfdata/write/writer.hpp"
#include "core/stream/progress.hpp"

namespace pmuprof {

/// The files of one session: their names, and which of them are kept.
class FileSeries : NonMovable {
 public:
  /// Throws UsageError if `output` is no place for several files.
  FileSeries(OutputOptions output, std::optional<std::uint64_t> most_files);

  /// As the user named it.
  [[nodiscard]] const OutputOptions& plain() const { return output_; }
  /// With the time after the name, as perf spells it. No file has that name yet.
  OutputOptions next();
  /// Takes a complete file, and removes the oldest if there are too many.
  void add(WrittenFile file);
  /// Those added since the last call. Any thread may ask.
  std::vector<WrittenFile> take_news();

 private:
  using Centiseconds = std::chrono::duration<std::int64_t, std::centi>;

  struct Kept {
    std::string path;
    struct stat status{};
  };

  OutputOptions output_;
  std::optional<std::uint64_t> most_files_;
  Centiseconds last_stamp_{};
  std::deque<Kept> kept_;
  std::mutex mutex_;  ///< Guards the next.
  std::vector<WrittenFile> news_;
};

}  // namespace pmuprof
