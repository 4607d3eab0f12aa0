// What became of a memory access, in words that suit every CPU.
#pragma once

#include <cstdint>
#include <string_view>

namespace pmuprof {

enum class MemoryOperation : std::uint8_t { kUnknown, kLoad, kStore, kPrefetch, kFetch };

/// Where the data was found, nearest first. The misses say only where it was not.
enum class MemoryLevel : std::uint8_t {
  kL0,
  kL1,
  kFillBuffer,  ///< It missed L1, but an earlier access had already asked for the line.
  kL2,
  kL2MissBuffer,
  kL3,
  kL4,
  kPeerCache,  ///< Another core's or cluster's.
  kMemorySideCache,
  kRam,
  kRemoteCache,
  kRemoteRam,
  kRemote,
  kPersistent,
  kCxl,
  kIo,
  kUncached,
  kL1Miss,
  kL2Miss,
  kL3Miss,
  kUnknown,
};

enum class TlbOutcome : std::uint8_t { kHit, kL1Hit, kL2Hit, kMiss, kFault, kUnknown };

/// What other cores' caches had to say.
enum class SnoopOutcome : std::uint8_t { kNone, kMiss, kHit, kForward, kPeer, kModified, kUnknown };

struct MemoryOutcome {
  MemoryOperation operation = MemoryOperation::kUnknown;
  MemoryLevel level = MemoryLevel::kUnknown;
  TlbOutcome tlb = TlbOutcome::kUnknown;
  SnoopOutcome snoop = SnoopOutcome::kUnknown;

  bool operator==(const MemoryOutcome&) const = default;
};

/// Each is empty for kUnknown.
std::string_view name_of(MemoryOperation operation);
std::string_view name_of(MemoryLevel level);
std::string_view name_of(TlbOutcome tlb);
std::string_view name_of(SnoopOutcome snoop);

}  // namespace pmuprof
