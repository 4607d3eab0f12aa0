#include "core/rewrite/batch_queue.hpp"

#include <algorithm>
#include <utility>

namespace pmuprof {

void BatchQueue::push(Batch batch) {
  const std::lock_guard lock(mutex_);
  bytes_ += batch.memory();
  batches_.push_back(std::move(batch));
}

bool BatchQueue::wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return closed_ || !batches_.empty(); });
  return !batches_.empty();
}

std::vector<const Batch*> BatchQueue::arrivals() {
  const std::lock_guard lock(mutex_);
  std::vector<const Batch*> arrived;
  while (announced_ < batches_.size()) arrived.push_back(&batches_[announced_++]);
  return arrived;
}

Batch BatchQueue::pop() {
  const std::lock_guard lock(mutex_);
  --announced_;
  Batch batch = std::move(batches_.front());
  batches_.pop_front();
  bytes_ -= batch.memory();
  return batch;
}

void BatchQueue::close() {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  changed_.notify_one();
}

void BatchQueue::recycle(ByteBuffer buffer) {
  constexpr std::size_t kMostSpares = 32;
  constexpr std::size_t kMostSpareBytes = std::size_t{64} << 20U;
  constexpr std::size_t kAlwaysKeptBytes = std::size_t{512} << 10U;
  if (buffer.capacity() == 0) return;
  // Dozens are in use at once, and each would otherwise grow to the size of the largest burst.
  if (buffer.capacity() > std::max(kAlwaysKeptBytes, 8 * buffer.size())) return;
  buffer.clear();
  const std::lock_guard lock(mutex_);
  std::size_t bytes = buffer.capacity();
  for (const ByteBuffer& spare : spares_) bytes += spare.capacity();
  if (spares_.size() < kMostSpares && bytes <= kMostSpareBytes)
    spares_.push_back(std::move(buffer));
}

ByteBuffer BatchQueue::take_spare() {
  const std::lock_guard lock(mutex_);
  if (spares_.empty()) return {};
  ByteBuffer spare = std::move(spares_.back());
  spares_.pop_back();
  return spare;
}

void BatchQueue::free_spares_above(std::size_t capacity) {
  std::vector<ByteBuffer> freed;  // After the lock is released, since that takes a while.
  const std::lock_guard lock(mutex_);
  for (ByteBuffer& spare : std::exchange(spares_, {}))
    (spare.capacity() > capacity ? freed : spares_).push_back(std::move(spare));
}

std::size_t BatchQueue::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

}  // namespace pmuprof
