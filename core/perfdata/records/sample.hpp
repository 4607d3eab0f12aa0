// PERF_RECORD_SAMPLE, both ways.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/base/bytes.hpp"
#include "core/base/ids.hpp"
#include "core/perfdata/records/read_block.hpp"
#include "core/perfdata/records/record.hpp"

namespace pmuprof {

/// PERF_SAMPLE_BRANCH_COUNTERS, which headers before Linux 6.8 lack.
inline constexpr std::uint64_t kBranchCountersBit = 1U << 19;

struct BranchEntry {
  Address from{};
  Address to{};
  std::uint64_t flags = 0;
};

struct Registers {
  std::uint64_t abi = 0;                  ///< PERF_SAMPLE_REGS_ABI_*; 0 means that there are none.
  std::span<const std::uint64_t> values;  ///< One for each bit of the attr's mask.
};

/// Every field of a sample. Spans point into the record, or wherever an editor points them.
struct Sample {
  std::uint16_t misc = 0;
  EventId id{};  ///< Both IDENTIFIER and ID.
  Address ip{};
  Pid pid = kNoPid;
  Tid tid = kNoTid;
  Nanos time = 0;
  Address addr{};
  EventId stream_id{};
  Cpu cpu = kAnyCpu;
  std::uint64_t period = 0;  ///< The attr's, when the record has none.
  ReadBlock read;
  std::span<const std::uint64_t> callchain;  ///< Innermost first, with PERF_CONTEXT_* markers.
  Bytes raw;
  std::span<const BranchEntry> branches;  ///< Newest first.
  std::uint64_t branch_hw_index = 0;
  std::span<const std::uint64_t> branch_counters;
  Registers user_registers;
  Bytes user_stack;          ///< Only the part that the kernel could copy.
  std::uint64_t weight = 0;  ///< WEIGHT, or the three parts of WEIGHT_STRUCT.
  std::uint64_t data_source = 0;
  std::uint64_t transaction = 0;
  Registers interrupt_registers;
  std::uint64_t physical_address = 0;
  std::uint64_t cgroup = 0;
  std::uint64_t data_page_size = 0;
  std::uint64_t code_page_size = 0;
  Bytes aux;

  /// PERF_RECORD_MISC_KERNEL, PERF_RECORD_MISC_USER and so on.
  [[nodiscard]] unsigned cpu_mode() const { return misc & PERF_RECORD_MISC_CPUMODE_MASK; }
  [[nodiscard]] bool in_kernel() const { return cpu_mode() == PERF_RECORD_MISC_KERNEL; }
};

/// Whether a call chain entry says whose frames follow, and is no address.
constexpr bool is_context_marker(std::uint64_t entry) { return entry >= PERF_CONTEXT_MAX; }

/// Overwrites all of `sample`. The record must be aligned to 8 bytes. False if it is too short for
/// what it claims to hold. Allocates nothing.
[[nodiscard]] bool parse_sample(const perf_event_attr& attr, Record record, Sample& sample);

/// Appends the fields that `attr` selects. The read block may be of another format. No span of
/// `sample` may point into `out`. Throws Error if the result is too long for a record.
void encode_sample(const perf_event_attr& attr, const Sample& sample, ByteBuffer& out);

/// Where the thread was in user code, if the sample's user registers include that.
std::optional<Address> user_instruction_pointer(std::string_view architecture,
                                                const perf_event_attr& attr, const Sample& sample);

}  // namespace pmuprof
