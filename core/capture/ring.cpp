#include "core/capture/ring.hpp"

#include <algorithm>
#include <atomic>

namespace pmuprof {

Ring::Ring(std::span<std::byte> memory, std::size_t page_size)
    : control_(reinterpret_cast<perf_event_mmap_page*>(memory.data())),
      data_(memory.subspan(page_size)) {}

void Ring::drain(ByteBuffer& out) {
  // Pairs with the kernel's write barrier between a record and the head that announces it.
  const std::uint64_t head = std::atomic_ref(control_->data_head).load(std::memory_order_acquire);
  const std::uint64_t tail = control_->data_tail;
  if (head == tail) return;

  const std::size_t size = head - tail;
  const std::size_t start = tail % data_.size();
  const std::size_t before_wrap = std::min(size, data_.size() - start);
  append(out, data_.subspan(start, before_wrap));
  append(out, data_.first(size - before_wrap));

  constexpr std::size_t kRoomForASample = 512;
  was_full_ = data_.size() - size < std::max(kRoomForASample, data_.size() / 32);
  // Keeps the copy above ahead of the kernel's reuse of that room.
  std::atomic_ref(control_->data_tail).store(head, std::memory_order_release);
}

}  // namespace pmuprof
