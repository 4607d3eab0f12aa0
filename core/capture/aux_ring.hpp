#pragma once

#include <linux/perf_event.h>

#include <span>
#include <vector>

#include "core/capture/batch.hpp"

namespace pmuprof {

/// The reading end of an AUX area, into which a PMU writes its own format.
class AuxRing {
 public:
  /// `ring` is the memory of the ring buffer that the area belongs to. Every chunk will be a copy
  /// of `label`, and hold whole records of `record_size`.
  AuxRing(std::span<std::byte> ring, Bytes area, std::size_t record_size, AuxChunk label);

  /// Appends what is there, as two chunks if it wraps, and advances aux_tail.
  void drain(std::vector<AuxChunk>& out);
  /// Whether the PMU has ever written here.
  [[nodiscard]] bool has_started() const { return control_->aux_tail != 0; }

 private:
  perf_event_mmap_page* control_;
  Bytes area_;
  std::size_t record_size_;
  AuxChunk label_;
};

}  // namespace pmuprof
