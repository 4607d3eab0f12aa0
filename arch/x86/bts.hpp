// The records that Intel's Branch Trace Store writes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace pmuprof {

inline constexpr std::size_t kBtsRecordSize = 24;

struct BtsRecord {
  std::uint64_t from = 0;
  std::uint64_t to = 0;
  /// Many CPUs never set it, so its absence does not mean a misprediction.
  bool predicted = false;
};

/// Nothing for padding, which has no source.
std::optional<BtsRecord> decode_bts_record(std::span<const std::byte, kBtsRecordSize> bytes);

}  // namespace pmuprof
