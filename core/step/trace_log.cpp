#include "core/step/trace_log.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/probe/host.hpp"
#include "core/sys/read_build_id.hpp"

namespace pmuprof {
namespace {

RecordingInfo step_recording_info(const Kernel& kernel, const StepOptions& options) {
  RecordingInfo info{.events = {step_trace_event()},
                     .host = describe_host(kernel),
                     .clock = read_clock_reference(kernel)};
  info.host.command_line = options.command_line;
  info.plan = {
      .command = options.command.words,
      .timer_periods = {{}},
      .warnings = options.warnings,
      .trace = {.source = trace_source::kStep, .exact = true, .function = options.function}};
  return info;
}

}  // namespace

TraceLog::TraceLog(const Kernel& kernel, const StepOptions& options)
    : kernel_(&kernel),
      event_(step_trace_event()),
      writer_(options.output, step_recording_info(kernel, options)),
      stages_(options.stages),
      limit_(options.max_branches) {}

Nanos TraceLog::next_time() { return time_ = std::max(time_ + 1, kernel_->now()); }

void TraceLog::show_to_stages(Record record) {
  Sample sample;
  for (Stage* const stage : stages_) {
    if (!record.is_sample()) {
      stage->on_record(record);
    } else if (parse_sample(event_.attr, record, sample)) {
      stage->on_sample(event_.attr, sample, added_);
    }
  }
}

void TraceLog::write_encoded() {
  for_each_record(encoded_, [this](Record record) { show_to_stages(record); });
  writer_.write(encoded_);
  encoded_.clear();
}

template <typename SideRecord>
void TraceLog::write_side_record(ThreadIds thread, const SideRecord& record) {
  encode_record(event_.attr, record, {.pid = thread.pid, .tid = thread.tid, .time = next_time()},
                encoded_);
  write_encoded();
}

void TraceLog::branch(ThreadIds thread, Address from, Address to, BranchType type) {
  if (is_full()) return;
  ++branches_;
  encode_step(Branch{.from = from,
                     .to = to,
                     .type = type,
                     .pid = thread.pid,
                     .tid = thread.tid,
                     .time = next_time()},
              encoded_);
  write_encoded();
}

void TraceLog::mark(ThreadIds thread, MarkType type, Address from, Address to, int signal) {
  if (is_full()) return;
  encode_step(TraceMark{type, from, to, static_cast<std::uint32_t>(signal), thread.pid, thread.tid,
                        next_time()},
              encoded_);
  write_encoded();
}

void TraceLog::gap(ThreadIds thread) {
  if (is_full()) return;
  ++gaps_;
  write_side_record(thread, LostRecord{.id = event_.ids.front(), .count = 1});
}

void TraceLog::map(ThreadIds thread, const TraceeMapping& mapping) {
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

void TraceLog::name(ThreadIds thread, bool is_exec) {
  const auto name = kernel_->read_file(fmt::format("/proc/{}/comm", raw(thread.tid)));
  if (name) write_side_record(thread, CommRecord{thread.pid, thread.tid, trim(*name), is_exec});
}

void TraceLog::fork(ThreadIds child, ThreadIds parent) {
  write_side_record(child,
                    TaskRecord{false, child.pid, parent.pid, child.tid, parent.tid, next_time()});
}

void TraceLog::exit(ThreadIds thread) {
  write_side_record(thread,
                    TaskRecord{true, thread.pid, thread.pid, thread.tid, thread.tid, next_time()});
}

void TraceLog::finish(RecordingTotals totals) {
  for (Stage* const stage : stages_) add_warnings(totals.warnings, stage->finish(added_));
  writer_.write(added_);
  writer_.finish(totals);
}

void TraceLog::flush() {
  for (Stage* const stage : stages_) stage->on_batch_end(added_);
  writer_.write(std::exchange(added_, {}));
  writer_.end_round();
  writer_.flush();
}

}  // namespace pmuprof
