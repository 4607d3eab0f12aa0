#include "tests/report/made_recording.hpp"

#include "core/event/event.hpp"
#include "core/perfdata/records/sample.hpp"
#include "tests/support/file_writer.hpp"

namespace pmuprof::test {
namespace {

perf_event_attr made_attr(const std::string& name, bool grouped, std::uint64_t more_fields) {
  constexpr unsigned kX86InstructionPointer = 8;
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = name.starts_with("cpu-clock") || name == "dummy" ? PERF_TYPE_SOFTWARE : PERF_TYPE_RAW;
  attr.config = name == "dummy" ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_CPU_CLOCK;
  attr.sample_period = kMillisecond;
  attr.sample_id_all = 1;
  attr.exclude_kernel = name.ends_with('u');
  attr.sample_type = more_fields | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                     PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
  if ((more_fields & PERF_SAMPLE_REGS_USER) != 0) {
    attr.sample_regs_user = 1U << kX86InstructionPointer;
  }
  if (grouped) {
    attr.sample_type |= PERF_SAMPLE_READ;
    attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
  }
  return attr;
}

}  // namespace

MadeRecording::MadeRecording(std::initializer_list<std::vector<std::string>> groups,
                             std::uint64_t more_fields) {
  info_.host.architecture = "x86_64";
  info_.plan = RecordingSettings{.command = {"./app", "a b"}};
  for (const std::vector<std::string>& group : groups) {
    const std::size_t leader = info_.events.size();
    for (const std::string& name : group) {
      const perf_event_attr attr = made_attr(name, group.size() > 1, more_fields);
      info_.events.push_back({attr, {EventId{info_.events.size() + 1}}, name, leader});
      info_.plan->timer_periods.emplace_back(is_clock(attr) ? 1 : 0, kMillisecond);
    }
  }
  counters_.resize(info_.events.size());
  name_thread(main_thread(kPid), "app");
  std::uint64_t start = 0;
  for (const char* const path : {"/nowhere/a.so", "/nowhere/b.so", "/nowhere/c.so"}) {
    constexpr std::uint64_t kLength = 0x10000;
    start += kLength;
    const MmapRecord map{kPid, main_thread(kPid), Address{start}, kLength, {}, path};
    encode_record(info_.events[0].attr, map, trailer(), records_);
  }
}

SampleId MadeRecording::trailer() const {
  return {.pid = kPid, .tid = main_thread(kPid), .time = now_, .id = EventId{1}};
}

void MadeRecording::add(const Tick& tick, int times) {
  const RecordedEvent& event = info_.events[tick.event];
  const std::uint64_t user_ip = tick.user_ip.value_or(0);
  for (int i = 0; i < times; ++i) {
    Sample sample{.id = event.ids[0], .ip = Address{tick.ip}, .pid = kPid, .tid = tick.tid};
    sample.misc = tick.ip == kInKernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    sample.time = now_ += kMillisecond;
    sample.cpu = tick.cpu;
    sample.period = is_clock(event.attr) ? kMillisecond : tick.amounts[0];
    sample.callchain = tick.chain;
    if (tick.user_ip) sample.user_registers = {PERF_SAMPLE_REGS_ABI_64, {&user_ip, 1}};
    std::vector<ReadValue> values;
    std::vector<std::uint64_t> storage;
    if (event.attr.read_format != 0) {
      for (const std::uint64_t amount : tick.amounts) {
        const std::size_t member = tick.event + values.size();
        values.push_back({counters_[member] += amount, info_.events[member].ids[0]});
      }
      sample.read = ReadBlock::build(event.attr.read_format, 0, 0, values, storage);
    }
    encode_sample(event.attr, sample, records_);
  }
}

void MadeRecording::name_thread(Tid tid, std::string_view name) {
  encode_record(info_.events[0].attr, CommRecord{kPid, tid, name}, trailer(), records_);
}

void MadeRecording::lose(std::uint64_t records) {
  encode_record(info_.events[0].attr, LostRecord{EventId{1}, records}, trailer(), records_);
}

std::string MadeRecording::write(const RecordingTotals& totals) {
  std::string path = dir_ / "made.data";
  FileWriter writer(path, info_);
  writer.write(records_);
  writer.finish(totals);
  return path;
}

}  // namespace pmuprof::test
