#include "core/wall/thread_poller.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/base/text.hpp"
#include "core/perfdata/records/side_records.hpp"
#include "core/procfs/procfs.hpp"
#include "core/sys/read_memory.hpp"

namespace pmuprof {
namespace {

// A poll takes some 30 µs, so these keep it to a few percent of a CPU.
constexpr double kBriefPollsPerSecond = 500;
constexpr double kLongPollsPerSecond = 1000;
constexpr double kDelayReadsPerSecond = 1000;
constexpr Nanos kLongWait = 10 * kMillisecond;
constexpr Nanos kDelayInterval = 40 * kMillisecond;
/// The rings are not left alone for longer.
constexpr Nanos kLongestTurn = 2 * kMillisecond;

using WindowStage = SwitchWindows::Stage;

std::string thread_file(Pid pid, Tid tid, std::string_view name) {
  return fmt::format("/proc/{}/task/{}/{}", raw(pid), raw(tid), name);
}

std::vector<std::pair<Pid, Tid>> threads_at_start(const SystemFiles& files, const Target& target) {
  const TargetOptions& options = target.options();
  std::vector<Tid> tids = options.tids;
  for (const std::string& cgroup : options.cgroups) {
    const std::string list =
        files.read_file(cgroup_directory(files, cgroup) + "/cgroup.threads").value_or("");
    for (const std::string_view line : split(list, '\n'))
      tids.push_back(static_cast<Tid>(parse_unsigned(line).value_or(0)));
  }
  std::vector<std::pair<Pid, Tid>> threads;
  for (const Tid tid : tids) {
    if (const auto pid = process_of(files, tid)) threads.emplace_back(*pid, tid);
  }
  if (!options.cgroups.empty() || (!options.tids.empty() && options.pids.empty())) return threads;
  for (const Pid pid : target.running_processes()) {
    for (const Tid tid : threads_of(files, pid)) threads.emplace_back(pid, tid);
  }
  return threads;
}

}  // namespace

ThreadPoller::ThreadPoller(Kernel& kernel, const RecordPlan& plan, const Target& target)
    : kernel_(&kernel),
      plan_(&plan),
      target_(&target),
      random_(plan.seed),
      windows_(kernel.now(), plan.seed),
      // The kernel's stack has to fit in the record too.
      stack_(std::min<std::size_t>(plan.wall->stack_bytes, 56 << 10)),
      reads_kernel_stacks_(!plan.info.events[plan.wall->timer].attr.exclude_kernel &&
                           kernel.read_file("/proc/self/stack")) {}

void ThreadPoller::add(Tid tid, Pid pid, const PollRecord& poll, ByteBuffer& out) const {
  encode_record(plan_->tracker.attr, poll, {.pid = pid, .tid = tid, .time = kernel_->now()}, out);
}

void ThreadPoller::begin(ByteBuffer& out) {
  // A command's threads are known from their forks, even while nothing is polled.
  for (const auto& [pid, tid] : threads_at_start(*kernel_, *target_)) threads_[tid].pid = pid;
  const Nanos now = kernel_->now();
  for (auto& [tid, thread] : threads_) {
    encode_record(plan_->tracker.attr, PollRecord{}, {.pid = thread.pid, .tid = tid, .time = now},
                  out);
    queue(tid, thread, 0);
  }
  encode_record(plan_->tracker.attr, PollRecord{}, {.time = now}, out);
  refilled_at_ = began_at_ = now;
  brief_polls_ = delay_reads_ = 16;
}

void ThreadPoller::set_on(bool is_on, ByteBuffer& out) {
  if (is_on == std::exchange(is_on_, is_on)) return;
  add_weights(windows_.end(kernel_->now()), out);
  if (is_on) begin(out);
  if (!is_on) add(kNoTid, kNoPid, {.kind = PollRecord::Kind::kUnwatched}, out);
}

void ThreadPoller::queue(Tid tid, Watched& thread, Nanos since) {
  thread.wants_poll = true;
  thread.since = since;
  if (!std::exchange(thread.is_queued, true)) waiting_.push_back(tid);
}

void ThreadPoller::note(Record record) {
  const std::uint32_t type = record.type();
  if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) {
    const TaskRecord task = parse_task(record).value_or(TaskRecord{});
    if (task.is_exit) threads_.erase(task.tid);
    if (!task.is_exit) threads_[task.tid].pid = task.pid;
    return;
  }
  if (type != PERF_RECORD_SWITCH && type != PERF_RECORD_SWITCH_CPU_WIDE && type != PERF_RECORD_COMM)
    return;
  const SampleId id = parse_sample_id(plan_->tracker.attr, record).value_or(SampleId{});
  if (raw(id.tid) <= 0) return;
  Watched& thread = threads_[id.tid];
  thread.pid = id.pid;
  // Rings are drained one after another, so a thread's records may come out of order.
  const std::optional<SwitchRecord> change = parse_switch(record);
  if (!change || id.time < thread.since) return;
  thread.since = id.time;
  thread.wants_poll = false;
  if (change->is_out) ++recent_switches_;
  if (change->is_out) windows_.count_switch(id.cpu);
  if (change->is_out && !change->is_preempted) queue(id.tid, thread, id.time);
  if (!change->is_out && !std::exchange(thread.has_run, true)) have_run_.push_back(id.tid);
}

void ThreadPoller::refill(Nanos now) {
  constexpr double kLongestSaving = 0.1;
  const double seconds = static_cast<double>(now - std::exchange(refilled_at_, now)) / kSecond;
  const auto top_up = [&](double& polls, double rate) {
    polls = std::min(polls + (seconds * rate), kLongestSaving * rate);
  };
  top_up(brief_polls_, kBriefPollsPerSecond);
  top_up(long_polls_, kLongPollsPerSecond);
  top_up(delay_reads_, kDelayReadsPerSecond);

  // A sample of a switch copies a stack, which takes some 5 µs.
  constexpr double kMostSwitchesPerSecond = 4000;
  constexpr double kWindow = 0.05;
  if (recent_switches_ > kMostSwitchesPerSecond * kWindow ||
      windows_.stage() != WindowStage::kAlways)
    too_fast_at_ = now;
  recent_switches_ *= std::exp(-seconds / kWindow);
  can_sample_switches_ = too_fast_at_ == 0 || now > too_fast_at_ + kSecond;
}

void ThreadPoller::poll(ByteBuffer& records) {
  for_each_record(records, [this](Record record) { note(record); });
  if (!is_on_) return;
  const Nanos now = kernel_->now();
  refill(now);
  const WindowStage before = windows_.stage();
  if (before != WindowStage::kGap) poll_waits(now, records);
  if (plan_->wall->report_group) follow_windows(kernel_->now(), records);
  // A window's waits stand for those of the gap before it.
  if (windows_.stage() == WindowStage::kAlways ||
      (before == WindowStage::kWindow && windows_.stage() == WindowStage::kGap))
    read_run_delays(now, records);
}

void ThreadPoller::add_weights(const std::vector<SwitchWindows::Weight>& weights,
                               ByteBuffer& out) const {
  for (const auto& [time, weight] : weights) {
    const PollRecord poll{.kind = PollRecord::Kind::kWeight,
                          .number = std::bit_cast<std::uint64_t>(weight)};
    encode_record(plan_->tracker.attr, poll, {.time = time}, out);
  }
}

void ThreadPoller::follow_windows(Nanos now, ByteBuffer& out) {
  const bool was_in_gap = windows_.stage() == WindowStage::kGap;
  add_weights(windows_.advance(now), out);
  if (!was_in_gap || windows_.stage() != WindowStage::kLeadIn) return;
  add(kNoTid, kNoPid, {.kind = PollRecord::Kind::kLeadIn}, out);
  // Any of them may have moved on. Those that switched in the last window have their own budget.
  for (auto& [tid, thread] : threads_)
    queue(tid, thread, thread.since >= lead_in_at_ ? now : std::max<Nanos>(1, thread.since));
  lead_in_at_ = now;
}

void ThreadPoller::poll_waits(Nanos now, ByteBuffer& out) {
  std::ranges::shuffle(waiting_, random_);
  bool has_time = true;
  std::erase_if(waiting_, [&](Tid tid) {
    const auto found = threads_.find(tid);
    if (found == threads_.end()) return true;
    Watched& thread = found->second;
    if (thread.wants_poll) {
      double& polls =
          now >= thread.since + kLongWait && long_polls_ >= 1 ? long_polls_ : brief_polls_;
      // Every thread that was there at the start is polled, however many there are.
      if (!has_time || (thread.since != 0 && polls < 1)) return false;
      if (thread.since != 0) --polls;
      thread.wants_poll = thread.is_queued = false;
      poll_thread(tid, thread, out);
      has_time = kernel_->now() < now + kLongestTurn;
    } else {
      thread.is_queued = false;
    }
    return true;
  });
}

/// The file has "running", or the number of a system call or -1, its arguments, sp and pc.
void ThreadPoller::poll_thread(Tid tid, Watched& thread, ByteBuffer& out) {
  const Pid pid = thread.pid;
  PollRecord poll{.kind = PollRecord::Kind::kBlocked, .began = kernel_->now()};
  constexpr std::size_t kMostText = 4096;
  const std::string kernel_stack =
      reads_kernel_stacks_
          ? kernel_->read_prefix(thread_file(pid, tid, "stack"), kMostText).value_or("")
          : "";
  poll.kernel_stack = kernel_stack;
  const std::optional<std::string> line = kernel_->read_file(thread_file(pid, tid, "syscall"));
  const std::vector<std::string_view> words =
      line ? split(*line, ' ') : std::vector<std::string_view>();
  if (words.size() >= 3 && words.back() != "0x0") {
    poll.number = parse_unsigned(words.front(), 10).value_or(PollRecord::kNoSystemCall);
    poll.instruction = Address{parse_unsigned(words.back()).value_or(0)};
    poll.stack_start = Address{parse_unsigned(words.end()[-2]).value_or(0)};
    if (thread.lowest_stack == Address{} || poll.stack_start < thread.lowest_stack)
      thread.lowest_stack = poll.stack_start;
  } else if (words.size() == 1) {
    poll.kind = PollRecord::Kind::kWoken;
    poll.stack_start = thread.lowest_stack;
  } else if (!is_alive(*kernel_, tid)) {
    threads_.erase(tid);
    add(tid, pid, {.kind = PollRecord::Kind::kGone}, out);
    return;
  } else if (!line) {
    was_refused_ = true;
    if (status_field(*kernel_, tid, "State").starts_with('R')) return;
  }
  poll.stack_read_at = kernel_->now();
  if (poll.stack_start != Address{})
    poll.stack = Bytes(stack_).first(read_memory(tid, poll.stack_start, stack_));
  add(tid, pid, poll, out);
}

/// No record tells when a thread is woken, so only this shows how long it then waits for a CPU.
void ThreadPoller::read_run_delays(Nanos now, ByteBuffer& out) {
  std::erase_if(have_run_, [&](Tid tid) {
    const auto found = threads_.find(tid);
    if (found == threads_.end()) return true;
    Watched& thread = found->second;
    if (now < thread.next_delay_read || delay_reads_ < 1) return false;
    --delay_reads_;
    thread.has_run = false;
    thread.next_delay_read = now + kDelayInterval;
    const std::string line =
        kernel_->read_file(thread_file(thread.pid, tid, "schedstat")).value_or("");
    const std::vector<std::string_view> words = split(line, ' ');
    if (const auto delay = parse_unsigned(words.size() > 1 ? words[1] : ""))
      add(tid, thread.pid, {.kind = PollRecord::Kind::kRunDelay, .number = *delay}, out);
    return true;
  });
}

Nanos ThreadPoller::interval() {
  const Nanos now = kernel_->now();
  if (!is_on_) return kSecond;
  if (windows_.stage() != WindowStage::kAlways) {
    const Nanos left = windows_.next() - std::min(now, windows_.next());
    return windows_.stage() == WindowStage::kGap ? left : std::min(left, 2 * kMillisecond);
  }
  // Waking up is most of what a quiet program costs us.
  constexpr double kManySwitches = 10;
  const bool is_busy =
      recent_switches_ > kManySwitches || !waiting_.empty() || now < began_at_ + (20 * kLongWait);
  // At random, so that it keeps step with no loop.
  return is_busy ? kMillisecond + (random_() % (4 * kMillisecond)) : random_() % (3 * kLongWait);
}

Warnings ThreadPoller::warnings() const {
  Warnings warnings;
  if (!was_refused_) return warnings;
  const bool is_yama = kernel_setting(*kernel_, "yama/ptrace_scope") == 1;
  warn(warnings, WarningCode::kWaitsUnreadable,
       "the stacks of some blocked threads may not be read; {}",
       is_yama ? "to allow it: sudo sysctl kernel.yama.ptrace_scope=0"
               : "that takes root, or CAP_SYS_PTRACE");
  return warnings;
}

}  // namespace pmuprof
