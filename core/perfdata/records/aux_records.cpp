#include "core/perfdata/records/aux_records.hpp"

#include "core/perfdata/records/cursor.hpp"

namespace pmuprof {

AuxFormat intel_bts_format(std::uint32_t pmu_type) {
  constexpr std::size_t kSourceTargetAndFlags = 24;
  // Pieces are stamped with the records' own clock, so perf is told to convert times one to one.
  constexpr std::uint64_t kTimeShift = 0;
  constexpr std::uint64_t kTimeFactor = 1;
  constexpr std::uint64_t kTimeZero = 0;
  constexpr std::uint64_t kHasTimeZero = 1;
  constexpr std::uint64_t kIsSnapshot = 0;
  return {.kind = AuxFormat::Kind::kIntelBts,
          .record_size = kSourceTargetAndFlags,
          .parameters = {pmu_type, kTimeShift, kTimeFactor, kTimeZero, kHasTimeZero, kIsSnapshot}};
}

AuxFormat arm_spe_format(std::uint32_t pmu_type) {
  constexpr std::uint64_t kBufferForEachCpu = 1;
  return {.kind = AuxFormat::Kind::kArmSpe, .parameters = {pmu_type, kBufferForEachCpu}};
}

std::optional<AuxOrigin> parse_aux_origin(Record record) {
  Cursor in(record.body());
  in.u64();  // The size of the trace.
  const AuxOrigin origin{in.u64(), in.u64(), in.u32(), in.read<Tid>(), in.read<Cpu>()};
  return in.ok() ? std::optional(origin) : std::nullopt;
}

void encode_aux_format(const AuxFormat& format, ByteBuffer& out) {
  RecordBuilder record(out, user_record::kAuxtraceInfo, 0);
  record.put(std::uint32_t{raw(format.kind)}, std::uint32_t{0});
  record.put_bytes(std::as_bytes(std::span(format.parameters)));
  record.finish();
}

void encode_aux_trace(const AuxFormat& format, const AuxOrigin& origin, Bytes trace,
                      ByteBuffer& out) {
  // perf never decodes the last BTS record of a piece, so an empty one goes there.
  const std::size_t spare = format.kind == AuxFormat::Kind::kIntelBts ? format.record_size : 0;
  const std::uint64_t size = padded_size(trace.size() + spare);
  RecordBuilder record(out, user_record::kAuxtrace, 0);
  record.put(size, origin.offset, origin.time, origin.buffer, origin.tid, origin.cpu);
  record.finish();
  const std::size_t end = out.size() + size;
  append(out, trace);
  out.resize(end);
}

}  // namespace pmuprof
