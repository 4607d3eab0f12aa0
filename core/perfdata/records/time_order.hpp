#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "core/base/ids.hpp"
#include "core/perfdata/records/record.hpp"

namespace pmuprof {

inline constexpr Nanos kEndOfTime = std::numeric_limits<Nanos>::max();

struct TimedRecord {
  Nanos time = 0;
  Record record;
  std::uint32_t tag = 0;  ///< Whatever was pushed with it, such as its ring or its event.
};

/// Puts records in time order; those of equal time keep the order in which they came.
///
/// Each ring is sorted already, so records arrive as a few long runs, which are merged.
class TimeOrder {
 public:
  /// Keeps a copy of the record, aligned to 8 bytes.
  void push(Nanos time, Record record, std::uint32_t tag = 0);
  /// Keeps only a pointer, so the record must stay in place until it is released.
  void push_borrowed(Nanos time, Record record, std::uint32_t tag = 0) {
    add({.time = time, .record = record.bytes().data(), .tag = tag, .block = kBorrowed});
  }

  /// The oldest record, if its time is at most `limit`. It is valid until the next push or pop.
  [[gnu::always_inline]] std::optional<TimedRecord> pop(Nanos limit) {
    if (open_run_ != entries_.size()) close_run();
    if (runs_.empty() || runs_.front().time > limit) return std::nullopt;

    Run& run = runs_.front();
    const Entry& entry = entries_[run.next++];
    if (run.next == run.end) {
      run = runs_.back();
      runs_.pop_back();
    } else {
      run.time = entries_[run.next].time;
      // A round is larger than the cache, so its records have left it since they were queued.
      const std::byte* const later = entries_[std::min(run.next + kFetchAhead, run.end - 1)].record;
      __builtin_prefetch(later);
      __builtin_prefetch(later + kCacheLine);
    }
    if (runs_.size() > 1) sink_first_run();
    --size_;
    if (entry.block != kBorrowed) release_copy(entry.block);
    const Record record({entry.record, load<perf_event_header>(entry.record).size});
    return TimedRecord{.time = entry.time, .record = record, .tag = entry.tag};
  }

  /// Calls `visit(const TimedRecord&)` for each record up to and including `limit`.
  template <typename Visit>
  void release(Nanos limit, Visit visit) {
    while (const std::optional<TimedRecord> next = pop(limit)) visit(*next);
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  /// The time of the next record to be popped; kEndOfTime if there is none.
  [[nodiscard]] Nanos oldest() const {
    return std::min(runs_.empty() ? kEndOfTime : runs_.front().time,
                    open_run_ == entries_.size() ? kEndOfTime : entries_[open_run_].time);
  }
  /// The highest time ever pushed.
  [[nodiscard]] Nanos newest() const { return newest_; }

 private:
  static constexpr std::uint32_t kBorrowed = std::numeric_limits<std::uint32_t>::max();

  static constexpr std::size_t kFetchAhead = 8;
  static constexpr std::size_t kCacheLine = 64;

  struct Entry {
    Nanos time;
    const std::byte* record;
    std::uint32_t tag;
    std::uint32_t block;
  };

  /// The entries [next, end), which are sorted; `time` is that of the first.
  struct Run {
    Nanos time;
    std::size_t next;
    std::size_t end;

    bool operator>(const Run& other) const {
      return time != other.time ? time > other.time : next > other.next;
    }
  };

  /// Room for copies, used again once all of them have been released.
  struct Block {
    ByteBuffer bytes;
    std::size_t used = 0;
    std::size_t records = 0;
  };

  [[gnu::always_inline]] void add(Entry entry) {
    if (open_run_ == entries_.size() || entry.time < entries_.back().time)
      prepare_to_add(entry.time);
    entries_.emplace_back() = entry;
    newest_ = std::max(newest_, entry.time);
    ++size_;
  }

  void prepare_to_add(Nanos time);
  void release_copy(std::uint32_t block);
  void close_run();
  void sink_first_run();
  void drop_released_entries();
  void start_block();

  std::vector<Entry> entries_;
  std::size_t open_run_ = 0;  ///< Where the run that is still growing starts.
  std::vector<Run> runs_;     ///< A heap, the oldest first.
  std::vector<Block> blocks_;
  std::vector<std::uint32_t> free_blocks_;
  std::uint32_t filling_ = kBorrowed;
  std::size_t size_ = 0;
  Nanos newest_ = 0;
};

}  // namespace pmuprof
