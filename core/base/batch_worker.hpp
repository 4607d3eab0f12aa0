#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "core/base/non_movable.hpp"

namespace pmuprof {

/// What two threads write must be this far apart, or they take cache lines from each other.
inline constexpr std::size_t kFalseSharingRange = 128;

/// The second stage of a pipeline. The caller fills a ring of kBatches batches in turn, and `take`
/// gets each one's index in that same order, so no result depends on how the threads are scheduled.
/// The thread starts with the first full batch. What `take` throws comes out of a later call.
class BatchWorker : NonMovable {
 public:
  static constexpr std::size_t kBatches = 8;

  explicit BatchWorker(std::function<void(std::size_t)> take);
  ~BatchWorker();

  /// The batch that is the caller's to fill.
  [[nodiscard]] std::size_t filling() const { return handed_over_ % kBatches; }
  /// Passes that batch on, and waits until the next is free. It may not be taken until more follow.
  void hand_over();
  /// Until all that were handed over have been taken. What `take` uses is then the caller's.
  void wait() {
    if (may_be_busy_) wait_until_left(0);
  }
  /// Waits, and then takes the batch that is being filled on this thread.
  void flush() {
    wait();
    take_(filling());
  }

 private:
  struct Shared;

  void start();
  void wait_until_left(std::size_t batches);

  std::function<void(std::size_t)> take_;
  std::size_t handed_over_ = 0;
  bool may_be_busy_ = false;
  std::unique_ptr<Shared> shared_;
};

/// For a helper thread: signals are for the thread that may come to wait for them. Those that the
/// helper causes itself, such as SIGPIPE, still act.
void block_outside_signals();

}  // namespace pmuprof
