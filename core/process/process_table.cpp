#include "core/process/process_table.hpp"

#include <algorithm>
#include <limits>

namespace pmuprof {
namespace {

/// A thread can be sampled on its way out, after its EXIT record, so the latest few are kept.
constexpr std::size_t kRecentExitsKept = 256;
constexpr std::size_t kNewModulesBetweenSweeps = 32;
constexpr Address kUpperHalf{std::uint64_t{1} << 63};

Mapping mapping_of(const MmapRecord& map, ModuleId id, ModuleKind kind) {
  const std::uint64_t room = std::numeric_limits<std::uint64_t>::max() - raw(map.start);
  FileOffset offset{raw(map.start)};
  if (kind == ModuleKind::kFile) offset = map.offset;
  // Old kernels give the vDSO an offset that means nothing.
  if (kind == ModuleKind::kVdso) offset = FileOffset{0};
  return {.start = map.start,
          .end = map.start + std::min(map.length, room),
          .offset = offset,
          .module = id,
          .is_data = map.is_data,
          .is_file_code = kind == ModuleKind::kFile && !map.is_data};
}

}  // namespace

ProcessTable::ProcessTable() { thread_of(Pid{0}, Tid{0}).comm = intern_name("swapper"); }

void ProcessTable::apply(Record record) {
  if (record.is_sample()) return;
  if (const std::optional<MmapRecord> map = parse_mmap(record)) {
    apply(*map);
  } else if (const std::optional<CommRecord> comm = parse_comm(record)) {
    apply(*comm);
  } else if (const std::optional<TaskRecord> task = parse_task(record)) {
    apply(*task);
  }
}

void ProcessTable::apply(const MmapRecord& map) {
  if (is_guest_mode(map.cpu_mode)) return;
  const ModuleId id = modules_.intern(map);
  const Mapping mapping = mapping_of(map, id, modules_[id].kind);
  if (modules_[id].is_kernel()) {
    kernel_maps_.map(mapping);
    ++kernel_version_;
    return;
  }
  Process& process = processes_[map.pid];
  if (process.maps.use_count() != 1) {
    process.maps = std::make_shared<AddressSpace>(process.maps ? *process.maps : AddressSpace());
  }
  process.maps->map(mapping);
  process.version = ++last_version_;
}

void ProcessTable::apply(const CommRecord& comm) {
  Thread& thread = thread_of(comm.pid, comm.tid);
  thread.comm = intern_name(comm.name);
  if (!comm.is_exec) return;
  // When another thread execs, it takes over the id of the main thread, which has just exited.
  thread.exit_number = 0;
  Process& process = processes_[comm.pid];
  process.maps_before_exec = std::move(process.maps);
  process.version = ++last_version_;
  if (process.threads == 1) return;
  // No EXIT record comes for the id that such a thread gives up.
  std::vector<Tid> others;
  for (const auto& [tid, other] : threads_) {
    if (other.pid == comm.pid && tid != comm.tid && other.exit_number == 0) others.push_back(tid);
  }
  for (const Tid tid : others) end_thread(tid);
}

void ProcessTable::apply(const TaskRecord& task) {
  if (task.is_exit) {
    end_thread(task.tid);
  } else {
    start_thread(task);
  }
}

void ProcessTable::start_thread(const TaskRecord& fork) {
  Thread& thread = thread_of(fork.pid, fork.tid);
  thread.exit_number = 0;
  if (fork.is_synthesized) return;
  if (const Thread* const parent = threads_.find(fork.parent_tid)) thread.comm = parent->comm;
  if (fork.pid == fork.parent_pid) return;
  const Process* const parent = processes_.find(fork.parent_pid);
  Process& child = processes_[fork.pid];
  child.maps = parent != nullptr ? parent->maps : nullptr;
  child.maps_before_exec = parent != nullptr ? parent->maps_before_exec : nullptr;
  child.version = parent != nullptr ? parent->version : 0;
}

void ProcessTable::end_thread(Tid tid) {
  Thread* const thread = threads_.find(tid);
  if (thread == nullptr) return;
  thread->exit_number = ++exit_count_;
  recent_exits_.push_back({.tid = tid, .number = exit_count_});
  if (recent_exits_.size() > kRecentExitsKept) forget_oldest_exit();
}

void ProcessTable::forget_oldest_exit() {
  const Exit oldest = recent_exits_.front();
  recent_exits_.pop_front();
  const Thread* const gone = threads_.find(oldest.tid);
  if (gone != nullptr && gone->exit_number == oldest.number) forget_thread(oldest.tid);
}

void ProcessTable::forget_thread(Tid tid) {
  const Pid pid = threads_[tid].pid;
  threads_.erase(tid);
  if (--processes_[pid].threads == 0) processes_.erase(pid);
}

std::vector<ModuleId> ProcessTable::forget_unused_modules() {
  if (modules_.added_since_sweep() < kNewModulesBetweenSweeps) return {};
  while (!recent_exits_.empty() && recent_exits_.front().number <= exits_before_sweep_) {
    forget_oldest_exit();
  }
  exits_before_sweep_ = exit_count_;
  for (auto& [pid, process] : processes_) {
    process.maps_before_exec.reset();
    if (!process.maps) continue;
    process.maps->for_each([this](const Mapping& mapping) { modules_.keep(mapping.module); });
  }
  return modules_.sweep();
}

ProcessTable::Thread& ProcessTable::thread_of(Pid pid, Tid tid) {
  if (Thread* const known = threads_.find(tid)) {
    // For a task in the last steps of its exit the kernel reports pid -1, and old ones tid 0.
    if (known->pid == pid || pid == kNoPid || tid == Tid{0}) return *known;
    forget_thread(tid);
  }
  const Thread* const main = threads_.find(main_thread(pid));
  const CommId comm = main != nullptr ? main->comm : intern_name(":" + std::to_string(raw(tid)));
  ++processes_[pid].threads;
  return threads_[tid] = {.pid = pid, .comm = comm};
}

Location ProcessTable::resolve_code(Pid pid, Address address) {
  const AddressSpace* const maps = maps_of(pid);
  const Mapping* const mapping = maps != nullptr ? maps->find(address) : nullptr;
  return mapping != nullptr && !mapping->is_data ? mapping->locate(address) : Location{};
}

Location ProcessTable::resolve_entry(Pid pid, Address address) {
  const Location location = resolve(pid, address);
  const Process* const process = processes_.find(pid);
  if (location.module != kUnknownModule || process == nullptr || !process->maps_before_exec)
    return location;
  const Mapping* const mapping = process->maps_before_exec->find(address);
  return mapping != nullptr ? mapping->locate(address) : location;
}

Location ProcessTable::resolve_kernel(Address address) {
  if (const Mapping* const mapping = kernel_maps_.find(address)) return mapping->locate(address);
  // Code that the kernel generates, such as BPF, is in no map but is in its symbol list.
  return {.module = address >= kUpperHalf ? modules_.kernel() : kUnknownModule,
          .offset = FileOffset{raw(address)}};
}

Location ProcessTable::resolve_outside(std::string_view name) {
  return {.module = modules_.intern({.path = name})};
}

CommId ProcessTable::comm(Pid pid, Tid tid) { return thread_of(pid, tid).comm; }

std::optional<CommId> ProcessTable::name_if_known(Tid tid) {
  const Thread* const thread = threads_.find(tid);
  return thread != nullptr ? std::optional(thread->comm) : std::nullopt;
}

CommId ProcessTable::intern_name(std::string_view name) {
  if (const auto known = name_ids_.find(name); known != name_ids_.end()) return known->second;
  const CommId id{static_cast<std::uint32_t>(names_.size())};
  name_ids_.emplace(names_.emplace_back(name), id);
  return id;
}

}  // namespace pmuprof
