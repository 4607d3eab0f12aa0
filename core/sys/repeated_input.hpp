#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>

#include "core/base/bytes.hpp"
#include "core/base/unique_fd.hpp"

namespace pmuprof {

/// Gives each of a command's runs the same standard input. A file is rewound. What runs read from
/// a pipe or a socket is kept for the later ones; it need never end, and stays untouched if no run
/// reads it. A terminal is left to the user.
class RepeatedInput {
 public:
  RepeatedInput();

  /// Calls `run` with a descriptor for Command::input. Signals must be blocked already.
  void supply(const std::function<void(int)>& run);
  /// False once a run has read more than could be kept.
  [[nodiscard]] bool is_whole() const { return is_whole_; }

 private:
  enum class Kind : std::uint8_t { kOther, kFile, kPipe, kSocket };
  class Feed;

  void fill(const Feed& feed);
  [[nodiscard]] bool await_first_read(const Feed& feed, ByteBuffer& buffer);
  /// Reads at most that much of our own input, and keeps it.
  Bytes take(ByteBuffer& buffer, std::size_t most);

  Kind kind_ = Kind::kOther;
  off_t start_ = 0;  ///< Of a file.
  UniqueFd kept_;
  off_t kept_size_ = 0;
  bool is_whole_ = true;
};

}  // namespace pmuprof
