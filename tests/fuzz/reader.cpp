// Any bytes as a recording, as far as interned stacks.
// sources: core/perfdata/{info,read,records}/*.cpp core/event/{generic,name_parts,syntax}.cpp
// sources: core/process/{address_space,module_table,process_table}.cpp core/base/warnings.cpp
// sources: report/profile/build/stack_table.cpp arch/base/architecture.cpp
#include "core/perfdata/read/reader.hpp"

#include "core/perfdata/read/amounts.hpp"
#include "core/perfdata/records/user_registers.hpp"
#include "core/process/process_table.hpp"
#include "report/profile/build/stack_table.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace pmuprof::fuzz {
namespace {

void touch_sample(const Sample& sample) {
  for (const Bytes part :
       {sample.raw, sample.user_stack, sample.aux, std::as_bytes(sample.branches),
        std::as_bytes(sample.branch_counters), std::as_bytes(sample.user_registers.values),
        std::as_bytes(sample.interrupt_registers.values)}) {
    touch(part);
  }
}

void read_recording(Bytes bytes) {
  Reader reader(bytes);
  const RecordingInfo& info = reader.info();
  AmountTracker tracker(info.events);
  ProcessTable processes;
  StackTable stacks(processes, {.fold_kernel = bytes.size() % 2 == 0});
  std::uint64_t samples = 0;
  while (const DecodedRecord* item = reader.next()) {
    const perf_event_attr& attr = info.events[item->event].attr;
    touch(item->record.bytes());
    touch(item->payload);
    if (!item->record.is_sample()) {
      processes.apply(item->record);
      if (const auto task = parse_task(item->record); task && task->is_exit)
        tracker.end_thread(task->tid);
      continue;
    }
    ++samples;
    const Sample& sample = item->sample;
    touch_sample(sample);
    for (const Amount& amount : tracker.take(item->event, sample).amounts)
      require(amount.event < info.events.size());
    processes.comm(sample.pid, sample.tid);
    stacks.intern(stacks.draft(
        sample,
        user_instruction_pointer(info.host.architecture, attr, sample).value_or(Address{})));
  }
  processes.add_build_ids(info.build_ids);
  require(reader.summary().samples == samples);
  require(reader.summary().complete || !reader.warnings().empty());
  for (std::size_t i = 0; i < info.events.size(); ++i) require(info.events[i].leader <= i);
}

}  // namespace
}  // namespace pmuprof::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    pmuprof::fuzz::read_recording(std::as_bytes(std::span(data, size)));
  } catch (const pmuprof::Error& refusal) {
    pmuprof::fuzz::require(*refusal.what() != '\0');
  }
  return 0;
}
