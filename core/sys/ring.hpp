#pragma once

#include <linux/perf_event.h>

#include <span>

#include "core/base/bytes.hpp"

namespace pmuprof {

/// The reading end of a ring buffer. It works on plain memory, so a test can play the kernel.
class Ring {
 public:
  /// `memory` is the control page and the data pages after it.
  Ring(std::span<std::byte> memory, std::size_t page_size);

  /// Appends every record that is there, whole and unwrapped, and advances data_tail.
  /// If every user stack dump is its sample's last field and has `stack_size`, each is trimmed to
  /// its valid bytes.
  void drain(ByteBuffer& out, std::size_t stack_size = 0);

  /// Whether the last records taken had left so little space that later ones may have been lost.
  /// __perf_output_begin() reports a loss only ahead of the next record that fits.
  [[nodiscard]] bool was_full() const { return was_full_; }
  /// Whether no record can ever have been lost for lack of space.
  [[nodiscard]] bool never_filled() const { return never_filled_; }

 private:
  void copy(std::uint64_t position, std::size_t size, ByteBuffer& out) const;
  void release_until(std::uint64_t position) const;
  void copy_trimming_stacks(std::uint64_t from, std::uint64_t to, std::size_t stack_size,
                            ByteBuffer& out) const;

  perf_event_mmap_page* control_;
  Bytes data_;
  bool was_full_ = false;
  bool never_filled_ = true;
};

}  // namespace pmuprof
