// Counter values as read() returns them and as samples carry them.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/base/ids.hpp"

namespace pmuprof {

/// PERF_FORMAT_LOST, which headers before Linux 6.0 lack.
inline constexpr std::uint64_t kFormatLost = 1U << 4;

/// What the format leaves out is 0.
struct ReadValue {
  std::uint64_t value = 0;
  EventId id{};
  std::uint64_t lost = 0;
};

/// A view of one reading of an event or a group, under any read_format.
class ReadBlock {
 public:
  ReadBlock() = default;

  /// The block that `words` starts with; nothing if they are too few.
  static std::optional<ReadBlock> parse(std::uint64_t format, std::span<const std::uint64_t> words);
  /// Lays `values` out in `storage`, which it overwrites and which the result points into.
  static ReadBlock build(std::uint64_t format, Nanos enabled, Nanos running,
                         std::span<const ReadValue> values, std::vector<std::uint64_t>& storage);
  /// How many words a reading of `members` events takes.
  static std::size_t words_needed(std::uint64_t format, std::size_t members);

  /// The number of values: the leader's first, then its siblings'.
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::uint64_t format() const { return format_; }
  [[nodiscard]] std::span<const std::uint64_t> words() const { return words_; }

  [[nodiscard]] Nanos enabled() const {
    return has(PERF_FORMAT_TOTAL_TIME_ENABLED) ? words_[1] : 0;
  }
  [[nodiscard]] Nanos running() const {
    return has(PERF_FORMAT_TOTAL_TIME_RUNNING) ? words_[time_words(format_)] : 0;
  }

  ReadValue operator[](std::size_t member) const {
    // A lone event's value stands ahead of the times, where a group has its size.
    const bool group = has(PERF_FORMAT_GROUP);
    std::size_t at = time_words(format_) + (group ? 1 + (member * member_words(format_)) : 0);
    ReadValue result{.value = words_[group ? at : 0]};
    if (has(PERF_FORMAT_ID)) result.id = EventId{words_[++at]};
    if (has(kFormatLost)) result.lost = words_[++at];
    return result;
  }

 private:
  ReadBlock(std::uint64_t format, std::span<const std::uint64_t> words, std::size_t size)
      : format_(format), words_(words), size_(size) {}

  [[nodiscard]] bool has(std::uint64_t bit) const { return (format_ & bit) != 0; }

  static std::size_t time_words(std::uint64_t format) {
    return ((format & PERF_FORMAT_TOTAL_TIME_ENABLED) != 0 ? 1U : 0U) +
           ((format & PERF_FORMAT_TOTAL_TIME_RUNNING) != 0 ? 1U : 0U);
  }
  static std::size_t member_words(std::uint64_t format) {
    return 1U + ((format & PERF_FORMAT_ID) != 0 ? 1U : 0U) +
           ((format & kFormatLost) != 0 ? 1U : 0U);
  }

  std::uint64_t format_ = 0;
  std::span<const std::uint64_t> words_;
  std::size_t size_ = 0;
};

}  // namespace pmuprof
