#include "arch/x86/ibs.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace pmuprof {
namespace {

struct IbsRegisters {
  std::uint32_t capabilities = 0;
  std::uint64_t data2 = 0;
  std::uint64_t data3 = 0;
  std::uint64_t linear_address = 0;

  [[nodiscard]] bool has(unsigned data3_bit) const { return ((data3 >> data3_bit) & 1U) != 0; }
};

namespace ibs_bit {
constexpr unsigned kLoad = 0;
constexpr unsigned kStore = 1;
constexpr unsigned kL1TlbMiss = 2;
constexpr unsigned kL2TlbMiss = 3;
constexpr unsigned kL1Miss = 7;
constexpr unsigned kUncached = 14;
constexpr unsigned kMergedMiss = 16;
constexpr unsigned kAddressValid = 17;
constexpr unsigned kL2Miss = 20;
constexpr unsigned kPrefetch = 21;
}  // namespace ibs_bit

MemoryLevel ibs_source_level(const IbsRegisters& registers) {
  using enum MemoryLevel;
  const bool is_zen4 = ((registers.capabilities >> 11U) & 1U) != 0;
  const bool remote = ((registers.data2 >> 4U) & 1U) != 0;
  const std::uint64_t high = is_zen4 ? (registers.data2 >> 6U) & 3U : 0;
  const std::uint64_t source = high << 3U | (registers.data2 & 7U);
  if (source == 3) return remote ? kRemoteRam : kRam;
  if (source == 7) return kIo;
  if (source == (is_zen4 ? 1 : 2)) return kL3;
  if (!is_zen4) return source == 4 ? kRemoteCache : kUnknown;
  if (source == 2) return kPeerCache;
  if (source == 5) return kRemoteCache;
  if (source == 6) return kPersistent;
  return source == 8 ? kCxl : kUnknown;
}

MemoryLevel ibs_level(const IbsRegisters& registers) {
  if (registers.has(ibs_bit::kUncached)) return MemoryLevel::kUncached;
  if (!registers.has(ibs_bit::kL1Miss)) return MemoryLevel::kL1;
  // For these two, Zen 3 leaves stale values in the L2 bit and the source.
  if (registers.has(ibs_bit::kMergedMiss)) return MemoryLevel::kFillBuffer;
  if (registers.has(ibs_bit::kPrefetch)) return MemoryLevel::kL1Miss;
  if (!registers.has(ibs_bit::kL2Miss)) return MemoryLevel::kL2;
  const MemoryLevel source =
      registers.has(ibs_bit::kLoad) ? ibs_source_level(registers) : MemoryLevel::kUnknown;
  return source == MemoryLevel::kUnknown ? MemoryLevel::kL2Miss : source;
}

TlbOutcome ibs_tlb(const IbsRegisters& registers) {
  if (!registers.has(ibs_bit::kAddressValid)) return TlbOutcome::kUnknown;
  if (!registers.has(ibs_bit::kL1TlbMiss)) return TlbOutcome::kL1Hit;
  return registers.has(ibs_bit::kL2TlbMiss) ? TlbOutcome::kMiss : TlbOutcome::kL2Hit;
}

}  // namespace

std::optional<IbsAccess> decode_ibs_op(std::span<const std::byte> raw) {
  IbsRegisters registers;
  std::array<std::uint64_t, 6> words{};
  if (raw.size() < sizeof registers.capabilities + sizeof words) return std::nullopt;
  std::memcpy(&registers.capabilities, raw.data(), sizeof registers.capabilities);
  std::memcpy(words.data(), &raw[sizeof registers.capabilities], sizeof words);
  registers.data2 = words[3];
  registers.data3 = words[4];
  registers.linear_address = words[5];

  const bool is_load = registers.has(ibs_bit::kLoad);
  if (!is_load && !registers.has(ibs_bit::kStore)) return std::nullopt;
  IbsAccess access{
      .outcome = {.operation = is_load ? MemoryOperation::kLoad : MemoryOperation::kStore,
                  .level = ibs_level(registers),
                  .tlb = ibs_tlb(registers)}};
  if (registers.has(ibs_bit::kAddressValid)) access.address = registers.linear_address;
  if (is_load && registers.has(ibs_bit::kL1Miss)) {
    access.miss_latency = static_cast<std::uint16_t>(registers.data3 >> 32U);
  }
  return access;
}

std::uint64_t ibs_threshold_for(std::uint64_t latency) {
  constexpr std::uint64_t kStep = 128;
  constexpr std::uint64_t kMost = 2048;
  // The hardware keeps what is above its threshold.
  return latency == 0 ? 0 : std::min((latency - 1) / kStep * kStep, kMost);
}

}  // namespace pmuprof
