#include "core/target/fork_log.hpp"

#include <cerrno>
#include <ctime>

#include "core/perfdata/records/side_records.hpp"
#include "core/probe/open_group.hpp"

namespace pmuprof {
namespace {

perf_event_attr monotonic_dummy() {
  perf_event_attr attr = dummy_attr();
  attr.use_clockid = 1;
  attr.clockid = CLOCK_MONOTONIC;
  return attr;
}

}  // namespace

ForkLog::ForkLog(Kernel& kernel, std::span<const Cpu> online) : kernel_(&kernel) {
  constexpr std::size_t kPages = 32;
  for (const Cpu cpu : online) {
    auto owner = kernel.open_event(monotonic_dummy(), {kThisThread, cpu}, nullptr).handle;
    const std::span<std::byte> memory = owner ? owner->map_ring(kPages) : std::span<std::byte>();
    is_whole_ = !memory.empty();
    if (!is_whole_) return;
    rings_.push_back({cpu, std::move(owner), std::make_unique<Ring>(memory, kernel.page_size())});
  }
}

void ForkLog::watch(Tid tid) {
  const auto [watchers, is_new] = watchers_.try_emplace(tid);
  if (!is_new) return;
  perf_event_attr attr = monotonic_dummy();
  attr.task = 1;
  attr.inherit = 1;
  for (const CpuRing& ring : rings_) {
    OpenResult result = kernel_->open_event(attr, {tid, ring.cpu}, nullptr);
    if (!result.handle) {
      is_whole_ = is_whole_ && result.error == ESRCH;
      return;
    }
    result.handle->redirect_to(*ring.owner);
    watchers->second.push_back(std::move(result.handle));
  }
}

void ForkLog::read() {
  ByteBuffer records;
  for (CpuRing& ring : rings_) ring.ring->drain(records);
  for_each_record(records, [this](Record record) {
    if (record.type() == PERF_RECORD_LOST) is_whole_ = false;
    if (const auto task = parse_task(record); task && !task->is_exit)
      forks_[task->tid] = {task->parent_tid, task->time};
  });
}

std::optional<ForkLog::Fork> ForkLog::fork_of(Tid tid) const {
  const auto fork = forks_.find(tid);
  return fork == forks_.end() ? std::nullopt : std::optional(fork->second);
}

}  // namespace pmuprof
