#include "core/hwtrace/memory_access.hpp"

#include <algorithm>
#include <array>

#include "arch/x86/ibs.hpp"
#include "core/event/event.hpp"

namespace pmuprof {
namespace {

constexpr unsigned source_field(std::uint64_t word, unsigned first_bit, unsigned width) {
  return static_cast<unsigned>(word >> first_bit) & ((1U << width) - 1);
}

MemoryOperation operation_in_source(std::uint64_t word) {
  if ((word & PERF_MEM_OP_LOAD) != 0) return MemoryOperation::kLoad;
  if ((word & PERF_MEM_OP_STORE) != 0) return MemoryOperation::kStore;
  if ((word & PERF_MEM_OP_PFETCH) != 0) return MemoryOperation::kPrefetch;
  return (word & PERF_MEM_OP_EXEC) != 0 ? MemoryOperation::kFetch : MemoryOperation::kUnknown;
}

/// From the flags that kernels before 4.14 had alone. Of several, the farthest counts.
MemoryLevel level_in_source_flags(unsigned flags) {
  using enum MemoryLevel;
  constexpr unsigned kFirstLevelBit = 3;
  constexpr std::array kByBit{kL1,        kFillBuffer,  kL2,          kL3, kRam,     kRemoteRam,
                              kRemoteRam, kRemoteCache, kRemoteCache, kIo, kUncached};
  MemoryLevel level = kUnknown;
  for (unsigned bit = 0; bit < kByBit.size(); ++bit) {
    if ((flags >> (kFirstLevelBit + bit) & 1U) != 0) level = kByBit.at(bit);
  }
  return level;
}

MemoryLevel level_in_source(std::uint64_t word) {
  using enum MemoryLevel;
  constexpr std::array kByNumber{kUnknown,         kL1,  kL2,         kL3,     kL4, kL2MissBuffer,
                                 kMemorySideCache, kL0,  kUncached,   kCxl,    kIo, kPeerCache,
                                 kFillBuffer,      kRam, kPersistent, kUnknown};
  const unsigned flags = source_field(word, 5, 14);
  MemoryLevel level = kByNumber.at(source_field(word, 33, 4));
  if (level == kUnknown) level = level_in_source_flags(flags);
  // Zen 2 and 3 do not tell the L3 from a sibling's cache behind it, so the kernel sets both flags.
  constexpr unsigned kL3OrSibling = PERF_MEM_LVL_L3 | PERF_MEM_LVL_REM_CCE1;
  if ((flags & kL3OrSibling) == kL3OrSibling) level = kL3;
  const bool is_remote = source_field(word, 37, 1) != 0;
  constexpr unsigned kSameNode = 1;  // PERF_MEM_HOPS_0
  if (is_remote && source_field(word, 43, 3) == kSameNode) {
    if (level <= kMemorySideCache || level == kRemoteCache) return kPeerCache;
  } else if (is_remote) {
    if (level == kRam) return kRemoteRam;
    if (level <= kMemorySideCache) return kRemoteCache;
    if (level == kUnknown) return kRemote;
  }
  if ((flags & (PERF_MEM_LVL_HIT | PERF_MEM_LVL_MISS)) != PERF_MEM_LVL_MISS) return level;
  if (level == kL1) return kL1Miss;
  if (level == kL2) return kL2Miss;
  return level == kL3 ? kL3Miss : level;
}

TlbOutcome tlb_in_source(std::uint64_t word) {
  const unsigned flags = source_field(word, 26, 7);
  if ((flags & PERF_MEM_TLB_OS) != 0) return TlbOutcome::kFault;
  if ((flags & PERF_MEM_TLB_MISS) != 0) return TlbOutcome::kMiss;
  if ((flags & PERF_MEM_TLB_HIT) == 0) return TlbOutcome::kUnknown;
  const unsigned levels = flags & (PERF_MEM_TLB_L1 | PERF_MEM_TLB_L2);
  if (levels == PERF_MEM_TLB_L1) return TlbOutcome::kL1Hit;
  if (levels == PERF_MEM_TLB_L2) return TlbOutcome::kL2Hit;
  // A hit in the page walker is a miss in every TLB.
  return levels == 0 && (flags & PERF_MEM_TLB_WK) != 0 ? TlbOutcome::kMiss : TlbOutcome::kHit;
}

SnoopOutcome snoop_in_source(std::uint64_t word) {
  const unsigned flags = source_field(word, 19, 5);
  if ((flags & PERF_MEM_SNOOP_HITM) != 0) return SnoopOutcome::kModified;
  if (source_field(word, 39, 1) != 0) return SnoopOutcome::kPeer;
  if (source_field(word, 38, 1) != 0) return SnoopOutcome::kForward;
  if ((flags & PERF_MEM_SNOOP_HIT) != 0) return SnoopOutcome::kHit;
  if ((flags & PERF_MEM_SNOOP_MISS) != 0) return SnoopOutcome::kMiss;
  return (flags & PERF_MEM_SNOOP_NONE) != 0 ? SnoopOutcome::kNone : SnoopOutcome::kUnknown;
}

/// Until September 2026, Intel's driver called all accesses of an E-core loads.
bool samples_atom_stores(const perf_event_attr& attr) {
  constexpr std::uint16_t kStoreLatency = 0x06d0;
  return attr.precise_ip != 0 && attr.type >= PERF_TYPE_RAW &&
         static_cast<std::uint16_t>(attr.config) == kStoreLatency;
}

}  // namespace

MemorySource memory_source_of(const perf_event_attr& attr, const HostInfo& host) {
  const auto pmu = std::ranges::find(host.pmus, attr.type, &PmuMapping::type);
  const std::string_view name = pmu != host.pmus.end() ? pmu->name : std::string_view();
  const auto has = [&attr](std::uint64_t fields) { return (attr.sample_type & fields) != 0; };
  if (name.starts_with("arm_spe")) return MemorySource::kSpe;
  if (name == "ibs_op" && has(PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_RAW)) return MemorySource::kIbs;
  if (counts_page_faults(attr)) {
    return has(PERF_SAMPLE_ADDR) ? MemorySource::kFaults : MemorySource::kNone;
  }
  if (attr.type == PERF_TYPE_SOFTWARE || attr.type == PERF_TYPE_TRACEPOINT) {
    return MemorySource::kNone;
  }
  // Otherwise an address alone may be a branch's target.
  const bool address_is_data = attr.type == PERF_TYPE_BREAKPOINT || attr.precise_ip != 0;
  return has(PERF_SAMPLE_DATA_SRC) || (address_is_data && has(PERF_SAMPLE_ADDR))
             ? MemorySource::kSamples
             : MemorySource::kNone;
}

MemoryOutcome decode_data_source(std::uint64_t word) {
  return {.operation = operation_in_source(word),
          .level = level_in_source(word),
          .tlb = tlb_in_source(word),
          .snoop = snoop_in_source(word)};
}

std::uint32_t latency_in_weight(const perf_event_attr& attr, std::uint64_t weight) {
  // The upper half of the struct form holds the instruction's latencies, not the access's.
  if ((attr.sample_type & PERF_SAMPLE_WEIGHT_STRUCT) != 0) weight &= UINT32_MAX;
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(weight, UINT32_MAX));
}

std::optional<MemoryAccess> access_in(MemorySource source, const perf_event_attr& attr,
                                      const Sample& sample) {
  if (source == MemorySource::kNone || source == MemorySource::kSpe) return std::nullopt;
  MemoryAccess access{.pid = sample.pid,
                      .tid = sample.tid,
                      .cpu = sample.cpu,
                      .cpu_mode = sample.cpu_mode(),
                      .time = sample.time,
                      .period = sample.period,
                      .instruction = sample.ip,
                      .latency = latency_in_weight(attr, sample.weight),
                      .outcome = decode_data_source(sample.data_source)};
  if (sample.addr != Address{} || source == MemorySource::kFaults) access.data = sample.addr;
  if (samples_atom_stores(attr)) access.outcome.operation = MemoryOperation::kStore;
  if (access.outcome.operation != MemoryOperation::kUnknown) return access;
  if (source != MemorySource::kIbs) return access.data ? std::optional(access) : std::nullopt;

  // Kernels before 6.1 leave IBS's registers undecoded.
  const std::optional<IbsAccess> ibs = decode_ibs_op(sample.raw);
  if (!ibs) return std::nullopt;
  if (ibs->address) access.data = Address{*ibs->address};
  access.latency = ibs->miss_latency;
  access.outcome = ibs->outcome;
  return access;
}

}  // namespace pmuprof
