#pragma once

#include <future>
#include <span>
#include <string>

#include "cmd/terminal/console.hpp"
#include "core/base/non_movable.hpp"
#include "core/perfdata/read/read_progress.hpp"

namespace pmuprof {

/// While it lives, a line on the terminal says how much of some recordings has been read. It shows
/// nothing off a terminal, in the background, for a pipe, or for a short read.
class ReadMeter : NonMovable {
 public:
  enum class Output : std::uint8_t { kAfterReading, kWhileReading };

  ReadMeter(const Console& console, std::span<const std::string> paths,
            Output output = Output::kAfterReading);
  ~ReadMeter() { clear(); }

  /// For the readers.
  [[nodiscard]] ReadProgress* progress() { return &progress_; }
  /// Takes the line away for good.
  void clear();

 private:
  ReadProgress progress_;
  std::promise<void> finished_;
  std::future<void> drawing_;
};

}  // namespace pmuprof
