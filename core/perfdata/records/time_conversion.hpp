#pragma once

#include <cstdint>
#include <optional>

#include "core/base/ids.hpp"
#include "core/perfdata/records/record.hpp"

namespace pmuprof {

/// From the ticks that hardware stamps a trace with to the records' clock: a TIME_CONV record.
struct TimeConversion {
  std::uint64_t shift = 0;
  std::uint64_t factor = 1;
  Nanos zero = 0;
  /// A counter of fewer than 64 bits wraps at `mask`, and read `base` when this was taken.
  std::uint64_t base = 0;
  std::uint64_t mask = UINT64_MAX;

  [[nodiscard]] Nanos time_of(std::uint64_t ticks) const;
};

/// Nothing for another type of record, or one that gives no conversion.
std::optional<TimeConversion> parse_time_conversion(Record record);
void encode_time_conversion(const TimeConversion& conversion, ByteBuffer& out);

}  // namespace pmuprof
