#pragma once

#include <algorithm>
#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <string>

#include "core/base/bytes.hpp"
#include "core/base/non_movable.hpp"
#include "core/base/unique_fd.hpp"
#include "core/perfdata/read/read_progress.hpp"

namespace pmuprof {

/// The bytes of a file, which is mapped, or of a pipe, which is buffered. Either way, what has been
/// passed over stops taking memory.
class Input : NonMovable {
 public:
  /// "-" is standard input. Throws Error.
  explicit Input(const std::string& path, ReadProgress* progress = nullptr);
  /// The bytes must outlive it.
  explicit Input(Bytes bytes) : name_("the recording"), ahead_(bytes), at_end_(true) {}
  ~Input();

  /// At least the next `size` bytes, unless the input ends first. Valid until the next peek.
  Bytes peek(std::uint64_t size) {
    if (size > ahead_.size() && !at_end_) fill(size);
    return ahead_;
  }

  /// Passes over bytes that `peek` has shown.
  void advance(std::size_t size) {
    ahead_ = ahead_.subspan(size);
    position_ += size;
    if (position_ >= next_step_) take_step();
  }

  /// Counts all of it as read, with any part that holds no records.
  void finish() { count_as_read(std::max<std::uint64_t>(position_, mapping_.size())); }

  /// Makes the input end after `size` more bytes. All of it must have been peeked at.
  void limit(std::size_t size) { ahead_ = ahead_.first(size); }

  /// Remembers this place, if all that follows it is at hand.
  void mark() {
    if (at_end_) mark_ = Mark{ahead_, position_};
  }
  /// The same bytes over again from the mark, valid as long as this is; null if there is no mark.
  [[nodiscard]] std::unique_ptr<Input> from_mark() const;

  /// Whether what `peek` shows now stays valid for good.
  [[nodiscard]] bool is_stable() const { return at_end_; }
  [[nodiscard]] std::uint64_t position() const { return position_; }
  /// For messages.
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  struct Mark {
    Bytes ahead;
    std::uint64_t position = 0;
  };

  void fill(std::uint64_t size);
  void take_step();
  void count_as_read(std::uint64_t position);

  std::string name_;
  UniqueFd fd_;
  std::span<std::byte> mapping_;
  bool owns_mapping_ = false;
  std::optional<Mark> mark_;
  ByteBuffer buffer_;
  Bytes ahead_;
  bool at_end_ = false;
  std::uint64_t position_ = 0;
  std::uint64_t next_step_ = 0;
  std::future<void> paging_;
  ReadProgress* progress_ = nullptr;
  std::uint64_t counted_ = 0;
};

}  // namespace pmuprof
