#pragma once

#include <string_view>

#include "cmd/terminal/console.hpp"
#include "core/base/ids.hpp"
#include "core/base/non_movable.hpp"
#include "core/base/unique_fd.hpp"
#include "core/stream/progress.hpp"

namespace pmuprof {

/// A line at the foot of the terminal, below which nothing scrolls, so that it never mixes with a
/// command's own output. It shows nothing off a terminal, in the background, or for a short run.
class StatusLine : NonMovable {
 public:
  explicit StatusLine(const Console& console);
  ~StatusLine() { clear(); }

  /// Prints a recording's notices, and shows its progress here in the words of `describe`.
  [[nodiscard]] RecordListener listener(bool quiet, std::string (*describe)(const RecordProgress&));
  /// Gives the line back to the terminal.
  void clear();

 private:
  void show(Nanos elapsed, std::string_view text);

  const Console* console_;
  bool enabled_;
  Nanos next_ = 500 * kMillisecond;
  unsigned rows_ = 0;  ///< The terminal's height when the line was reserved; 0 if it is not.
  UniqueFd guard_;     ///< If it closes with no line sent, another process gives the line back.
};

}  // namespace pmuprof
