#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/base/ids.hpp"

namespace pmuprof {

/// Says up to which time the records that wait to be sorted may be released.
///
/// Invariant: no record still to come is older than `limit()`. A recorder drains its rings one
/// after another in each round, so a round overlaps the next in time, but not the one after that.
/// perf_event__process_finished_round() in perf has the same rule:
///
///     round 1   |--------a|
///     round 2        |----------b|        at its end, release up to a
///     round 3              |---------|    at its end, release up to b
///
/// A file without rounds is searched for its times, which then give the limit.
class ReleaseRule {
 public:
  /// How much is read between releases once those times are known.
  static constexpr std::uint64_t kBytesBetweenReleases = std::uint64_t{128} << 10U;

  [[nodiscard]] Nanos limit() const { return limit_; }
  [[nodiscard]] bool uses_rounds() const { return uses_rounds_; }
  void stop_using_rounds() { uses_rounds_ = false; }

  void note_queued(std::uint64_t bytes) {
    new_bytes_ += bytes;
    waiting_bytes_ += bytes;
  }
  void note_released(std::uint64_t bytes) { waiting_bytes_ -= bytes; }
  /// Whether so much has been queued that the limit should move without waiting for a round.
  [[nodiscard]] bool is_overdue() const {
    return new_bytes_ >= (uses_rounds_ ? kLongestRound : kBytesBetweenReleases);
  }

  /// In both of these, `newest` is the highest time queued so far.
  void end_round(Nanos newest) {
    limit_ = std::exchange(newest_of_last_round_, newest);
    new_bytes_ = 0;
  }
  /// Gives up the invariant rather than hold more than kMostWaitingBytes.
  void advance_to(Nanos oldest_to_come, Nanos newest) {
    limit_ = waiting_bytes_ > kMostWaitingBytes ? std::max(oldest_to_come, newest) : oldest_to_come;
    new_bytes_ = 0;
  }

 private:
  static constexpr std::uint64_t kLongestRound = std::uint64_t{32} << 20U;
  static constexpr std::uint64_t kMostWaitingBytes = std::uint64_t{1} << 30U;

  Nanos limit_ = 0;
  Nanos newest_of_last_round_ = 0;
  std::uint64_t new_bytes_ = 0;  ///< Queued since the limit last moved.
  std::uint64_t waiting_bytes_ = 0;
  bool uses_rounds_ = true;
};

}  // namespace pmuprof
