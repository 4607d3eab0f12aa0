#include "core/perfdata/records/time_conversion.hpp"

#include "core/perfdata/records/cursor.hpp"

namespace pmuprof {
namespace {

constexpr std::uint32_t kTimeConversionRecord = 79;

}  // namespace

Nanos TimeConversion::time_of(std::uint64_t ticks) const {
  ticks = base + ((ticks - base) & mask);
  const std::uint64_t low_bits = ticks & ((std::uint64_t{1} << shift) - 1);
  return zero + (ticks >> shift) * factor + ((low_bits * factor) >> shift);
}

std::optional<TimeConversion> parse_time_conversion(Record record) {
  if (record.type() != kTimeConversionRecord) return std::nullopt;
  Cursor in(record.body());
  TimeConversion conversion{.shift = in.u64(), .factor = in.u64(), .zero = in.u64()};
  if (!in.ok() || conversion.shift >= 64 || conversion.factor == 0) return std::nullopt;
  // Older recorders stop here.
  const std::uint64_t base = in.u64();
  const std::uint64_t mask = in.u64();
  in.skip(1);
  if (const bool wraps = in.read<std::uint8_t>() != 0; wraps && in.ok()) {
    conversion.base = base;
    conversion.mask = mask;
  }
  return conversion;
}

void encode_time_conversion(const TimeConversion& conversion, ByteBuffer& out) {
  constexpr bool kHasZero = true;
  RecordBuilder record(out, kTimeConversionRecord, 0);
  record.put(conversion.shift, conversion.factor, conversion.zero, conversion.base, conversion.mask,
             kHasZero, conversion.mask != UINT64_MAX);
  record.finish();
}

}  // namespace pmuprof
