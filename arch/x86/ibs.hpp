// The registers that AMD's Instruction-Based Sampling fills for a tagged operation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "arch/base/memory_outcome.hpp"

namespace pmuprof {

/// The hardware counts in steps of 16, and the kernel refuses less than this.
inline constexpr std::uint64_t kIbsLeastPeriod = 144;

struct IbsAccess {
  MemoryOutcome outcome;
  std::optional<std::uint64_t> address;
  std::uint16_t miss_latency = 0;  ///< In cycles; only a load that missed L1 has one.
};

/// From the raw data of an `ibs_op` sample. Nothing if it is too short, or the operation is neither
/// a load nor a store.
std::optional<IbsAccess> decode_ibs_op(std::span<const std::byte> raw);

/// The highest threshold that hardware with `ldlat` takes and that keeps every load of at least
/// `latency` cycles; 0 if there is none.
std::uint64_t ibs_threshold_for(std::uint64_t latency);

}  // namespace pmuprof
