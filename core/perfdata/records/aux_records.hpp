// How a file stores what came out of AUX areas.
#pragma once

#include <cstdint>
#include <vector>

#include "core/base/ids.hpp"
#include "core/perfdata/records/record.hpp"

namespace pmuprof {

/// What a PMU writes to its AUX area.
struct AuxFormat {
  /// The numbers are the file format.
  enum class Kind : std::uint8_t { kIntelBts = 2, kArmSpe = 4 };

  Kind kind = Kind::kIntelBts;
  /// The hardware never splits a record of this size over the end of the area.
  std::size_t record_size = 1;
  /// What perf's decoder for this kind needs to know.
  std::vector<std::uint64_t> parameters;
};

AuxFormat intel_bts_format(std::uint32_t pmu_type);
AuxFormat arm_spe_format(std::uint32_t pmu_type);

/// Where a piece of a trace comes from.
struct AuxOrigin {
  std::uint64_t offset = 0;  ///< In all that the buffer has held.
  Nanos time = 0;
  std::uint32_t buffer = 0;
  Tid tid = kNoTid;
  Cpu cpu = kAnyCpu;
};

/// From an AUXTRACE record; nothing if it is too short.
std::optional<AuxOrigin> parse_aux_origin(Record record);

/// Appends AUXTRACE_INFO, which must precede every AUXTRACE record.
void encode_aux_format(const AuxFormat& format, ByteBuffer& out);
/// Appends an AUXTRACE record, and `trace` after it.
void encode_aux_trace(const AuxFormat& format, const AuxOrigin& origin, Bytes trace,
                      ByteBuffer& out);

/// As for_each_record, for bytes in which a trace may follow a record. Calls `visit(Record, size)`,
/// where the size includes that trace.
template <typename Visit>
void for_each_stored_record(Bytes bytes, Visit visit) {
  while (const std::optional<Record> record = Record::first_of(bytes)) {
    std::size_t size = record->size();
    if (record->type() == user_record::kAuxtrace)
      size += load<std::uint64_t>(record->body().data());
    if (size > bytes.size()) return;
    visit(*record, size);
    bytes = bytes.subspan(size);
  }
}

}  // namespace pmuprof
