#include "core/capture/aux_ring.hpp"

#include <algorithm>
#include <atomic>

namespace pmuprof {

AuxRing::AuxRing(std::span<std::byte> ring, Bytes area, std::size_t record_size, AuxChunk label)
    : control_(reinterpret_cast<perf_event_mmap_page*>(ring.data())),
      area_(area),
      record_size_(record_size),
      label_(std::move(label)) {}

void AuxRing::drain(std::vector<AuxChunk>& out) {
  // perf_aux_output_end() stores aux_head once the driver has flushed the data.
  const std::uint64_t head = std::atomic_ref(control_->aux_head).load(std::memory_order_acquire);
  const std::uint64_t tail = control_->aux_tail;
  if (head == tail) return;

  for (std::uint64_t position = tail; position < head;) {
    const std::size_t start = position % area_.size();
    const std::size_t size = std::min<std::uint64_t>(head - position, area_.size() - start);
    AuxChunk& chunk = out.emplace_back(label_);
    chunk.offset = position;
    // What is left at the end of the area, too little for a record, holds nothing.
    append(chunk.bytes, area_.subspan(start, size - (size % record_size_)));
    position += size;
  }
  // perf_aux_output_begin() disables an event whose area is full, with no record to say so.
  constexpr std::size_t kLeastFreeBytes = 256;
  out.back().ends_in_gap = head - tail + kLeastFreeBytes > area_.size();
  std::atomic_ref(control_->aux_tail).store(head, std::memory_order_release);
}

}  // namespace pmuprof
