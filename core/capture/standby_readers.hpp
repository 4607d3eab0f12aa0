#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <thread>
#include <vector>

#include "core/base/ids.hpp"
#include "core/base/non_movable.hpp"
#include "core/sys/ring.hpp"

namespace pmuprof {

/// Threads that look at the rings in turn, and empty those that the draining thread is late for.
///
/// Beside a hundred busy threads, one that has run for a millisecond waits a hundred for its next
/// turn, and a ring of stack copies is full long before. Each of these runs so seldom that the
/// scheduler owes it the CPU when it wakes, and none depends on another.
class StandbyReaders : NonMovable {
 public:
  static constexpr std::size_t kMostBytes = std::size_t{64} << 20;

  /// A ring lasts for `time_to_fill` on a busy CPU. The rings must outlive this. Once `most_bytes`
  /// wait to be taken, the rings are left to overflow.
  StandbyReaders(std::vector<Ring*> rings, Nanos time_to_fill, std::size_t most_bytes = kMostBytes);
  ~StandbyReaders() { stop(); }

  /// Adds the records that they have read. Call it after draining the rings.
  void take(std::vector<ByteBuffer>& pieces);
  void stop();

 private:
  using Clock = std::chrono::steady_clock;

  void stand_by(const std::stop_token& stop, Clock::time_point first, Clock::duration period,
                SetAsideBuffer& buffer);
  /// False if none was late.
  bool empty_late_rings(SetAsideBuffer& buffer);

  std::vector<Ring*> rings_;
  std::ptrdiff_t most_bytes_;
  /// Below 0 for a moment if a piece is taken before its reader has counted it.
  std::atomic<std::ptrdiff_t> waiting_bytes_ = 0;
  std::deque<SetAsideBuffer> buffers_;  ///< By thread.
  std::vector<std::jthread> threads_;
};

}  // namespace pmuprof
