// The one model of a sampled memory access, whichever facility took it.
#pragma once

#include <cstdint>
#include <optional>

#include "arch/base/memory_outcome.hpp"
#include "core/base/non_movable.hpp"
#include "core/perfdata/info/recording_info.hpp"
#include "core/perfdata/records/sample.hpp"

namespace pmuprof {

struct MemoryAccess {
  std::size_t event = 0;
  Pid pid = kNoPid;
  Tid tid = kNoTid;
  Cpu cpu = kAnyCpu;
  unsigned cpu_mode = PERF_RECORD_MISC_USER;
  Nanos time = 0;
  std::uint64_t period = 1;
  Address instruction{};
  std::optional<Address> data;
  std::uint32_t latency = 0;  ///< In cycles; 0 if the hardware measured none.
  MemoryOutcome outcome;
};

/// Takes a recording's accesses, and in time order with them the records that explain addresses.
class MemorySink : NonMovable {
 public:
  virtual ~MemorySink() = default;

  virtual void on_access(const MemoryAccess& access) = 0;
  /// MMAP, MMAP2, COMM, FORK and EXIT.
  virtual void on_record(Record record) = 0;
};

/// Where an event's accesses come from.
enum class MemorySource : std::uint8_t { kNone, kSamples, kFaults, kIbs, kSpe };

MemorySource memory_source_of(const perf_event_attr& attr, const HostInfo& host);

/// What a sample's PERF_SAMPLE_DATA_SRC word says, in the old fields or the new.
MemoryOutcome decode_data_source(std::uint64_t word);

/// The cycles that the access took, from either form of a sample's weight.
std::uint32_t latency_in_weight(const perf_event_attr& attr, std::uint64_t weight);

/// Nothing if the sample is of no memory access. Leaves `event` for the caller.
std::optional<MemoryAccess> access_in(MemorySource source, const perf_event_attr& attr,
                                      const Sample& sample);

}  // namespace pmuprof
