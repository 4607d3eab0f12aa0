#include "report/counts/stat_records.hpp"

#include <algorithm>

#include "core/base/ranges.hpp"
#include "core/perfdata/info/event_index.hpp"
#include "core/perfdata/records/cursor.hpp"

namespace pmuprof {
namespace {

std::vector<StoredThread> parse_thread_map(Cursor in) {
  constexpr std::size_t kCommSize = 16;
  std::vector<StoredThread> threads;
  for (std::uint64_t left = in.u64(); left > 0; --left) {
    const auto tid = static_cast<Tid>(in.u64());
    const std::string_view comm = in.text(kCommSize);
    if (!in.ok()) break;
    threads.push_back({tid, std::string(comm)});
  }
  return threads;
}

std::vector<Cpu> parse_cpu_map(Cursor in) {
  enum class Kind : std::uint16_t { kList, kMask, kRange };
  const auto kind = in.read<Kind>();
  const auto count = in.read<std::uint16_t>();
  std::vector<Cpu> cpus;
  if (kind == Kind::kList) {
    for (int i = 0; i < count; ++i) cpus.push_back(Cpu{in.read<std::int16_t>()});
  } else if (kind == Kind::kRange) {
    const int first = in.read<std::uint16_t>();
    const int last = in.read<std::uint16_t>();
    for (int cpu = first; cpu <= last; ++cpu) cpus.push_back(Cpu{cpu});
  } else if (kind == Kind::kMask) {
    const std::size_t word_size = in.read<std::uint16_t>();
    if (word_size == sizeof(std::uint64_t)) in.skip(sizeof(std::uint32_t));
    const Bytes mask = in.bytes(count * word_size);
    for (std::size_t bit = 0; bit < mask.size() * 8; ++bit) {
      if ((mask[bit / 8] >> (bit % 8) & std::byte{1}) != std::byte{})
        cpus.push_back(static_cast<Cpu>(bit));
    }
  }
  return in.ok() ? cpus : std::vector<Cpu>();
}

StoredBreakdown parse_stat_config(Cursor in) {
  constexpr std::uint64_t kAggregationTag = 0;
  enum class Aggregation : std::uint64_t { kNone = 0, kGlobal = 1, kThread = 5 };
  for (std::uint64_t left = in.u64(); left > 0 && in.ok(); --left) {
    const std::uint64_t tag = in.u64();
    const auto mode = in.read<Aggregation>();
    if (tag != kAggregationTag || !in.ok() || mode == Aggregation::kGlobal) continue;
    if (mode == Aggregation::kNone) return StoredBreakdown::kCpu;
    return mode == Aggregation::kThread ? StoredBreakdown::kThread : StoredBreakdown::kTopology;
  }
  return StoredBreakdown::kNone;
}

void add_stored_reading(Cursor in, const EventIndex& index, StoredReadings& readings) {
  const std::optional<std::size_t> event = index.find(in.read<EventId>());
  const auto cpu = in.read<Cpu>();
  const std::size_t thread = in.u32();
  const FinalCount count = {in.u64(), in.u64(), in.u64()};
  if (event && in.ok()) readings[{*event, cpu, thread}] = count;
}

/// Older recorders store a position in the CPU map where newer ones store the CPU.
StoredReadings with_cpu_numbers(const StoredReadings& readings, const std::vector<Cpu>& map) {
  bool all_mapped = true;
  bool all_positions = true;
  for (const auto& [counter, count] : readings) {
    all_mapped = all_mapped && contains(map, counter.cpu);
    all_positions = all_positions && static_cast<std::size_t>(raw(counter.cpu)) < map.size();
  }
  if (all_mapped || !all_positions) return readings;
  StoredReadings numbered;
  for (const auto& [counter, count] : readings) {
    const Cpu cpu = map[static_cast<std::size_t>(raw(counter.cpu))];
    numbered[{counter.event, cpu, counter.thread}] = count;
  }
  return numbered;
}

void close_stored_round(Cursor in, StoredReadings readings, StatRecords& records) {
  const bool is_final = in.u64() != 0;
  const Nanos time = in.u64();
  if (!in.ok()) return;
  records.last = {std::max(time, records.last.time), std::move(readings)};
  if (!is_final) records.intervals.push_back(records.last);
}

}  // namespace

StatRecords read_stat_records(Reader& reader) {
  const EventIndex index(reader.info().events);
  StatRecords records;
  StoredReadings readings;
  std::vector<Cpu> cpus;
  while (const DecodedRecord* item = reader.next()) {
    const Cursor in(item->record.body());
    switch (item->record.type()) {
      case user_record::kThreadMap:
        records.threads = parse_thread_map(in);
        break;
      case user_record::kCpuMap:
        cpus = parse_cpu_map(in);
        break;
      case user_record::kStatConfig:
        records.breakdown = parse_stat_config(in);
        break;
      case user_record::kStat:
        add_stored_reading(in, index, readings);
        break;
      case user_record::kStatRound:
        close_stored_round(in, with_cpu_numbers(readings, cpus), records);
        break;
      default:
        break;
    }
  }
  return records;
}

}  // namespace pmuprof
