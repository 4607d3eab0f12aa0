#include "core/sys/ring.hpp"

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
  // Pairs with the load of data_tail in __perf_output_begin(), which may then overwrite those
  // bytes.
  std::atomic_ref(control_->data_tail).store(position, std::memory_order_release);
}

// perf_output_sample_ustack() ends a sample with `size`, `data[size]` and `dyn_size`. It takes up
// all of `size` in the ring, though only `dyn_size` bytes of the data are valid.
void Ring::copy_trimming_stacks(std::uint64_t from, std::uint64_t to, std::size_t stack_size,
                                ByteBuffer& out) const {
  constexpr std::size_t kWord = sizeof(std::uint64_t);
  const auto word_at = [this](std::uint64_t position) { return &data_[position % data_.size()]; };
  while (from < to) {
    auto header = load<perf_event_header>(word_at(from));
    const std::uint64_t end = header.size < kWord ? to : from + header.size;
    const std::uint64_t data_at = end - kWord - stack_size;
    if (header.type != PERF_RECORD_SAMPLE || header.size < stack_size + (3 * kWord) ||
        load<std::uint64_t>(word_at(data_at - kWord)) != stack_size) {
      copy(from, end - from, out);
    } else {
      const auto dyn_size = load<std::uint64_t>(word_at(end - kWord));
      const std::uint64_t kept =
          std::clamp<std::uint64_t>(padded_size(dyn_size), kWord, stack_size);
      header.size = static_cast<std::uint16_t>(header.size - (stack_size - kept));
      append(out, bytes_of(header));
      copy(from + kWord, data_at - from - (2 * kWord), out);
      append(out, bytes_of(kept));
      copy(data_at, kept, out);
      append(out, bytes_of(dyn_size));
    }
    from = end;
    release_until(std::min(from, to));
  }
}

void Ring::drain(ByteBuffer& out, std::size_t stack_size) {
  // Pairs with the write barrier before the store to data_head in perf_output_put_handle().
  const std::uint64_t head = std::atomic_ref(control_->data_head).load(std::memory_order_acquire);
  const std::uint64_t tail = control_->data_tail;
  if (head == tail) return;

  const std::size_t size = head - tail;
  if (stack_size == 0) {
    copy(tail, size, out);
  } else {
    copy_trimming_stacks(tail, head, stack_size, out);
  }

  constexpr std::size_t kTypicalSampleBytes = 512;
  was_full_ = data_.size() - size < std::max(kTypicalSampleBytes, data_.size() / 32);
  release_until(head);
  // The kernel may have gone on writing during the copy.
  const std::uint64_t fill =
      std::atomic_ref(control_->data_head).load(std::memory_order_acquire) - tail;
  never_filled_ = never_filled_ && fill + (2 * kMaxRecordSize) < data_.size();
}

}  // namespace pmuprof
