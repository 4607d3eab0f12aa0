#include "tests/fake/ring.hpp"

#include <algorithm>
#include <atomic>

#include "tests/fake/machine.hpp"
#include "tests/fake/memory_access.hpp"

namespace pmuprof::test {

FakeRing::FakeRing(std::size_t data_pages, const perf_event_attr& attr)
    : memory_((data_pages + 1) * kFakePageSize),
      size_(data_pages * kFakePageSize),
      watermark_(attr.watermark != 0 && attr.wakeup_watermark != 0
                     ? std::min<std::uint64_t>(attr.wakeup_watermark, size_)
                     : size_ / 2) {
  control().data_offset = kFakePageSize;
  control().data_size = size_;
  control().cap_user_time_zero = 1;
  control().time_shift = 10;
  control().time_mult = 512;
  control().time_zero = kCounterStart;
}

bool FakeRing::write(Bytes loss_notice, Bytes record) {
  const std::uint64_t tail = std::atomic_ref(control().data_tail).load(std::memory_order_acquire);
  // The kernel never fills the last byte.
  if (head_ - tail + loss_notice.size() + record.size() >= size_) {
    ++unreported_loss_;
    return false;
  }
  if (!loss_notice.empty()) copy_in(loss_notice);
  unreported_loss_ = 0;
  copy_in(record);
  std::atomic_ref(control().data_head).store(head_, std::memory_order_release);
  if (head_ - last_mark_ > watermark_) {
    last_mark_ += watermark_;
    wants_reader_ = true;
  }
  return true;
}

void FakeRing::count_sample(std::uint32_t wakeup_events) {
  if (wakeup_events == 0 || ++samples_since_wakeup_ < wakeup_events) return;
  samples_since_wakeup_ = 0;
  wants_reader_ = true;
}

std::span<std::byte> FakeRing::add_aux_area(std::size_t pages) {
  // Not zeros, so that a reader who takes the unused end of the area for a record is found out.
  aux_.assign(pages * kFakePageSize, std::byte{0xee});
  return aux_;
}

AuxRecord FakeRing::write_aux(std::span<const BranchEntry> records) {
  const std::uint64_t tail = std::atomic_ref(control().aux_tail).load(std::memory_order_acquire);
  AuxRecord announced{.offset = aux_head_};
  for (const BranchEntry& record : records) {
    const std::uint64_t before_end = aux_.size() - (aux_head_ % aux_.size());
    const std::uint64_t start = aux_head_ + (before_end < sizeof record ? before_end : 0);
    if (start + sizeof record - tail >= aux_.size()) {
      announced.flags = PERF_AUX_FLAG_TRUNCATED;
      break;
    }
    store(&aux_[start % aux_.size()], record);
    aux_head_ = start + sizeof record;
  }
  announced.size = aux_head_ - announced.offset;
  std::atomic_ref(control().aux_head).store(aux_head_, std::memory_order_release);
  const std::uint64_t mark = aux_.size() / 2;
  if (announced.flags != 0 || aux_head_ / mark != announced.offset / mark) wants_reader_ = true;
  return announced;
}

bool FakeRing::add_packets(Bytes record) {
  const std::uint64_t tail = std::atomic_ref(control().aux_tail).load(std::memory_order_acquire);
  const std::uint64_t start = aux_head_ + unpublished_;
  if (start + record.size() - tail >= aux_.size()) return false;
  std::ranges::copy(record, &aux_[start % aux_.size()]);
  unpublished_ += record.size();
  return true;
}

AuxRecord FakeRing::publish_packets(std::uint64_t flags) {
  wants_reader_ = wants_reader_ || flags != 0 || has_packets_due();
  const AuxRecord announced{aux_head_, std::exchange(unpublished_, 0), flags};
  aux_head_ += announced.size;
  std::atomic_ref(control().aux_head).store(aux_head_, std::memory_order_release);
  return announced;
}

perf_event_mmap_page& FakeRing::control() {
  return *reinterpret_cast<perf_event_mmap_page*>(memory_.data());
}

void FakeRing::copy_in(Bytes bytes) {
  std::byte* const data = memory_.data() + kFakePageSize;
  const std::size_t at = head_ % size_;
  const std::size_t before_end = std::min<std::size_t>(bytes.size(), size_ - at);
  std::memcpy(data + at, bytes.data(), before_end);
  std::memcpy(data, bytes.data() + before_end, bytes.size() - before_end);
  head_ += bytes.size();
}

}  // namespace pmuprof::test
