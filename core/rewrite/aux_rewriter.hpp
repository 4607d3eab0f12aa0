#pragma once

#include <deque>
#include <map>

#include "core/capture/batch.hpp"
#include "core/perfdata/records/side_records.hpp"
#include "core/plan/record_plan.hpp"
#include "core/stream/progress.hpp"

namespace pmuprof {

/// Puts what came out of AUX areas among the records. Those bytes have no time, but the kernel's
/// AUX records say when each range ended. So a range goes just ahead of its record, where a
/// reader has the maps of that moment.
class AuxRewriter {
 public:
  AuxRewriter(const RecordPlan& plan, Tally& tally) : plan_(&plan), tally_(&tally) {}

  void add(AuxChunk chunk);
  /// Appends the range that an AUX record of the kernel's `event` announces, then the record.
  void rewrite(EventId event, AuxRecord record, const SampleId& id, ByteBuffer& out);
  /// Appends what is left of `event`, whose last AUX records may have been lost, and forgets it.
  void close(EventId event, Nanos time, ByteBuffer& out);
  void close_all(Nanos time, ByteBuffer& out);

 private:
  struct Buffer {
    std::uint32_t index = 0;
    std::deque<AuxChunk> chunks;
    std::size_t taken = 0;  ///< Bytes of the first chunk.
    bool in_gap = false;    ///< Nothing has been written since a gap was.
  };

  void release(Buffer& buffer, std::uint64_t end, const SampleId& id, ByteBuffer& out);
  void write_trace(Buffer& buffer, Bytes trace, Nanos time, ByteBuffer& out);
  void write_record(Buffer& buffer, AuxRecord record, SampleId id, ByteBuffer& out);

  const RecordPlan* plan_;
  Tally* tally_;
  std::map<EventId, Buffer> buffers_;
  std::uint32_t next_index_ = 0;
};

}  // namespace pmuprof
