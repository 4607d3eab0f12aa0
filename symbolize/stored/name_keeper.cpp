#include "symbolize/stored/name_keeper.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "core/perfdata/records/sample.hpp"
#include "core/plan/record_plan.hpp"
#include "core/process/process_table.hpp"
#include "core/sys/system_files.hpp"
#include "symbolize/base/clocks.hpp"
#include "symbolize/elf/early_files.hpp"
#include "symbolize/jit/jvm_advice.hpp"
#include "symbolize/stored/name_worker.hpp"

namespace pmuprof {
namespace {

/// A shorter recording is not made to wait for the kernel's list of symbols.
constexpr Nanos kWorthTheKernelsList = 100 * kMillisecond;

/// The last samples of a process reach us well after it has gone.
constexpr Nanos kRuntimeKeptAfterExit = 2 * kSecond;

/// Remembers most of the addresses that were seen lately, at one probe each.
class RecentAddresses {
 public:
  bool insert(std::uint64_t maps_version, Address address) {
    const Slot slot{maps_version, address};
    const std::uint64_t hash = (raw(address) ^ maps_version << 40U) * 0x9e3779b97f4a7c15;
    return std::exchange(slots_[hash >> (64 - kBits)], slot) != slot;
  }

 private:
  static constexpr unsigned kBits = 13;
  using Slot = std::pair<std::uint64_t, Address>;

  std::vector<Slot> slots_ = std::vector<Slot>(std::size_t{1} << kBits);
};

class NameKeeper final : public Stage {
 public:
  explicit NameKeeper(const SystemFiles& system) : system_(&system), worker_(system) {}

  void begin(const RecordPlan& plan) override {
    has_aux_ = plan.aux.has_value();
    architecture_ = plan.info.host.architecture;
  }

  void on_early_mmap(const MmapRecord& map) override {
    early_files_.hold(map);
    if (map.path == "//anon") watch_runtime(map.pid);
  }

  void on_record(Record record) override {
    const std::optional<MmapRecord> map = parse_mmap(record);
    if (map && map->is_data) return;
    processes_.apply(record);
    if (map && map->cpu_mode != PERF_RECORD_MISC_KERNEL) {
      note_map(*map);
      early_files_.release(*map);
    }
    const std::optional<TaskRecord> task = parse_task(record);
    if (task && task->is_exit && runtimes_.contains(task->pid))
      exiting_runtimes_.try_emplace(task->pid, 0);
  }

  bool on_sample(const perf_event_attr& attr, Sample& sample, ByteBuffer& /*out*/) override {
    want(sample, sample.ip);
    bool interrupted_here = true;
    for (const std::uint64_t entry : sample.callchain) {
      // A report names a return address by the call just before it.
      if (!is_context_marker(entry)) want(sample, Address{entry - (interrupted_here ? 0 : 1)});
      interrupted_here = is_context_marker(entry);
    }
    for (const BranchEntry& branch : sample.branches) {
      want(sample, branch.from);
      want(sample, branch.to);
    }
    // In a trace this is the branch's target.
    if ((attr.sample_type & PERF_SAMPLE_DATA_SRC) == 0) want(sample, sample.addr);
    if (sample.in_kernel()) {
      want(sample, user_instruction_pointer(architecture_, attr, sample).value_or(Address{}));
    }
    return true;
  }

  void on_batch_end(ByteBuffer& out) override { worker_.exchange(take_request(), out); }

  void on_cut(ByteBuffer& out) override {
    request_.ends_stretch = true;
    on_batch_end(out);
    recent_ = {};
  }

  Warnings finish(ByteBuffer& out) override {
    Warnings warnings = worker_.finish(take_request(), out);
    if (has_java_stacks_without_frames_) {
      warn(warnings, WarningCode::kNoUnwindTable,
           "stacks through compiled Java code are cut or lack callers; start java with "
           "-XX:+PreserveFramePointer");
    }
    return warnings;
  }

 private:
  /// A file that no sample has needed yet. It is held open in case it is replaced.
  struct WaitingFile {
    MmapRecord map;  ///< Without its path.
    std::optional<MappedFile> file;
  };

  void note_map(const MmapRecord& map) {
    const ModuleId id = processes_.resolve(map.pid, map.start).module;
    const Module& module = processes_.module(id);
    if (may_hold_jit_code(module)) watch_runtime(map.pid);
    if (is_jvm(module) && jvm_omits_frame_pointers(*system_, map.pid))
      frameless_jvms_.insert(map.pid);
    if (module.kind == ModuleKind::kFile && is_jit_dump_path(map.path)) {
      watch_runtime(map.pid);
      if (std::optional<MappedFile> dump = early_files_.open(map)) {
        request_.jit_dumps.push_back({map.pid, module.path, std::move(dump->file)});
      }
      return;
    }
    if (module.kind == ModuleKind::kFile) {
      if (missed_.erase(id) > 0 || module.build_id.empty()) introduced_.erase(id);
      if (!introduced_.contains(id)) hold_file(id, map);
    }
    // A hardware trace is decoded only by the report, so which functions it needs is unknown.
    if (has_aux_) introduce(id, host_clock(CLOCK_MONOTONIC));
  }

  void watch_runtime(Pid pid) {
    if (!runtimes_.insert(pid).second) return;
    request_.runtimes.emplace_back(
        pid, PerfMapPlace::of_process(*system_, pid, wall_time_of(started_, CLOCK_MONOTONIC)));
  }

  void hold_file(ModuleId id, const MmapRecord& map) {
    WaitingFile& waiting = waiting_[id];
    waiting.map = map;
    waiting.map.path = {};
    if (waiting.file) return;
    waiting.file = early_files_.open(map);
    if (waiting.file) held_.push_back(id);
    for (const std::size_t most = most_held_files(); held_.size() > most; held_.pop_front()) {
      waiting_.at(held_.front()).file.reset();
    }
  }

  void want(const Sample& sample, Address address) {
    if (address == Address{}) return;
    const bool in_kernel = raw(address) >> 63U != 0;
    if (!recent_.insert(in_kernel ? 0 : processes_.maps_version(sample.pid), address)) return;
    const Location location =
        in_kernel ? processes_.resolve_kernel(address) : processes_.resolve(sample.pid, address);
    if (location.module == kUnknownModule) return;
    if (!sample.callchain.empty() && frameless_jvms_.contains(sample.pid) &&
        may_hold_jit_code(processes_.module(location.module))) {
      has_java_stacks_without_frames_ = true;
    }
    introduce(location.module, sample.time);
    request_.sampled.push_back(location);
  }

  void introduce(ModuleId id, Nanos time) {
    if (!introduced_.insert(id).second) return;
    NameRequest::NewModule added{.id = id,
                                 .module = processes_.module(id),
                                 .in_use = wall_time_of(time, CLOCK_MONOTONIC),
                                 .whole = has_aux_};
    if (auto node = waiting_.extract(id)) {
      auto& [map, file] = node.mapped();
      map.path = added.module.path;
      added.file = file ? std::move(file) : open_mapped_file(map);
      if (!added.file) missed_.insert(id);
      std::erase(held_, id);
    }
    request_.modules.push_back(std::move(added));
  }

  void end_runtimes() {
    const Nanos now = host_clock(CLOCK_MONOTONIC);
    for (auto& [pid, gone_at] : exiting_runtimes_) {
      // Perhaps only one of its threads has gone.
      if (gone_at == 0 && !system_->read_prefix("/proc/" + std::to_string(raw(pid)) + "/stat", 1)) {
        gone_at = now;
      }
      if (gone_at != 0 && now - gone_at > kRuntimeKeptAfterExit)
        request_.ended_runtimes.push_back(pid);
    }
    for (const Pid pid : request_.ended_runtimes) {
      exiting_runtimes_.erase(pid);
      runtimes_.erase(pid);
      frameless_jvms_.erase(pid);
    }
  }

  NameRequest take_request() {
    end_runtimes();
    request_.forgotten = processes_.forget_unused_modules();
    for (const ModuleId id : request_.forgotten) {
      introduced_.erase(id);
      missed_.erase(id);
      waiting_.erase(id);
      std::erase(held_, id);
    }
    request_.may_be_slow = host_clock(CLOCK_MONOTONIC) - started_ >= kWorthTheKernelsList;
    return std::exchange(request_, {});
  }

  const SystemFiles* system_;
  Nanos started_ = host_clock(CLOCK_MONOTONIC);
  std::string architecture_;
  bool has_aux_ = false;
  ProcessTable processes_;
  RecentAddresses recent_;
  EarlyFiles early_files_;
  std::unordered_set<ModuleId> introduced_;
  std::unordered_set<ModuleId> missed_;  ///< Introduced without their files, which may come back.
  std::unordered_map<ModuleId, WaitingFile> waiting_;
  std::deque<ModuleId> held_;  ///< The oldest first.
  std::unordered_set<Pid> runtimes_;
  std::unordered_map<Pid, Nanos> exiting_runtimes_;  ///< When each was found gone; 0 until then.
  std::unordered_set<Pid> frameless_jvms_;
  bool has_java_stacks_without_frames_ = false;
  NameRequest request_;
  NameWorker worker_;
};

}  // namespace

std::unique_ptr<Stage> make_name_keeper(const SystemFiles& system) {
  return std::make_unique<NameKeeper>(system);
}

}  // namespace pmuprof
