#include "report/counts/stat_writer.hpp"

#include <array>

#include "core/plan/record_plan.hpp"
#include "core/probe/host.hpp"

namespace pmuprof {
namespace {

template <typename... Fields>
void add_stat_record(ByteBuffer& out, std::uint32_t type, const Fields&... fields) {
  RecordBuilder record(out, type, 0);
  record.put(fields...);
  record.finish();
}

}  // namespace

void write_stat_file(const Kernel& kernel, const StatResult& result, Writer& writer) {
  RecordingInfo info{.host = describe_host(kernel), .holds_counts = true};
  ByteBuffer records;
  // One thread on any CPU stands for all that was counted.
  add_stat_record(records, user_record::kThreadMap, std::uint64_t{1},
                  std::int64_t{result.whole_cpus ? -1 : 1}, std::array<char, 16>{});
  add_stat_record(records, user_record::kCpuMap, std::array<std::int16_t, 3>{0, 1, -1});
  // Three settings: summed over everything, no interval, and scaled.
  add_stat_record(records, user_record::kStatConfig,
                  std::array<std::uint64_t, 7>{3, 0, 1, 1, 0, 2, 1});
  for (const StatEvent& event : result.events) {
    if (event.total.status == CountStatus::kNotSupported) continue;
    const std::size_t index = info.events.size();
    perf_event_attr attr = event.attr;
    attr.sample_type = PERF_SAMPLE_IDENTIFIER;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    info.events.push_back(
        {attr, {file_event_id(index)}, event.name, index, event.unit, event.scale});
    add_stat_record(records, user_record::kStat, file_event_id(index),
                    std::array<std::int32_t, 2>{raw(kAnyCpu), 0}, event.total.raw,
                    event.total.enabled, event.total.running);
  }
  if (info.events.empty()) throw Error("no event was counted, so there is nothing to record");
  add_stat_record(records, user_record::kStatRound, std::uint64_t{1}, result.elapsed);
  writer.begin(info);
  writer.write(records);
  writer.finish({.elapsed = result.elapsed});
}

}  // namespace pmuprof
