#include "core/rewrite/running_totals.hpp"

#include <algorithm>

#include "core/probe/open_group.hpp"

namespace pmuprof {

RunningTotals::RunningTotals(const RecordPlan& plan, CountAudit& audit)
    : plan_(&plan),
      audit_(&audit),
      by_thread_(plan.info.plan->counter_span != CounterSpan::kCpu),
      totals_(plan.info.events.size()) {
  for (const PlannedGroup& group : plan.groups) {
    std::vector<std::size_t>& places = places_.emplace_back(group.events.size());
    std::size_t place = 0;
    for (const std::size_t member : kernel_order(group.events)) places[member] = place++;
  }
}

RunningTotals::Stream& RunningTotals::stream_of(const Route& route, const Sample& sample) {
  if (!by_thread_) return cpu_streams_[route.leader];
  if (sample.tid == main_thread(sample.pid) && leaderless_.erase(sample.pid) > 0)
    pass_on_main_id(sample.pid);
  Owner& owner = threads_[sample.tid];
  owner.pid = sample.pid;
  const auto found = std::ranges::find(owner.streams, route.leader, &Stream::leader);
  return found != owner.streams.end() ? *found : owner.streams.emplace_back(Stream{route.leader});
}

void RunningTotals::rewrite(const Route& route, Sample& sample) {
  const PlannedGroup& group = plan_->groups[route.group];
  Stream& stream = stream_of(route, sample);
  std::vector<std::uint64_t>& last = stream.values;
  // The sample that sets off a pause has the time of its record.
  const bool spans_throttle = stream.time != 0 && latest_throttle_ >= stream.time &&
                              throttled_at_[stream.cpu] >= stream.time;
  const Nanos span = stream.time != 0 ? sample.time - stream.time : 0;
  stream.time = sample.time;
  stream.cpu = sample.cpu;
  const std::vector<std::size_t>& places = places_[route.group];
  last.resize(sample.read.size() == places.size() ? places.size() : 0);
  // Values that fell belong to a new thread with an old id, whose EXIT record was lost.
  if (!last.empty() && sample.read[places[0]].value < last[0]) std::ranges::fill(last, 0);

  const Nanos cpu_time =
      group.timers > 0 && !last.empty() ? sample.read[places[0]].value - last[0] : 0;
  values_.clear();
  for (std::size_t member = 0; member < last.size(); ++member) {
    if (member > 0 && member < group.timers) continue;
    const std::uint64_t value = std::max(sample.read[places[member]].value, last[member]);
    const std::size_t event = group.file_event(member);
    const std::uint64_t delta = value - std::exchange(last[member], value);
    const bool is_audited = uses_core_counter(group.events[member]);
    totals_[event] +=
        is_audited ? audit_->believe(event, delta, span, cpu_time, spans_throttle) : delta;
    values_.push_back({.value = totals_[event], .id = file_event_id(event)});
  }
  sample.read = ReadBlock::build(PERF_FORMAT_GROUP | PERF_FORMAT_ID, 0, 0, values_, storage_);
}

RunningTotals::Threads::iterator RunningTotals::any_thread_of(Pid pid) {
  return std::ranges::find_if(threads_,
                              [pid](const auto& entry) { return entry.second.pid == pid; });
}

void RunningTotals::end_thread(Pid pid, Tid tid) {
  threads_.erase(tid);
  if (tid == main_thread(pid)) leaderless_.insert(pid);
  if (leaderless_.contains(pid) && any_thread_of(pid) == threads_.end()) leaderless_.erase(pid);
}

/// A thread that execs ends the others and takes its process's id, and its counters run on. Its
/// first samples under that id come before the record of the exec.
void RunningTotals::pass_on_main_id(Pid pid) {
  const auto survivor = any_thread_of(pid);
  if (survivor == threads_.end()) return;
  auto node = threads_.extract(survivor);
  node.key() = main_thread(pid);
  threads_.insert(std::move(node));
}

}  // namespace pmuprof
