#include "core/step/trace_log.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/sys/read_build_id.hpp"

namespace pmuprof {

Nanos TraceLog::next_time() { return time_ = std::max(time_ + 1, kernel_->now()); }

void TraceLog::write_encoded() {
  processed_.clear();
  downstream_->stages.on_early_mmaps(encoded_);
  downstream_->stages.process(plan_->tracker.attr, encoded_, processed_);
  encoded_.clear();
  downstream_->sink->write(processed_);
}

template <typename SideRecord>
void TraceLog::write_side_record(ThreadIds thread, const SideRecord& record) {
  encode_record(plan_->tracker.attr, record,
                {.pid = thread.pid, .tid = thread.tid, .time = next_time()}, encoded_);
  write_encoded();
}

void TraceLog::branch(ThreadIds thread, Address from, Address to, BranchType type) {
  if (is_full()) return;
  ++tally_.branches;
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
  ++tally_.gaps;
  write_side_record(thread, LostRecord{.id = file_event_id(0), .count = 1});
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

void TraceLog::flush() {
  processed_.clear();
  downstream_->stages.on_batch_end(processed_);
  downstream_->sink->write(processed_);
  downstream_->sink->end_round();
  downstream_->sink->flush();
}

}  // namespace pmuprof
