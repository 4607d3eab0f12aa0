#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

#include "core/capture/batch.hpp"

namespace pmuprof {

/// Carries batches from one thread to another. Pushing never waits: the producer keeps the queue
/// bounded by looking at bytes() and shedding load.
class BatchQueue {
 public:
  void push(Batch batch);
  /// Waits for the next batch; nothing once the queue is closed and empty.
  std::optional<Batch> pop();
  void close();

  [[nodiscard]] std::size_t bytes() const;

 private:
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Batch> batches_;
  std::size_t bytes_ = 0;
  bool closed_ = false;
};

}  // namespace pmuprof
