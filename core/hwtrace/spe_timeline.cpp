#include "core/hwtrace/spe_timeline.hpp"

#include <algorithm>

#include "core/perfdata/records/side_records.hpp"

namespace pmuprof {
namespace {

constexpr std::size_t kMostWaitingAccesses = std::size_t{1} << 19U;
constexpr std::size_t kMostWaitingRecordBytes = std::size_t{32} << 20U;

}  // namespace

void SpeTimeline::add_access(const MemoryAccess& access, ThreadEvidence evidence) {
  if (access.time < released_until_) ++late_;
  accesses_.push({access, evidence, access_count_++});
  while (accesses_.size() >= kMostWaitingAccesses) release_oldest();
}

void SpeTimeline::add_record(Record record, const SampleId& id) {
  records_.push_back({id, {record.bytes().begin(), record.bytes().end()}});
  record_bytes_ += sizeof(WaitingRecord) + record.size();
  while (record_bytes_ > kMostWaitingRecordBytes) release_oldest();
}

void SpeTimeline::finish() {
  while (!accesses_.empty() || !records_.empty()) release_oldest();
}

void SpeTimeline::release_oldest() {
  if (accesses_.empty() ||
      (!records_.empty() && records_.front().id.time <= accesses_.top().access.time)) {
    release_record();
  } else {
    release_access();
  }
}

void SpeTimeline::release_access() {
  auto [access, evidence, number] = accesses_.top();
  accesses_.pop();
  const auto running = running_.find(access.cpu);
  if (evidence == ThreadEvidence::kSwitches && running != running_.end()) {
    access.tid = running->second;
  } else if (evidence != ThreadEvidence::kStated) {
    ++guessed_;
  }
  const auto process = processes_.find(access.tid);
  if (process != processes_.end()) {
    access.pid = process->second;
  } else if (access.pid == kNoPid) {
    access.pid = Pid{raw(access.tid)};
  }
  sink_->on_access(access);
}

void SpeTimeline::release_record() {
  const auto& [id, bytes] = records_.front();
  const Record record(bytes);
  const auto runs = [&, cpu = id.cpu](Pid pid, Tid tid) {
    running_[cpu] = tid;
    if (pid != kNoPid) processes_[tid] = pid;
  };
  if (const auto change = parse_switch(record)) {
    if (!change->is_out) runs(id.pid, id.tid);
    if (change->is_out && change->is_cpu_wide) runs(change->other_pid, change->other_tid);
  } else if (const auto start = parse_itrace_start(record)) {
    runs(start->pid, start->tid);
  } else {
    if (const auto comm = parse_comm(record)) processes_[comm->tid] = comm->pid;
    if (const auto task = parse_task(record)) processes_[task->tid] = task->pid;
    sink_->on_record(record);
  }
  released_until_ = std::max(released_until_, id.time);
  record_bytes_ -= sizeof(WaitingRecord) + record.size();
  records_.pop_front();
}

}  // namespace pmuprof
