#include "core/stretch/task_ledger.hpp"

namespace pmuprof {
namespace {

/// A thread can be sampled on its way out, after its EXIT record.
constexpr Nanos kKeptAfterExit = 100 * kMillisecond;

}  // namespace

void TaskLedger::apply(Record record) {
  if (const std::optional<MmapRecord> map = parse_mmap(record)) {
    add_map(*map);
  } else if (const std::optional<CommRecord> comm = parse_comm(record)) {
    name_thread(*comm);
  } else if (const std::optional<TaskRecord> task = parse_task(record)) {
    task->is_exit ? end_thread(*task) : start_thread(*task);
  }
}

void TaskLedger::add_map(const MmapRecord& record) {
  Map added{record, std::string(record.path)};
  added.record.path = {};
  if (record.cpu_mode == PERF_RECORD_MISC_KERNEL) {
    kernel_maps_.push_back(std::move(added));
    return;
  }
  if (added.end() <= record.start) return;
  std::shared_ptr<Maps>& shared = processes_[record.pid].maps;
  if (shared.use_count() != 1) shared = std::make_shared<Maps>(shared ? *shared : Maps());
  Maps& maps = *shared;
  const auto split_at = [&maps](Address address) {
    const auto next = maps.lower_bound(address);
    if (next == maps.begin() || std::prev(next)->second.end() <= address) return next;
    Map& lower = std::prev(next)->second;
    Map upper = lower;
    lower.record.length = address - lower.record.start;
    upper.record.start = address;
    upper.record.offset = upper.record.offset + lower.record.length;
    upper.record.length -= lower.record.length;
    return maps.emplace_hint(next, address, std::move(upper));
  };
  const auto last = split_at(added.end());
  const auto place = maps.erase(split_at(record.start), last);
  maps.emplace_hint(place, record.start, std::move(added));
}

void TaskLedger::name_thread(const CommRecord& comm) {
  Process& process = processes_[comm.pid];
  if (comm.is_exec) {
    process.threads.clear();
    process.maps.reset();
  }
  process.threads[comm.tid].name = comm.name;
}

TaskLedger::Thread* TaskLedger::find_thread(Pid pid, Tid tid) {
  const auto process = processes_.find(pid);
  if (process == processes_.end()) return nullptr;
  const auto thread = process->second.threads.find(tid);
  return thread == process->second.threads.end() ? nullptr : &thread->second;
}

void TaskLedger::start_thread(const TaskRecord& fork) {
  const Thread* const creator = find_thread(fork.parent_pid, fork.parent_tid);
  Thread thread{.name = creator != nullptr ? creator->name : ""};
  if (fork.pid != fork.parent_pid) {
    Process child{.parent = fork.parent_pid};
    const auto parent = processes_.find(fork.parent_pid);
    if (parent != processes_.end() && !fork.is_synthesized) child.maps = parent->second.maps;
    processes_[fork.pid] = std::move(child);
  }
  processes_[fork.pid].threads[fork.tid] = std::move(thread);
}

void TaskLedger::end_thread(const TaskRecord& exit) {
  if (Thread* const thread = find_thread(exit.pid, exit.tid)) {
    thread->exited_at = exit.time;
    exits_.push_back(exit);
  }
  for (; !exits_.empty() && exits_.front().time + kKeptAfterExit < exit.time; exits_.pop_front()) {
    const TaskRecord& old = exits_.front();
    const Thread* const thread = find_thread(old.pid, old.tid);
    // Its id may be another's by now.
    if (thread == nullptr || thread->exited_at != old.time) continue;
    std::map<Tid, Thread>& threads = processes_.at(old.pid).threads;
    threads.erase(old.tid);
    if (threads.empty()) processes_.erase(old.pid);
  }
}

void TaskLedger::describe(const perf_event_attr& attr, EventId id, ByteBuffer& out) const {
  const auto trailer = [id](Pid pid, Tid tid) {
    return SampleId{.pid = pid, .tid = tid, .id = id, .cpu = Cpu{0}};
  };
  const auto add = [&](const Map& map, Pid pid, Tid tid) {
    MmapRecord record = map.record;
    record.pid = pid;
    record.tid = tid;
    record.path = map.path;
    encode_record(attr, record, trailer(pid, tid), out);
  };
  for (const Map& map : kernel_maps_) add(map, map.record.pid, map.record.tid);
  for (const auto& [pid, process] : processes_) {
    // perf starts a process afresh at its FORK, so that comes ahead of its threads'.
    const auto add_fork = [&](Pid parent, Tid tid) {
      const TaskRecord fork{.pid = pid,
                            .parent_pid = parent,
                            .tid = tid,
                            .parent_tid = main_thread(parent),
                            .is_synthesized = true};
      encode_record(attr, fork, trailer(pid, tid), out);
    };
    add_fork(process.parent, main_thread(pid));
    for (const auto& [tid, thread] : process.threads) {
      if (tid != main_thread(pid)) add_fork(pid, tid);
      const CommRecord comm{.pid = pid, .tid = tid, .name = thread.name};
      if (!thread.name.empty()) encode_record(attr, comm, trailer(pid, tid), out);
    }
  }
  // After every FORK, which would take away the maps of a child that has the lower id.
  for (const auto& [pid, process] : processes_) {
    if (!process.maps) continue;
    for (const auto& [start, map] : *process.maps) add(map, pid, main_thread(pid));
  }
}

}  // namespace pmuprof
