// Any bytes as a recording, as far as interned stacks.
// sources: core/perfdata/{info,read,records}/*.cpp core/event/{generic,name_parts,syntax}.cpp
// sources: core/process/{address_space,module_table,process_table}.cpp
// sources: core/base/{batch_worker,log,warnings}.cpp
// sources: report/replay/*.cpp report/resolve/{labels,resolver,stack_locator,stack_table}.cpp
// sources: report/metrics/profile_event.cpp arch/call_frames.cpp
// sources: symbolize/*.cpp symbolize/{base,binary,dwarf,elf,jit,kernel,unwind}/*.cpp
// sources: arch/decode.cpp arch/{x86,arm64}/{decoder,disassembler,evaluation}.cpp
// sources: arch/x86/return_path.cpp arch/base/*.cpp core/procfs/procfs.cpp
// sources: report/profile/model/source_names.cpp core/sys/read_build_id.cpp
#include "core/perfdata/read/reader.hpp"

#include "core/sys/system_files.hpp"
#include "report/resolve/stack_table.hpp"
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

struct NoFiles final : SystemFiles {
  [[nodiscard]] std::optional<std::string> read_file(const std::string& /*path*/) const override {
    return std::nullopt;
  }
  [[nodiscard]] std::vector<std::string> list_directory(
      const std::string& /*path*/) const override {
    return {};
  }
};

void read_recording(Bytes bytes) {
  const NoFiles system;
  Replay replay(std::make_unique<Reader>(bytes), {.symfs = "/nonexistent"});
  Resolver resolver(replay, system);
  StackLocator locator(resolver, {.fold_kernel = bytes.size() % 2 == 0});
  StackTable stacks;
  const RecordingInfo& info = replay.info();
  std::uint64_t samples = 0;
  while (const DecodedRecord* item = replay.next()) {
    touch(item->record.bytes());
    touch(item->payload);
    if (!item->record.is_sample()) continue;
    ++samples;
    touch_sample(item->sample);
    for (const Amount& amount : replay.amounts().amounts)
      require(amount.event < info.events.size());
    replay.processes().comm(item->sample.pid, item->sample.tid);
    LocatedStack stack;
    std::vector<SiteKey> listed;
    locator.locate(replay.with_callers(), item->event, stack, listed);
    stacks.intern(stack, listed);
  }
  const RecordSource& reader = replay.source();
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
