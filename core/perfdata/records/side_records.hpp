// The kernel's records other than samples, both ways.
//
// A parser returns nothing if the record is of another type or too short, and needs no attr: see
// sample_id.hpp for the trailer. Text points into the record. An encoder appends to `out`.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/base/build_id.hpp"
#include "core/base/ids.hpp"
#include "core/perfdata/records/record.hpp"
#include "core/perfdata/records/sample_id.hpp"

namespace pmuprof {

/// In the kernel's own map, the name of the symbol that it starts at follows this.
inline constexpr std::string_view kKernelImageName = "[kernel.kallsyms]";

/// A file as its file system knows it.
struct InodeId {
  std::uint32_t device_major = 0;
  std::uint32_t device_minor = 0;
  std::uint64_t inode = 0;
  std::uint64_t generation = 0;
};

/// MMAP and MMAP2. It is encoded as MMAP2: with the build id if there is one, else with the inode.
struct MmapRecord {
  Pid pid = kNoPid;
  Tid tid = kNoTid;
  Address start{};
  std::uint64_t length = 0;
  FileOffset offset{};
  std::string_view path;
  BuildId build_id;
  InodeId inode;
  std::uint32_t protection = 5;  ///< PROT_READ | PROT_EXEC
  std::uint32_t flags = 2;       ///< MAP_PRIVATE
  std::uint16_t cpu_mode = PERF_RECORD_MISC_USER;
  bool is_data = false;

  [[nodiscard]] bool is_kernel_image() const {
    return cpu_mode == PERF_RECORD_MISC_KERNEL && path.starts_with(kKernelImageName);
  }
};

struct CommRecord {
  Pid pid = kNoPid;
  Tid tid = kNoTid;
  std::string_view name;
  bool is_exec = false;
};

/// FORK and EXIT.
struct TaskRecord {
  bool is_exit = false;
  Pid pid = kNoPid;
  Pid parent_pid = kNoPid;
  Tid tid = kNoTid;
  Tid parent_tid = kNoTid;
  Nanos time = 0;
  /// A FORK that a recorder made up for a running task: its maps follow and are not the parent's.
  bool is_synthesized = false;
};

/// Records of any type that did not fit in a ring.
struct LostRecord {
  EventId id{};
  std::uint64_t count = 0;
};

struct LostSamplesRecord {
  std::uint64_t count = 0;
};

/// THROTTLE and UNTHROTTLE.
struct ThrottleRecord {
  bool is_throttled = true;
  Nanos time = 0;
  EventId id{};
  EventId stream_id{};
};

/// SWITCH and SWITCH_CPU_WIDE. The trailer says whose switch it is.
struct SwitchRecord {
  bool is_out = false;
  bool is_preempted = false;
  bool is_cpu_wide = false;
  Pid other_pid = kNoPid;  ///< Only when CPU-wide.
  Tid other_tid = kNoTid;
};

struct AuxRecord {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint64_t flags = 0;
};

struct ItraceStartRecord {
  Pid pid = kNoPid;
  Tid tid = kNoTid;
};

std::optional<MmapRecord> parse_mmap(Record record);
std::optional<CommRecord> parse_comm(Record record);
std::optional<TaskRecord> parse_task(Record record);
std::optional<LostRecord> parse_lost(Record record);
std::optional<LostSamplesRecord> parse_lost_samples(Record record);
std::optional<ThrottleRecord> parse_throttle(Record record);
std::optional<SwitchRecord> parse_switch(Record record);
std::optional<AuxRecord> parse_aux(Record record);
std::optional<ItraceStartRecord> parse_itrace_start(Record record);

void encode_record(const perf_event_attr& attr, const MmapRecord& map, const SampleId& id,
                   ByteBuffer& out);
void encode_record(const perf_event_attr& attr, const CommRecord& comm, const SampleId& id,
                   ByteBuffer& out);
void encode_record(const perf_event_attr& attr, const TaskRecord& task, const SampleId& id,
                   ByteBuffer& out);
void encode_record(const perf_event_attr& attr, const LostRecord& lost, const SampleId& id,
                   ByteBuffer& out);
void encode_record(const perf_event_attr& attr, const ThrottleRecord& throttle, const SampleId& id,
                   ByteBuffer& out);
void encode_record(const perf_event_attr& attr, const AuxRecord& aux, const SampleId& id,
                   ByteBuffer& out);

}  // namespace pmuprof
