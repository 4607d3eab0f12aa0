#pragma once

#include <cstdint>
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
  enum class Mode : std::uint8_t {
    kReplace,  ///< By one write, which leaves the earlier file if it fails.
    kFollow,   ///< In place, for those who read the intervals as they come.
    kAppend,
  };

  /// "-" is standard output. An empty `path` is standard error.
  StatOutput(const Console& console, std::string path, Mode mode);
  /// To a descriptor that the caller opened, wherever that stands.
  StatOutput(const Console& console, int descriptor);

  /// Goes ahead of the next write.
  void begin_with(std::string heading) { heading_ = std::move(heading); }
  void write(std::string_view text);
  [[nodiscard]] bool is_file() const { return static_cast<bool>(file_); }
  [[nodiscard]] bool is_standard_error() const { return !file_ && !to_out_; }
  /// Under whatever name.
  [[nodiscard]] bool is_standard_output() const;
  [[nodiscard]] TextStyle style() const;

 private:
  void add_whole(std::string_view text) const;

  Console console_;
  std::string path_;
  bool to_out_ = false;
  Mode mode_ = Mode::kAppend;
  std::string heading_;
  UniqueFd file_;
};

}  // namespace pmuprof
