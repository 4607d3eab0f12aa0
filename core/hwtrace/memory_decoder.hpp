#pragma once

#include <optional>
#include <vector>

#include "core/hwtrace/memory_access.hpp"
#include "core/hwtrace/spe_streams.hpp"
#include "core/hwtrace/spe_timeline.hpp"
#include "core/perfdata/read/reader.hpp"

namespace pmuprof {

/// The one way from samples and AUX bytes to memory accesses, for our files and for perf's.
class MemoryDecoder : NonMovable {
 public:
  /// `info` and `sink` must outlive it.
  MemoryDecoder(const RecordingInfo& info, MemorySink& sink);

  /// By event.
  [[nodiscard]] const std::vector<MemorySource>& sources() const { return sources_; }

  /// Give it every item, in the reader's order.
  void take(const DecodedRecord& item);
  void finish();

  /// Codes: spe-damaged, spe-collisions, spe-threads, aux-truncated, out-of-order.
  [[nodiscard]] Warnings warnings() const;

 private:
  void take_sample(const DecodedRecord& item);
  void take_aux_info(Record record);
  void take_side_record(const DecodedRecord& item);

  const RecordingInfo* info_;
  MemorySink* sink_;
  std::vector<MemorySource> sources_;
  std::optional<TimeConversion> clock_;
  SpeTimeline timeline_;
  std::optional<SpeStreams> spe_;
};

}  // namespace pmuprof
