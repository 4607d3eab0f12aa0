#include "core/capture/ring.hpp"

#include <algorithm>
#include <atomic>

#include "core/perfdata/records/record.hpp"

namespace pmuprof {

Ring::Ring(std::span<std::byte> memory, std::size_t page_size)
    : control_(reinterpret_cast<perf_event_mmap_page*>(memory.data())),
      data_(memory.subspan(page_size)) {}

void Ring::copy(std::uint64_t position, std::size_t size, ByteBuffer& out) const {
  const std::size_t start = position % data_.size();
  const std::size_t before_wrap = std::min(size, data_.size() - start);
  append(out, data_.subspan(start, before_wrap));
  append(out, data_.first(size - before_wrap));
}

void Ring::release_until(std::uint64_t position) const {
  // Keeps the copying ahead of the kernel's reuse of that room.
  std::atomic_ref(control_->data_tail).store(position, std::memory_order_release);
}

// Such a sample ends in the size of the room, the room, and how much of it is used.
void Ring::copy_without_spare_room(std::uint64_t from, std::uint64_t to, std::size_t stack_room,
                                   ByteBuffer& out) const {
  constexpr std::size_t kWord = sizeof(std::uint64_t);
  const auto word_at = [this](std::uint64_t position) { return &data_[position % data_.size()]; };
  while (from < to) {
    auto header = load<perf_event_header>(word_at(from));
    const std::uint64_t end = header.size < kWord ? to : from + header.size;
    const std::uint64_t room_at = end - kWord - stack_room;
    if (header.type != PERF_RECORD_SAMPLE || header.size < stack_room + (3 * kWord) ||
        load<std::uint64_t>(word_at(room_at - kWord)) != stack_room) {
      copy(from, end - from, out);
    } else {
      const auto used = load<std::uint64_t>(word_at(end - kWord));
      const std::uint64_t kept = std::clamp<std::uint64_t>(padded_size(used), kWord, stack_room);
      header.size = static_cast<std::uint16_t>(header.size - (stack_room - kept));
      append(out, bytes_of(header));
      copy(from + kWord, room_at - from - (2 * kWord), out);
      append(out, bytes_of(kept));
      copy(room_at, kept, out);
      append(out, bytes_of(used));
    }
    from = end;
    release_until(std::min(from, to));
  }
}

void Ring::drain(ByteBuffer& out, std::size_t stack_room) {
  // Pairs with the kernel's write barrier between a record and the head that announces it.
  const std::uint64_t head = std::atomic_ref(control_->data_head).load(std::memory_order_acquire);
  const std::uint64_t tail = control_->data_tail;
  if (head == tail) return;

  const std::size_t size = head - tail;
  if (stack_room == 0) {
    copy(tail, size, out);
  } else {
    copy_without_spare_room(tail, head, stack_room, out);
  }

  constexpr std::size_t kRoomForASample = 512;
  was_full_ = data_.size() - size < std::max(kRoomForASample, data_.size() / 32);
  release_until(head);
  // The kernel may have gone on writing during the copy.
  const std::uint64_t fill =
      std::atomic_ref(control_->data_head).load(std::memory_order_acquire) - tail;
  always_had_room_ = always_had_room_ && fill + (2 * kMaxRecordSize) < data_.size();
}

}  // namespace pmuprof
