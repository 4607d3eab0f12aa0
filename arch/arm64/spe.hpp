// The packets that Arm's Statistical Profiling Extension writes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "arch/base/memory_outcome.hpp"

namespace pmuprof {

/// Bits of SpeRecord::events.
namespace spe_event {
inline constexpr std::uint64_t kL1Access = 1U << 2U;
inline constexpr std::uint64_t kL1Refill = 1U << 3U;
inline constexpr std::uint64_t kTlbAccess = 1U << 4U;
inline constexpr std::uint64_t kTlbWalk = 1U << 5U;
inline constexpr std::uint64_t kLastLevelAccess = 1U << 8U;
inline constexpr std::uint64_t kLastLevelMiss = 1U << 9U;
inline constexpr std::uint64_t kRemote = 1U << 10U;
inline constexpr std::uint64_t kL2Access = 1U << 19U;
inline constexpr std::uint64_t kL2Miss = 1U << 20U;
}  // namespace spe_event

enum class SpeOperation : std::uint8_t { kOther, kLoad, kStore, kBranch };

/// One sampled operation. Addresses are in the form that the kernel and maps use.
struct SpeRecord {
  SpeOperation operation = SpeOperation::kOther;
  bool in_kernel = false;
  std::uint64_t events = 0;
  std::optional<std::uint64_t> pc;
  std::optional<std::uint64_t> data_address;
  std::optional<std::uint64_t> physical_address;
  std::optional<std::uint16_t> total_latency;  ///< In cycles, from dispatch to completion.
  std::optional<std::uint64_t> source;         ///< Each vendor has its own codes.
  std::optional<std::uint32_t> context;        ///< The thread id.
  std::optional<std::uint64_t> timestamp;      ///< In ticks of the system counter.
};

/// Reads the records of one stretch of an AUX area, in time linear in its size. Any bytes will do.
class SpeReader {
 public:
  explicit SpeReader(std::span<const std::byte> bytes) : bytes_(bytes) {}

  /// The next whole record; nothing at the end.
  std::optional<SpeRecord> next();

  /// How many bytes have been read.
  [[nodiscard]] std::size_t position() const { return position_; }
  /// The records that were left out: cut short, or holding a byte that starts no packet.
  [[nodiscard]] std::uint64_t damaged() const { return damaged_; }

 private:
  std::span<const std::byte> bytes_;
  std::size_t position_ = 0;
  std::uint64_t damaged_ = 0;
};

/// Whether the core with this MIDR_EL1 value gives data sources in the codes of Neoverse.
bool has_neoverse_sources(std::uint64_t midr);

/// For a load or a store. Without `neoverse_sources`, the level comes from the events alone.
MemoryOutcome outcome_of(const SpeRecord& record, bool neoverse_sources);

}  // namespace pmuprof
