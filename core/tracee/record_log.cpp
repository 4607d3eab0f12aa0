#include "core/tracee/record_log.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/sys/read_build_id.hpp"

namespace pmuprof {

namespace {

/// A reader holds two rounds at a time.
constexpr std::size_t kRoundBytes = std::size_t{240} << 10;

}  // namespace

RecordPlan plan_software_trace(const Kernel& kernel, const Target& target,
                               const TraceSetup& trace) {
  RecordPlan plan = empty_plan(kernel, target, trace);
  plan.info.events = {step_trace_event()};
  plan.info.plan->timer_periods.resize(1);
  plan.tracker.attr = plan.info.events.front().attr;
  return plan;
}

Nanos RecordLog::next_time() { return time_ = std::max(time_ + 1, kernel_->now()); }

void RecordLog::write_round() {
  downstream_->sink->write(processed_);
  downstream_->sink->end_round();
  processed_.clear();
  // What is still buffered has yet to be compressed.
  if (downstream_->sink->bytes_written() >= plan_->max_bytes) downstream_->sink->flush();
  is_too_large_ = downstream_->sink->bytes_written() >= plan_->max_bytes;
  next_time();
}

void RecordLog::process_encoded() {
  downstream_->stages.on_early_mmaps(encoded_);
  downstream_->stages.process(plan_->tracker.attr, encoded_, processed_);
  encoded_.clear();
}

template <typename SideRecord>
void RecordLog::write_side_record(ThreadIds thread, const SideRecord& record) {
  encode_record(plan_->tracker.attr, record,
                {.pid = thread.pid, .tid = thread.tid, .time = next_time(), .id = file_event_id(0)},
                encoded_);
  process_encoded();
}

void RecordLog::branch(ThreadIds thread, Address from, Address to, BranchType type) {
  if (is_full()) return;
  ++tally_.branches;
  branch_.ip = from;
  branch_.addr = to;
  branch_.pid = thread.pid;
  branch_.tid = thread.tid;
  branch_.time = shares_times_ ? time_ : next_time();
  if (downstream_->stages.on_sample(plan_->tracker.attr, branch_, processed_)) {
    encode_step(Branch{from, to, type, Prediction::kUnknown, thread.pid, thread.tid, time_},
                processed_);
  }
  if (processed_.size() >= kRoundBytes) write_round();
}

void RecordLog::sample(ThreadIds thread, std::size_t event, Sample& sample) {
  if (is_full()) return;
  ++tally_.samples;
  sample.id = file_event_id(event);
  sample.pid = thread.pid;
  sample.tid = thread.tid;
  sample.time = next_time();
  const perf_event_attr& attr = plan_->info.events[event].attr;
  if (downstream_->stages.on_sample(attr, sample, processed_))
    encode_sample(attr, sample, processed_);
  if (processed_.size() >= kRoundBytes) write_round();
}

void RecordLog::mark(ThreadIds thread, MarkType type, Address from, Address to, int signal) {
  if (is_full()) return;
  encode_step(TraceMark{type, from, to, static_cast<std::uint32_t>(signal), thread.pid, thread.tid,
                        next_time()},
              encoded_);
  process_encoded();
}

void RecordLog::gap(ThreadIds thread) {
  if (is_full()) return;
  ++tally_.gaps;
  write_side_record(thread, LostRecord{.id = file_event_id(0), .count = 1});
}

void RecordLog::map(ThreadIds thread, const TraceeMapping& mapping) {
  const bool is_file = mapping.inode.inode != 0;
  write_side_record(
      thread,
      MmapRecord{.pid = thread.pid,
                 .tid = thread.tid,
                 .start = mapping.start,
                 .length = mapping.end - mapping.start,
                 .offset = mapping.offset,
                 .path = mapping.path,
                 .build_id = is_file ? read_build_id(mapping.path, mapping.inode.inode) : BuildId{},
                 .inode = mapping.inode,
                 .protection = mapping.protection,
                 .flags = mapping.flags});
}

void RecordLog::name(ThreadIds thread, bool is_exec) {
  const auto name = kernel_->read_file(fmt::format("/proc/{}/comm", raw(thread.tid)));
  if (name) this->name(thread, trim(*name), is_exec);
}

void RecordLog::name(ThreadIds thread, std::string_view text, bool is_exec) {
  write_side_record(thread, CommRecord{thread.pid, thread.tid, text, is_exec});
}

void RecordLog::fork(ThreadIds child, ThreadIds parent) {
  write_side_record(child,
                    TaskRecord{false, child.pid, parent.pid, child.tid, parent.tid, next_time()});
}

void RecordLog::exit(ThreadIds thread) {
  write_side_record(thread,
                    TaskRecord{true, thread.pid, thread.pid, thread.tid, thread.tid, next_time()});
}

Warnings RecordLog::explain_limit() const {
  if (!is_full()) return {};
  if (is_too_large_) {
    return {{WarningCode::kEndedFull,
             fmt::format("the trace ends at {}, its --max-size; the rest ran untraced",
                         human_bytes(plan_->max_bytes))}};
  }
  return {{WarningCode::kMaxBranches,
           fmt::format("the trace ends at --max-branches {}; the rest ran untraced",
                       with_commas(plan_->max_branches))}};
}

void RecordLog::flush() {
  downstream_->stages.on_batch_end(processed_);
  write_round();
  downstream_->sink->flush();
}

}  // namespace pmuprof
