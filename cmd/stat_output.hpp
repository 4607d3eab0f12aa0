#pragma once

#include <string>
#include <string_view>

#include "cmd/terminal/console.hpp"
#include "core/base/unique_fd.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {

/// Where `stat` writes. A file is opened at once, so that a bad path costs no run, but keeps what
/// it holds until there is something to put in its place.
class StatOutput {
 public:
  /// "-" is standard output. An empty `path` is standard error.
  StatOutput(const Console& console, std::string path, bool append);
  /// To a descriptor that the caller opened, wherever that stands.
  StatOutput(const Console& console, int descriptor);

  void write(std::string_view text);
  [[nodiscard]] bool is_standard_error() const { return !file_ && !to_out_; }
  [[nodiscard]] TextStyle style() const;

 private:
  Console console_;
  std::string path_;
  bool to_out_ = false;
  bool must_truncate_ = false;
  UniqueFd file_;
};

}  // namespace pmuprof
