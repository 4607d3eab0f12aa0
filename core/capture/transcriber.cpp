#include "core/capture/transcriber.hpp"

#include <algorithm>

#include "core/perfdata/side_records.hpp"

namespace pmuprof {
namespace {

/// A record is stamped before it is visible, and a virtual CPU can be stopped in between.
constexpr Nanos kLongestLateness = 100 * kMillisecond;

}  // namespace

Transcriber::Transcriber(const RecordPlan& plan)
    : plan_(&plan), layout_(plan.tracker.attr), totals_(plan) {}

void Transcriber::add(const Batch& batch, ByteBuffer& out) {
  for (const Route& route : batch.opened) routes_.emplace(route.id, route);
  for_each_record(batch.records,
                  [this](Record record) { order_.push(layout_.time(record), record); });
  for (const EventId id : batch.closed) closing_.emplace_back(order_.newest(), id);
  release(batch.started_at - std::min(batch.started_at, kLongestLateness), out);
}

void Transcriber::finish(ByteBuffer& out) { release(kEndOfTime, out); }

void Transcriber::release(Nanos limit, ByteBuffer& out) {
  order_.release(limit, [&](const TimedRecord& next) {
    // One that came later still is moved up, or a reader would sort the running totals wrongly.
    time_ = std::max(time_, next.time);
    const auto found = routes_.find(layout_.id(next.record));
    const Route* const route = found == routes_.end() ? nullptr : &found->second;
    if (!next.record.is_sample()) {
      transcribe_other(route, next.record, out);
    } else if (route != nullptr) {
      transcribe_sample(*route, next.record, out);
    } else {
      add_loss(1, out);
    }
  });
  for (; !closing_.empty() && closing_.front().first <= limit; closing_.pop_front()) {
    routes_.erase(closing_.front().second);
  }
}

void Transcriber::transcribe_sample(const Route& route, Record record, ByteBuffer& out) {
  const PlannedGroup& group = plan_->groups[route.group];
  Sample sample;
  if (!parse_sample(group.events[route.member].attr, record, sample)) {
    add_loss(1, out);
    return;
  }
  const std::size_t event = group.file_event(route.member);
  sample.id = file_event_id(event);
  sample.time = time_;
  if (!sample.in_kernel()) sample.user_registers = {};  // They would only repeat the address.
  if (group.sample_read) totals_.rewrite(route, sample);
  encode_sample(plan_->info.events[event].attr, sample, out);
  ++tally_.samples;
}

void Transcriber::transcribe_other(const Route* route, Record record, ByteBuffer& out) {
  const std::size_t event =
      route == nullptr ? 0 : plan_->groups[route->group].file_event(route->member);
  const perf_event_attr& attr = plan_->info.events[event].attr;
  SampleId id = parse_sample_id(plan_->tracker.attr, record).value_or(SampleId{});
  id.id = file_event_id(event);
  id.time = time_;

  if (const auto lost = parse_lost(record)) {
    tally_.lost += lost->count;
    encode_record(attr, LostRecord{id.id, lost->count}, id, out);
    return;
  }
  if (const auto throttle = parse_throttle(record)) {
    tally_.throttles += throttle->is_throttled ? 1U : 0U;
    encode_record(attr, ThrottleRecord{throttle->is_throttled, time_, id.id, id.id}, id, out);
    return;
  }
  if (const auto lost = parse_lost_samples(record)) tally_.lost += lost->count;
  if (const auto task = parse_task(record); task && task->is_exit) totals_.end_thread(task->tid);
  if (const auto comm = parse_comm(record); comm && comm->is_exec) totals_.note_exec(comm->pid);
  replace_sample_id(plan_->tracker.attr, record, attr, id, out);
}

void Transcriber::add_loss(std::uint64_t count, ByteBuffer& out) {
  const EventId id = file_event_id(0);
  tally_.lost += count;
  encode_record(plan_->info.events.front().attr, LostRecord{id, count},
                SampleId{.time = time_, .id = id}, out);
}

}  // namespace pmuprof
