#include "core/wall/wall_clock.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/base/text.hpp"
#include "core/perfdata/records/callchain.hpp"
#include "core/perfdata/records/side_records.hpp"

namespace pmuprof {

using Phase = ThreadTime::Phase;

WallClock::WallClock(const SystemFiles& files, const RecordPlan& plan, const StageChain& stages)
    : plan_(&plan), stages_(&stages), stacks_(files, plan, stages) {}

WallClock::Thread* WallClock::thread_of(Pid pid, Tid tid, Nanos now, Phase phase) {
  if (const auto found = threads_.find(tid); found != threads_.end()) return &found->second;
  if (!is_on_ || raw(tid) <= 0 || exited_.contains(tid)) return nullptr;
  ++processes_[pid].threads;
  Thread thread{
      .pid = pid, .time = {now, phase, phase == Phase::kPreempted, weight_}, .visited_at = now};
  return &threads_.emplace(tid, std::move(thread)).first->second;
}

bool WallClock::take(Record record, Nanos now, ByteBuffer& out) {
  const std::uint32_t type = record.type();
  SampleId id = parse_sample_id(plan_->tracker.attr, record).value_or(SampleId{});
  id.time = now;
  if (type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE) {
    take_switch_record(record, id);
    return true;
  }
  if (const auto poll = parse_poll(record)) {
    take_poll(*poll, id, out);
    return true;
  }
  if (const auto task = parse_task(record)) {
    end_thread(task->tid, now, out);
    if (task->is_exit) exited_[task->tid] = now;
    if (!task->is_exit) exited_.erase(task->tid);
    // Without inheritance, the kernel still reports the forks of a thread that it watches.
    if (!task->is_exit && plan_->tracker.attr.inherit)
      thread_of(task->pid, task->tid, now, Phase::kPreempted);
  } else if (const auto comm = parse_comm(record); comm && comm->is_exec) {
    take_exec(id, out);
  }
  return false;
}

void WallClock::take_switch_record(Record record, const SampleId& id) {
  Thread* const thread = thread_of(id.pid, id.tid, id.time);
  const std::optional<SwitchRecord> change = parse_switch(record);
  if (thread == nullptr || !change) return;
  thread->cpu = id.cpu;
  if (!change->is_out) {
    thread->time.enter(Phase::kRunning, id.time);
    return;
  }
  StackRef stack;
  if (!thread->chain_of_switch.empty())
    stack = stacks_.of_switch(thread->chain_of_switch, change->is_preempted);
  thread->chain_of_switch.clear();
  thread->time.enter(change->is_preempted ? Phase::kPreempted : Phase::kWaiting, id.time,
                     std::move(stack));
}

void WallClock::take_tick(const Sample& sample) {
  Thread* const thread = thread_of(sample.pid, sample.tid, sample.time);
  if (thread == nullptr) return;
  thread->cpu = sample.cpu;
  SeenStack seen{.chain = {sample.callchain.begin(), sample.callchain.end()},
                 .in_kernel = sample.in_kernel()};
  if (seen.chain.size() < 2)
    seen.chain = {seen.in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER, raw(sample.ip)};
  thread->time.note_running_stack(std::make_shared<const SeenStack>(std::move(seen)));
}

void WallClock::take_switch(const Sample& sample) {
  if (Thread* const thread = thread_of(sample.pid, sample.tid, sample.time))
    thread->chain_of_switch.assign(sample.callchain.begin(), sample.callchain.end());
}

void WallClock::take_poll(const PollRecord& poll, const SampleId& id, ByteBuffer& out) {
  using enum PollRecord::Kind;
  if (poll.kind == kWatched) {
    is_on_ = true;
    thread_of(id.pid, id.tid, id.time);
  } else if (poll.kind == kUnwatched) {
    while (!threads_.empty()) end_thread(threads_.begin()->first, id.time, out);
    is_on_ = false;
  } else if (poll.kind == kWeight) {
    set_weight(std::bit_cast<double>(poll.number), id.time);
  } else if (poll.kind == kLeadIn) {
    for (auto& [tid, thread] : threads_) thread.time.note_gap(id.time, lead_in_at_);
    lead_in_at_ = id.time;
  } else if (poll.kind == kGone) {
    end_thread(id.tid, id.time, out);
  } else if (const auto found = threads_.find(id.tid); found == threads_.end()) {
    return;
  } else if (poll.kind == kRunDelay) {
    found->second.time.note_run_delay(poll.number);
    write(id.tid, found->second, id.time, false, out);
  } else {
    take_wait(poll, id, found->second, out);
  }
}

void WallClock::set_weight(double weight, Nanos now) {
  if (weight_ > 1) windowed_ += weight_ * static_cast<double>(now - weighed_at_);
  weight_ = weight;
  weighed_at_ = now;
  for (auto& [tid, thread] : threads_) thread.time.set_weight(now, weight);
}

void WallClock::take_wait(PollRecord poll, const SampleId& id, Thread& thread, ByteBuffer& out) {
  ThreadTime& time = thread.time;
  // The switches show whether it ran while its stack was read, which would have torn that.
  if (time.since() > poll.stack_read_at ||
      (time.phase() != Phase::kWaiting && time.phase() != Phase::kUnknown))
    return;
  const bool is_one_wait = time.since() <= poll.began;
  const bool is_known = time.stack() && !time.is_stale();
  WaitSites& sites = processes_[thread.pid].sites;
  if (poll.kind == PollRecord::Kind::kWoken) {
    if (is_known) return;
    if (const StackRef stack = sites.find(poll, thread.stack_base)) {
      time.note_wait_stack(stack);
    } else {
      time.reveal(Phase::kPreempted);
    }
  } else if (is_known) {
    if (is_one_wait && poll.instruction != Address{})
      time.note_wait_stack(stacks_.with_system_call(time.stack(), poll));
  } else {
    // Registers from an earlier wait fit the stack only if that was at the same place.
    if (!is_one_wait) poll.kernel_stack = {};
    const StackRef stack = stacks_.of_blocked(poll, id, out);
    if (stack) thread.stack_base = sites.add(poll, stack).value_or(thread.stack_base);
    if (is_one_wait || (stack && !is_marked_truncated(stack->chain))) time.note_wait_stack(stack);
  }
}

/// The stacks that were seen so far mean nothing under the new program's maps.
void WallClock::take_exec(const SampleId& id, ByteBuffer& out) {
  end_thread(id.tid, id.time, out);
  if (processes_.contains(id.pid)) {
    // A thread other than the main one has made the exec, and has taken the main one's id.
    std::vector<Tid> former;
    for (const auto& [tid, thread] : threads_) {
      if (thread.pid == id.pid) former.push_back(tid);
    }
    for (const Tid tid : former) end_thread(tid, id.time, out);
  }
  exited_.erase(id.tid);
  thread_of(id.pid, id.tid, id.time, Phase::kRunning);
}

void WallClock::end_thread(Tid tid, Nanos now, ByteBuffer& out) {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return;
  const Pid pid = found->second.pid;
  write(tid, found->second, now, true, out);
  threads_.erase(found);
  if (--processes_[pid].threads == 0) processes_.erase(pid);
}

/// Thousands of sleeping threads should not fill the file.
Nanos WallClock::interval() const {
  return std::max<Nanos>(100 * kMillisecond, threads_.size() * kMillisecond);
}

void WallClock::advance(Nanos now, ByteBuffer& out) {
  if (now < next_round_) return;
  next_round_ = now + (interval() / 2);
  for (auto& [tid, thread] : threads_) {
    if (now >= thread.visited_at + interval()) write(tid, thread, now, false, out);
  }
  std::erase_if(exited_, [&](const auto& entry) { return now > entry.second + kSecond; });
}

void WallClock::cut(Nanos now, ByteBuffer& out) {
  for (auto& [tid, thread] : threads_) write(tid, thread, now, true, out);
}

WallClock::Basis WallClock::basis_of(const Charge& wait) {
  if (wait.samples > 0) return wait.stack ? kLikeWaits : kNothing;
  return wait.stack && wait.stack->was_polled ? kPoll : kSwitch;
}

void WallClock::write(Tid tid, Thread& thread, Nanos now, bool is_last, ByteBuffer& out) {
  struct Sum {
    double time = 0;
    std::uint64_t samples = 0;
  };
  thread.visited_at = now;
  const Nanos span = now - thread.time.charged_until();
  std::map<std::pair<ThreadState, std::vector<std::uint64_t>>, Sum> sums;
  std::vector<std::uint64_t> chain;
  for (const Charge& charge : thread.time.charge(now, processes_[thread.pid].stacks, is_last)) {
    if (charge.time <= 0) continue;
    if (charge.is_wait) {
      stacks_.chain_of_wait(charge.stack, charge.state == ThreadState::kBlocked, chain);
      waited_.at(basis_of(charge)) += charge.time;
    } else {
      chain = charge.stack
                  ? charge.stack->chain
                  : std::vector<std::uint64_t>{PERF_CONTEXT_KERNEL, raw(kUnsampledAddress)};
    }
    Sum& sum = sums[{charge.state, chain}];
    sum.time += charge.time;
    sum.samples = std::max<std::uint64_t>(sum.samples + charge.samples, weight_ == 1 ? 0 : 1);
  }
  for (const auto& [key, sum] : sums) {
    const auto& [state, frames] = key;
    const std::size_t event = plan_->wall->first_file_event + raw(state);
    const bool in_kernel = !frames.empty() && frames.front() == PERF_CONTEXT_KERNEL;
    Sample sample{
        .id = file_event_id(event),
        .ip = Address{frames.size() > 1 ? frames[1] : 0},
        .pid = thread.pid,
        .tid = tid,
        .time = now,
        .cpu = thread.cpu,
        .period = static_cast<std::uint64_t>(std::llround(sum.time)),
        .callchain =
            Callchain(frames).first(std::min<std::size_t>(frames.size(), 2 * kMostUnwoundFrames)),
        .weight = WallSpan{span, std::min<std::uint64_t>(sum.samples, UINT16_MAX)}.weight()};
    sample.misc = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    const perf_event_attr& attr = plan_->info.events[event].attr;
    if (sample.period == 0 || !stages_->on_sample(attr, sample, out)) continue;
    encode_sample(attr, sample, out);
    ++samples_;
  }
}

Warnings WallClock::warnings() const {
  constexpr std::array<std::string_view, 4> kBases{"sampled at context switches",
                                                   "read from blocked threads",
                                                   "estimated from like waits", "unknown"};
  const double all = std::accumulate(waited_.begin(), waited_.end(), 0.0);
  std::vector<std::string> parts;
  for (std::size_t basis = 0; basis < kBases.size(); ++basis) {
    const double percent = all > 0 ? 100 * waited_.at(basis) / all : 0;
    if (percent >= 0.5) parts.push_back(fmt::format("{:.0f}% {}", percent, kBases.at(basis)));
  }
  if (parts.empty()) return {};
  if (windowed_ > 0) {
    parts.back() += fmt::format(
        "; threads switched so often that {} of the run is estimated from brief windows",
        human_duration(windowed_));
  }
  return {{WarningCode::kWallEvidence, "the stacks of the waiting time are " + join(parts, ", ")}};
}

}  // namespace pmuprof
