#include "arch/arm64/spe.hpp"

#include <algorithm>
#include <array>

namespace pmuprof {
namespace {

struct SpePacket {
  enum class Kind : std::uint8_t {
    kBad,
    kPad,
    kEnd,
    kTimestamp,
    kAddress,
    kCounter,
    kEvents,
    kSource,
    kOperation,
    kContext,
  };

  Kind kind = Kind::kBad;
  std::size_t size = 1;
  unsigned index = 0;  ///< Which address, counter or class of operation.
  std::uint64_t payload = 0;
};

SpePacket::Kind spe_packet_kind(unsigned header) {
  using enum SpePacket::Kind;
  if (header == 0x00) return kPad;
  if (header == 0x01) return kEnd;
  if (header == 0x71) return kTimestamp;
  if ((header & 0xf8U) == 0xb0) return kAddress;
  if ((header & 0xf8U) == 0x98) return kCounter;
  if ((header & 0xcfU) == 0x42) return kEvents;
  if ((header & 0xcfU) == 0x43) return kSource;
  if ((header & 0xfcU) == 0x48) return kOperation;
  if ((header & 0xfcU) == 0x64) return kContext;
  return kBad;
}

/// The packet at `start`, which is inside `bytes`. It never reaches past their end.
SpePacket read_spe_packet(std::span<const std::byte> bytes, std::size_t start) {
  using enum SpePacket::Kind;
  const std::span<const std::byte> rest = bytes.subspan(start);
  const auto first = std::to_integer<unsigned>(rest[0]);
  const bool has_prefix = (first & 0xfcU) == 0x20 && rest.size() > 1;
  const unsigned header = has_prefix ? std::to_integer<unsigned>(rest[1]) : first;
  const SpePacket::Kind kind = spe_packet_kind(header);
  if (has_prefix && kind == kPad) {
    const std::size_t alignment = std::size_t{2} << (first & 3U);
    return {.kind = kPad, .size = std::min(alignment - start % alignment, rest.size())};
  }
  if (has_prefix && kind != kAddress && kind != kCounter) return {};
  if (kind == kBad || kind == kPad || kind == kEnd) return {.kind = kind};

  const std::size_t header_size = has_prefix ? 2 : 1;
  const std::size_t size = header_size + (std::size_t{1} << ((header >> 4U) & 3U));
  if (size > rest.size()) return {.size = rest.size()};
  SpePacket packet{.kind = kind, .size = size, .index = header & 7U};
  if (has_prefix) packet.index |= (first & 3U) << 3U;
  for (std::size_t at = size; at > header_size; --at) {
    packet.payload = packet.payload << 8U | std::to_integer<unsigned>(rest[at - 1]);
  }
  return packet;
}

void take_spe_address(const SpePacket& packet, SpeRecord& record) {
  constexpr std::uint64_t kTopByte = std::uint64_t{0xff} << 56U;
  const std::uint64_t address = packet.payload & ~kTopByte;
  if (packet.index == 0) {
    const std::uint64_t exception_level = (packet.payload >> 61U) & 3U;
    const bool non_secure = (packet.payload >> 63U) != 0;
    record.in_kernel = non_secure && (exception_level == 1 || exception_level == 2);
    record.pc = record.in_kernel ? address | kTopByte : address;
  } else if (packet.index == 2) {
    // The top byte held a pointer tag.
    record.data_address = (address >> 52U) == 0xf ? address | kTopByte : address;
  } else if (packet.index == 3) {
    record.physical_address = address;
  }
}

SpeOperation spe_operation(const SpePacket& packet) {
  if (packet.index == 1) {
    return (packet.payload & 1U) != 0 ? SpeOperation::kStore : SpeOperation::kLoad;
  }
  return packet.index == 2 ? SpeOperation::kBranch : SpeOperation::kOther;
}

void take_spe_packet(const SpePacket& packet, SpeRecord& record) {
  using enum SpePacket::Kind;
  if (packet.kind == kAddress) take_spe_address(packet, record);
  if (packet.kind == kCounter && packet.index == 0) {
    record.total_latency = static_cast<std::uint16_t>(packet.payload);
  }
  if (packet.kind == kEvents) record.events = packet.payload;
  if (packet.kind == kSource) record.source = packet.payload;
  if (packet.kind == kOperation) record.operation = spe_operation(packet);
  if (packet.kind == kContext) record.context = static_cast<std::uint32_t>(packet.payload);
  if (packet.kind == kTimestamp) record.timestamp = packet.payload;
}

MemoryLevel level_in_spe_events(std::uint64_t events) {
  const auto has = [events](std::uint64_t bit) { return (events & bit) != 0; };
  if (has(spe_event::kRemote)) return MemoryLevel::kRemote;
  if (has(spe_event::kLastLevelMiss)) return MemoryLevel::kL3Miss;
  if (has(spe_event::kLastLevelAccess)) return MemoryLevel::kL3;
  if (has(spe_event::kL2Miss)) return MemoryLevel::kL2Miss;
  if (has(spe_event::kL2Access)) return MemoryLevel::kL2;
  if (has(spe_event::kL1Refill)) return MemoryLevel::kL1Miss;
  return has(spe_event::kL1Access) ? MemoryLevel::kL1 : MemoryLevel::kUnknown;
}

void take_neoverse_source(std::uint64_t source, MemoryOutcome& outcome) {
  struct Meaning {
    std::uint64_t source;
    MemoryLevel level;
    SnoopOutcome snoop;
  };
  constexpr std::array<Meaning, 8> kMeanings{{
      {0, MemoryLevel::kL1, SnoopOutcome::kNone},
      {8, MemoryLevel::kL2, SnoopOutcome::kNone},
      {9, MemoryLevel::kPeerCache, SnoopOutcome::kPeer},
      {10, MemoryLevel::kL3, SnoopOutcome::kPeer},
      {11, MemoryLevel::kL3, SnoopOutcome::kUnknown},
      {12, MemoryLevel::kPeerCache, SnoopOutcome::kPeer},
      {13, MemoryLevel::kRemote, SnoopOutcome::kUnknown},
      {14, MemoryLevel::kRam, SnoopOutcome::kNone},
  }};
  for (const Meaning& meaning : kMeanings) {
    if (meaning.source != source) continue;
    outcome.level = meaning.level;
    outcome.snoop = meaning.snoop;
  }
}

}  // namespace

std::optional<SpeRecord> SpeReader::next() {
  using enum SpePacket::Kind;
  SpeRecord record;
  bool begun = false;
  bool spoiled = false;
  while (position_ < bytes_.size()) {
    const SpePacket packet = read_spe_packet(bytes_, position_);
    position_ += packet.size;
    if (packet.kind == kPad) continue;
    begun = true;
    spoiled = spoiled || packet.kind == kBad;
    take_spe_packet(packet, record);
    if (packet.kind != kEnd && packet.kind != kTimestamp) continue;
    if (!spoiled) return record;
    ++damaged_;
    record = {};
    begun = spoiled = false;
  }
  if (begun) ++damaged_;
  return std::nullopt;
}

bool has_neoverse_sources(std::uint64_t midr) {
  constexpr std::uint64_t kArmLimited = 0x41;
  // Neoverse N1, V1, N2, V2, V3AE and V3; Cortex-X1C, X3, A720, X4, X925, A725 and A720AE.
  constexpr std::array<std::uint64_t, 13> kParts{0xd0c, 0xd40, 0xd49, 0xd4f, 0xd83, 0xd84, 0xd4c,
                                                 0xd4e, 0xd81, 0xd82, 0xd85, 0xd87, 0xd89};
  return ((midr >> 24U) & 0xffU) == kArmLimited &&
         std::ranges::find(kParts, (midr >> 4U) & 0xfffU) != kParts.end();
}

MemoryOutcome outcome_of(const SpeRecord& record, bool neoverse_sources) {
  const bool is_load = record.operation == SpeOperation::kLoad;
  MemoryOutcome outcome{.operation = is_load ? MemoryOperation::kLoad : MemoryOperation::kStore,
                        .level = level_in_spe_events(record.events)};
  if (is_load && neoverse_sources && record.source) take_neoverse_source(*record.source, outcome);
  if ((record.events & spe_event::kTlbWalk) != 0) {
    outcome.tlb = TlbOutcome::kMiss;
  } else if ((record.events & spe_event::kTlbAccess) != 0) {
    outcome.tlb = TlbOutcome::kHit;
  }
  return outcome;
}

}  // namespace pmuprof
