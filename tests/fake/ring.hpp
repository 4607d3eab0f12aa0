// The kernel's side of a ring buffer, in real memory.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <span>
#include <utility>

#include "core/base/bytes.hpp"
#include "core/base/non_movable.hpp"
#include "core/perfdata/records/sample.hpp"
#include "core/perfdata/records/side_records.hpp"

namespace pmuprof::test {

class FakeRing : NonMovable {
 public:
  /// `attr` is that of the event that maps it, and sets the wake-up mark.
  FakeRing(std::size_t data_pages, const perf_event_attr& attr);

  /// The control page and the data.
  [[nodiscard]] std::span<std::byte> memory() { return memory_; }

  /// Writes `record`, after `loss_notice` if that is not empty. When the two do not fit it writes
  /// neither, counts one more loss and returns false.
  bool write(Bytes loss_notice, Bytes record);
  /// Records dropped since the last one that fitted.
  [[nodiscard]] std::uint64_t unreported_loss() const { return unreported_loss_; }
  /// Notes a sample from an event that asks for a wake-up after every `wakeup_events`.
  void count_sample(std::uint32_t wakeup_events);

  std::span<std::byte> add_aux_area(std::size_t pages);
  [[nodiscard]] std::size_t aux_size() const { return aux_.size(); }
  /// Writes as many BTS records as there is room for, and returns the record that announces them.
  AuxRecord write_aux(std::span<const BranchEntry> records);
  /// Adds an SPE record, whose size divides the area's, unseen by the reader. False if it is full.
  bool add_packets(Bytes record);
  /// Whether half of the area is waiting for `publish_packets`.
  [[nodiscard]] bool has_packets_due() const { return unpublished_ >= aux_.size() / 2; }
  AuxRecord publish_packets(std::uint64_t flags);

  [[nodiscard]] bool wants_reader() const { return wants_reader_; }
  /// As poll does, clears the readiness that it reports.
  bool take_wakeup() { return std::exchange(wants_reader_, false); }

 private:
  perf_event_mmap_page& control();
  void copy_in(Bytes bytes);

  ByteBuffer memory_;
  ByteBuffer aux_;
  std::uint64_t aux_head_ = 0;
  std::uint64_t unpublished_ = 0;
  std::uint64_t size_;
  std::uint64_t watermark_;
  std::uint64_t head_ = 0;
  std::uint64_t last_mark_ = 0;
  std::uint64_t unreported_loss_ = 0;
  std::uint32_t samples_since_wakeup_ = 0;
  bool wants_reader_ = false;
};

}  // namespace pmuprof::test
