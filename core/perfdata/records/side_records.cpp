#include "core/perfdata/records/side_records.hpp"

#include <algorithm>
#include <array>

#include "core/perfdata/records/cursor.hpp"

namespace pmuprof {
namespace {

/// What MMAP2 holds in place of an InodeId.
struct MapBuildId {
  std::uint8_t size = 0;
  std::array<std::uint8_t, 3> reserved{};
  std::array<std::byte, BuildId::kMaxSize> bytes{};
};
static_assert(sizeof(MapBuildId) == sizeof(InodeId));

bool has_misc(Record record, unsigned bit) { return (record.misc() & bit) != 0; }
unsigned misc_if(bool condition, unsigned bit) { return condition ? bit : 0; }

template <typename Parsed>
std::optional<Parsed> if_whole(const Cursor& in, const Parsed& parsed) {
  if (!in.ok()) return std::nullopt;
  return parsed;
}

/// A record that is only fixed fields, which `Parsed` mirrors.
template <typename Parsed>
std::optional<Parsed> parse_plain(Record record, std::uint32_t type) {
  if (record.type() != type) return std::nullopt;
  Cursor in(record.body());
  const auto parsed = in.read<Parsed>();
  return if_whole(in, parsed);
}

RecordBuilder begin_record(ByteBuffer& out, std::uint32_t type, unsigned misc = 0) {
  return {out, type, static_cast<std::uint16_t>(misc)};
}

/// Adds `fields` and the trailer.
template <typename... Fields>
void end_record(RecordBuilder record, const perf_event_attr& attr, const SampleId& id,
                const Fields&... fields) {
  record.put(fields...);
  encode_sample_id(attr, id, record);
  record.finish();
}

}  // namespace

std::optional<MmapRecord> parse_mmap(Record record) {
  if (record.type() != PERF_RECORD_MMAP && record.type() != PERF_RECORD_MMAP2) return std::nullopt;
  Cursor in(record.body());
  MmapRecord map{.pid = in.read<Pid>(),
                 .tid = in.read<Tid>(),
                 .start = in.read<Address>(),
                 .length = in.u64(),
                 .offset = in.read<FileOffset>()};
  if (record.type() == PERF_RECORD_MMAP2) {
    if (has_misc(record, PERF_RECORD_MISC_MMAP_BUILD_ID)) {
      const auto id = in.read<MapBuildId>();
      map.build_id =
          BuildId(Bytes(id.bytes).first(std::min<std::size_t>(id.size, id.bytes.size())));
    } else {
      map.inode = in.read<InodeId>();
    }
    map.protection = in.u32();
    map.flags = in.u32();
  }
  map.path = in.text(in.remaining());
  map.cpu_mode = record.misc() & PERF_RECORD_MISC_CPUMODE_MASK;
  map.is_data = has_misc(record, PERF_RECORD_MISC_MMAP_DATA);
  return if_whole(in, map);
}

std::optional<CommRecord> parse_comm(Record record) {
  if (record.type() != PERF_RECORD_COMM) return std::nullopt;
  Cursor in(record.body());
  return if_whole(in, CommRecord{.pid = in.read<Pid>(),
                                 .tid = in.read<Tid>(),
                                 .name = in.text(in.remaining()),
                                 .is_exec = has_misc(record, PERF_RECORD_MISC_COMM_EXEC)});
}

std::optional<TaskRecord> parse_task(Record record) {
  if (record.type() != PERF_RECORD_FORK && record.type() != PERF_RECORD_EXIT) return std::nullopt;
  Cursor in(record.body());
  return if_whole(in, TaskRecord{.is_exit = record.type() == PERF_RECORD_EXIT,
                                 .pid = in.read<Pid>(),
                                 .parent_pid = in.read<Pid>(),
                                 .tid = in.read<Tid>(),
                                 .parent_tid = in.read<Tid>(),
                                 .time = in.u64(),
                                 .is_synthesized = has_misc(record, PERF_RECORD_MISC_FORK_EXEC)});
}

std::optional<LostRecord> parse_lost(Record record) {
  return parse_plain<LostRecord>(record, PERF_RECORD_LOST);
}

std::optional<LostSamplesRecord> parse_lost_samples(Record record) {
  return parse_plain<LostSamplesRecord>(record, PERF_RECORD_LOST_SAMPLES);
}

std::optional<ThrottleRecord> parse_throttle(Record record) {
  const bool throttled = record.type() == PERF_RECORD_THROTTLE;
  if (!throttled && record.type() != PERF_RECORD_UNTHROTTLE) return std::nullopt;
  Cursor in(record.body());
  return if_whole(in, ThrottleRecord{.is_throttled = throttled,
                                     .time = in.u64(),
                                     .id = in.read<EventId>(),
                                     .stream_id = in.read<EventId>()});
}

std::optional<SwitchRecord> parse_switch(Record record) {
  const bool cpu_wide = record.type() == PERF_RECORD_SWITCH_CPU_WIDE;
  if (!cpu_wide && record.type() != PERF_RECORD_SWITCH) return std::nullopt;
  Cursor in(record.body());
  return if_whole(
      in, SwitchRecord{.is_out = has_misc(record, PERF_RECORD_MISC_SWITCH_OUT),
                       .is_preempted = has_misc(record, PERF_RECORD_MISC_SWITCH_OUT_PREEMPT),
                       .is_cpu_wide = cpu_wide,
                       .other_pid = cpu_wide ? in.read<Pid>() : kNoPid,
                       .other_tid = cpu_wide ? in.read<Tid>() : kNoTid});
}

std::optional<AuxRecord> parse_aux(Record record) {
  return parse_plain<AuxRecord>(record, PERF_RECORD_AUX);
}

std::optional<ItraceStartRecord> parse_itrace_start(Record record) {
  return parse_plain<ItraceStartRecord>(record, PERF_RECORD_ITRACE_START);
}

void encode_record(const perf_event_attr& attr, const MmapRecord& map, const SampleId& id,
                   ByteBuffer& out) {
  RecordBuilder record =
      begin_record(out, PERF_RECORD_MMAP2,
                   map.cpu_mode | misc_if(map.is_data, PERF_RECORD_MISC_MMAP_DATA) |
                       misc_if(!map.build_id.empty(), PERF_RECORD_MISC_MMAP_BUILD_ID));
  record.put(map.pid, map.tid, map.start, map.length, map.offset);
  if (map.build_id.empty()) {
    record.put(map.inode);
  } else {
    MapBuildId build_id{.size = static_cast<std::uint8_t>(map.build_id.bytes().size())};
    std::ranges::copy(map.build_id.bytes(), build_id.bytes.begin());
    record.put(build_id);
  }
  record.put(map.protection, map.flags);
  record.put_text(map.path);
  end_record(record, attr, id);
}

void encode_record(const perf_event_attr& attr, const CommRecord& comm, const SampleId& id,
                   ByteBuffer& out) {
  RecordBuilder record =
      begin_record(out, PERF_RECORD_COMM, misc_if(comm.is_exec, PERF_RECORD_MISC_COMM_EXEC));
  record.put(comm.pid, comm.tid);
  record.put_text(comm.name);
  end_record(record, attr, id);
}

void encode_record(const perf_event_attr& attr, const TaskRecord& task, const SampleId& id,
                   ByteBuffer& out) {
  end_record(begin_record(out, task.is_exit ? PERF_RECORD_EXIT : PERF_RECORD_FORK,
                          misc_if(task.is_synthesized, PERF_RECORD_MISC_FORK_EXEC)),
             attr, id, task.pid, task.parent_pid, task.tid, task.parent_tid, task.time);
}

void encode_record(const perf_event_attr& attr, const LostRecord& lost, const SampleId& id,
                   ByteBuffer& out) {
  end_record(begin_record(out, PERF_RECORD_LOST), attr, id, lost);
}

void encode_record(const perf_event_attr& attr, const ThrottleRecord& throttle, const SampleId& id,
                   ByteBuffer& out) {
  end_record(
      begin_record(out, throttle.is_throttled ? PERF_RECORD_THROTTLE : PERF_RECORD_UNTHROTTLE),
      attr, id, throttle.time, throttle.id, throttle.stream_id);
}

void encode_record(const perf_event_attr& attr, const AuxRecord& aux, const SampleId& id,
                   ByteBuffer& out) {
  end_record(begin_record(out, PERF_RECORD_AUX), attr, id, aux);
}

}  // namespace pmuprof
