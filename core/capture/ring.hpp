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

  /// Appends every record that is there, whole and unwrapped, and gives their room back.
  void drain(ByteBuffer& out);

  /// Whether the last records taken had left so little room that later ones may have been lost.
  /// The kernel reports a loss only ahead of the next record that fits.
  [[nodiscard]] bool was_full() const { return was_full_; }

 private:
  perf_event_mmap_page* control_;
  Bytes data_;
  bool was_full_ = false;
};

}  // namespace pmuprof
