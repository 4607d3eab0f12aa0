#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <vector>

#include "core/capture/batch.hpp"

namespace pmuprof {

/// Carries batches from one thread to another. Pushing never waits: the producer keeps the queue
/// bounded by looking at bytes() and shedding load.
class BatchQueue {
 public:
  void push(Batch batch);
  /// Until this call, the consumer may sleep through what has been pushed.
  void wake() { changed_.notify_one(); }
  /// Waits until there is a batch to pop; false once the queue is closed and empty.
  bool wait();
  /// The batches that have come since the last call. Each stays in place until it is popped.
  std::vector<const Batch*> arrivals();
  /// The oldest, which must have been among the arrivals.
  Batch pop();
  void close();

  /// Spent buffers go back the other way, since fresh memory is several times slower to fill.
  void recycle(ByteBuffer buffer);
  /// An empty one, which has no capacity if none is left.
  ByteBuffer take_spare();
  void free_spares_above(std::size_t capacity);

  [[nodiscard]] std::size_t bytes() const;

 private:
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Batch> batches_;
  std::vector<ByteBuffer> spares_;
  std::size_t announced_ = 0;  ///< How many of them arrivals() has given.
  std::size_t bytes_ = 0;
  bool closed_ = false;
};

}  // namespace pmuprof
