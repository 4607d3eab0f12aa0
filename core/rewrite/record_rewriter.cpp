#include "core/rewrite/record_rewriter.hpp"

#include <algorithm>
#include <utility>

#include "core/perfdata/info/timer_ticks.hpp"
#include "core/perfdata/records/callchain.hpp"
#include "core/perfdata/records/side_records.hpp"

namespace pmuprof {
namespace {

/// A record is stamped before it is visible, and a virtual CPU can be stopped in between.
constexpr Nanos kLongestLateness = 100 * kMillisecond;
/// Each release costs a write, a round and a compressed frame, so small batches share one.
constexpr Nanos kReleaseInterval = 50 * kMillisecond;
constexpr std::size_t kReleaseBytes = std::size_t{4} << 20;

}  // namespace

RecordRewriter::RecordRewriter(const RecordPlan& plan, StageChain stages, const SystemFiles* files)
    : plan_(&plan),
      stages_(std::move(stages)),
      layout_(plan.tracker.attr),
      access_filter_(plan),
      audit_(plan),
      totals_(plan, audit_),
      early_(plan),
      aux_(plan, tally_) {
  for (std::size_t i = 0; i < plan.info.events.size(); ++i)
    timer_periods_.push_back(timer_periods_of(plan.info, i));
  for (const auto& copies : plan.faults) thinners_.emplace_back(plan, copies);
  if (plan.wall) wall_.emplace(*files, plan, stages_);
}

void RecordRewriter::add(Batch& batch, ByteBuffer& out) {
  for (AuxChunk& chunk : batch.aux) aux_.add(std::move(chunk));
  // Under the kernel's own clock, only the records themselves tell the time.
  const Nanos now = plan_->tracker.attr.use_clockid ? batch.started_at : order_.newest();
  for (const Route& route : batch.opened) routes_.emplace(route.id, route);
  for (const DenseChange& change : batch.dense_changes) {
    for (FaultThinner& thinner : thinners_) thinner.note(change);
  }
  Bytes rest = batch.records;
  Nanos newest = 0;
  while (const std::optional<Record> record = Record::first_of(rest)) {
    rest = rest.subspan(record->size());
    Nanos time = layout_.time(*record);
    // __perf_output_begin() stamps a loss after the record that it precedes, whose deltas span it.
    const auto next = record->type() == PERF_RECORD_LOST ? Record::first_of(rest) : std::nullopt;
    if (next) time = std::min(time, layout_.time(*next));
    order_.push_borrowed(time, *record);
    newest = std::max(newest, time);
  }
  unreleased_bytes_ += batch.records.size();
  if (!batch.records.empty()) held_.push_back({newest, std::exchange(batch.records, {})});
  for (const EventId id : batch.closed) closing_.emplace_back(order_.newest(), id);
  for (Cut& cut : batch.cuts) {
    const Nanos time = plan_->tracker.attr.use_clockid ? cut.time : order_.newest();
    cuts_.emplace_back(time, std::move(cut));
  }
  const bool is_small = unreleased_bytes_ < kReleaseBytes && batch.aux.empty();
  if (batch.is_part) return;
  if (is_small && batch.started_at < next_release_) return;
  unreleased_bytes_ = 0;
  next_release_ = batch.started_at + kReleaseInterval;
  release_cuts(batch.started_at - std::min(batch.started_at, kLongestLateness), out);
  const Nanos limit = now - std::min(now, kLongestLateness);
  release(cuts_.empty() ? limit : std::min(limit, cuts_.front().first), out);
  stages_.on_batch_end(out);
}

ByteBuffer RecordRewriter::take_spare() {
  if (held_.empty() || held_.front().newest >= order_.oldest()) return {};
  ByteBuffer spare = std::move(held_.front().records);
  held_.pop_front();
  return spare;
}

void RecordRewriter::finish(ByteBuffer& out) {
  release_cuts(kEndOfTime, out);
  release(kEndOfTime, out);
  early_.release(time_, out);
  aux_.close_all(time_, out);
}

void RecordRewriter::complete(RecordingTotals& totals) const {
  for (const FaultThinner& thinner : thinners_) {
    if (thinner.is_aliased()) totals.aliased_events.push_back(thinner.file_event());
  }
  audit_.correct(totals);
  if (wall_) add_warnings(totals.warnings, wall_->warnings());
}

void RecordRewriter::release_cuts(Nanos time, ByteBuffer& out) {
  for (; !cuts_.empty() && cuts_.front().second.time <= time; cuts_.pop_front()) {
    auto& [limit, cut] = cuts_.front();
    release(limit, out);
    early_.release(time_, out);
    if (wall_) wall_->cut(time_, out);
    stages_.on_cut(out);
    complete(cut.totals);
    take_cut_(cut, out);
  }
}

void RecordRewriter::take_other(const Route* route, Record record, ByteBuffer& out) {
  // Polls make up for lost samples of switches.
  if (route != nullptr && plan_->samples_switches(route->group)) return;
  if (wall_ && wall_->take(record, time_, out)) return;
  const ByteBuffer correction = stages_.correction_of(plan_->tracker.attr, record);
  rewrite_other(route, record, out);
  if (!correction.empty()) rewrite_other(route, Record(correction), out);
}

void RecordRewriter::release(Nanos limit, ByteBuffer& out) {
  order_.release(limit, [&](const TimedRecord& next) {
    if (trace_is_over()) return;
    // One that came later still is moved up, or a reader would sort the running totals wrongly.
    const Nanos previous = std::exchange(time_, std::max(time_, next.time));
    if (early_.must_precede(next.record, time_)) early_.release(previous, out);
    const auto found = routes_.find(layout_.id(next.record));
    const Route* const route = found == routes_.end() ? nullptr : &found->second;
    if (wall_) wall_->advance(time_, out);
    if (!next.record.is_sample()) {
      take_other(route, next.record, out);
    } else if (route != nullptr) {
      rewrite_sample(*route, next.record, out);
    } else {
      add_loss(1, out);
    }
  });
  if (wall_) {
    // Threads that sleep make no records, and their time passes all the same.
    if (limit != kEndOfTime) time_ = std::max(time_, limit);
    wall_->advance(time_, out);
    tally_.samples += wall_->take_sample_count();
  }
  for (; !closing_.empty() && closing_.front().first <= limit; closing_.pop_front()) {
    aux_.close(closing_.front().second, time_, out);
    routes_.erase(closing_.front().second);
  }
}

void RecordRewriter::rewrite_sample(const Route& route, Record record, ByteBuffer& out) {
  const PlannedGroup& group = plan_->groups[route.group];
  Sample sample;
  const perf_event_attr& attr = group.events[route.member].attr;
  if (!parse_sample(attr, record, sample)) {
    add_loss(1, out);
    return;
  }
  if (plan_->samples_switches(route.group)) {
    sample.time = time_;
    if (sample.tid != Tid{0} && stages_.on_sample(attr, sample, out)) wall_->take_switch(sample);
    return;
  }
  const std::size_t event = group.file_event(route.member);
  const std::uint64_t ticks = ticks_in(sample.period, timer_periods_[event]).count;
  tally_.skipped_ticks += ticks - 1;
  audit_.note_sample(event, group.sample_read ? 0 : sample.period);
  sample.id = file_event_id(event);
  sample.time = time_;
  if (group.timers > 1 && ticks == 1)
    sample.period = period_of_tick(timer_periods_[event], route.member);
  for (FaultThinner& thinner : thinners_) {
    if (!thinner.keep(route, sample)) return;
  }
  if (group.samples_bts) sample.misc = PERF_RECORD_MISC_USER;
  if (!access_filter_.keeps(attr, sample) || !stages_.on_sample(attr, sample, out)) return;
  if (attr.sample_max_stack != 0)
    sample.callchain = first_frames(sample.callchain, attr.sample_max_stack);
  if (plan_->is_trace()) count_branches(sample);
  if (wall_ && event == plan_->wall->timer) wall_->take_tick(sample);
  if (!sample.in_kernel()) sample.user_registers = {};  // They would only repeat the address.
  if (group.sample_read) totals_.rewrite(route, sample);
  encode_sample(plan_->info.events[event].attr, sample, early_.place_for(event, out));
  if (event == 0) early_.release(time_, out);
  ++tally_.samples;
}

/// Drops the newest entries of a branch stack that would pass the limit.
void RecordRewriter::count_branches(Sample& sample) {
  if (plan_->info.events.front().attr.branch_sample_type == 0) {
    ++tally_.branches;
    return;
  }
  std::size_t kept = 0;
  for (; kept < sample.branches.size() && !trace_is_over(); ++kept) {
    const BranchEntry& entry = sample.branches[sample.branches.size() - 1 - kept];
    if (entry.from != Address{} || entry.to != Address{}) ++tally_.branches;
  }
  sample.branches = sample.branches.last(kept);
}

void RecordRewriter::rewrite_other(const Route* route, Record record, ByteBuffer& out) {
  const std::size_t event =
      route == nullptr ? 0 : plan_->groups[route->group].file_event(route->member);
  const perf_event_attr& attr = plan_->info.events[event].attr;
  SampleId id = parse_sample_id(plan_->tracker.attr, record).value_or(SampleId{});
  id.id = file_event_id(event);
  id.time = time_;
  stages_.on_record(record);

  if (const auto lost = parse_lost(record)) {
    tally_.lost += lost->count;
    ++tally_.gaps;
    encode_record(attr, LostRecord{id.id, lost->count}, id, out);
    return;
  }
  if (const auto throttle = parse_throttle(record)) {
    audit_.note_throttle();
    totals_.note_throttle(id.cpu, time_);
    tally_.throttles += throttle->is_throttled ? 1U : 0U;
    tally_.gaps += throttle->is_throttled ? 1U : 0U;
    encode_record(attr, ThrottleRecord{throttle->is_throttled, time_, id.id, id.id}, id, out);
    return;
  }
  if (const auto aux = parse_aux(record); aux && plan_->aux) {
    aux_.rewrite(layout_.id(record), *aux, id, out);
    return;
  }
  if (const auto lost = parse_lost_samples(record)) {
    tally_.lost += lost->count;
    ++tally_.gaps;
  }
  if (const auto task = parse_task(record); task && task->is_exit) {
    totals_.end_thread(task->pid, task->tid);
    for (FaultThinner& thinner : thinners_) thinner.end_thread(task->tid);
  }
  if (const auto comm = parse_comm(record); comm && comm->is_exec) {
    ++tally_.execs;
  }
  replace_sample_id(plan_->tracker.attr, record, attr, id, out);
}

void RecordRewriter::add_loss(std::uint64_t count, ByteBuffer& out) {
  if (trace_is_over()) return;
  const EventId id = file_event_id(0);
  tally_.lost += count;
  ++tally_.gaps;
  encode_record(plan_->info.events.front().attr, LostRecord{id, count},
                SampleId{.time = time_, .id = id}, out);
}

}  // namespace pmuprof
