#pragma once

#include <cstdint>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/base/ids.hpp"
#include "core/perfdata/records/record.hpp"
#include "core/stream/cut.hpp"

namespace pmuprof {

/// Says which planned event a kernel id stands for.
struct Route {
  EventId id{};
  EventId leader{};  ///< The kernel's id of its group's leader, which names this copy of the group.
  std::size_t group = 0;
  std::size_t member = 0;
};

/// A contiguous range of an AUX area.
struct AuxChunk {
  EventId event{};   ///< The kernel's id of the area's owner.
  Tid tid = kNoTid;  ///< The one thread that writes there, if it is not a CPU's area.
  Cpu cpu = kAnyCpu;
  std::uint64_t offset = 0;  ///< In all that the area has held.
  ByteBuffer bytes;
  bool ends_in_gap = false;
};

/// From `time` on, a dense copy of a page fault event runs, or may not.
struct DenseChange {
  std::size_t group = 0;
  Nanos time = 0;
  bool runs = false;
};

/// What one pass over the rings hands from the draining thread to the writing one.
struct Batch {
  Nanos started_at = 0;
  std::vector<Route> opened;
  ByteBuffer records;
  std::vector<ByteBuffer> set_aside;  ///< More records, which the standby readers took.
  std::vector<EventId> closed;        ///< No later batch has records of these.
  std::vector<AuxChunk> aux;
  std::vector<DenseChange> dense_changes;
  std::vector<Cut> cuts;  ///< Made after these records were drained.
  bool is_part = false;   ///< A later batch has the rest of the records of its pass.
  bool has_maps = false;  ///< Whether `records` has any. The pipeline sets it.

  template <typename Visit>
  void visit_records(Visit visit) const {
    for (const ByteBuffer& piece : set_aside) for_each_record(piece, visit);
    for_each_record(records, visit);
  }

  /// Without unused capacity, which is either untouched or was recycled.
  [[nodiscard]] std::size_t memory() const {
    std::size_t bytes = records.size();
    for (const AuxChunk& chunk : aux) bytes += chunk.bytes.size();
    return bytes;
  }
};

}  // namespace pmuprof
