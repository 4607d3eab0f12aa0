#include "report/profile/build/profile_builder.hpp"

#include <algorithm>
#include <utility>

#include "core/perfdata/records/callchain.hpp"
#include "core/perfdata/records/sample_id.hpp"
#include "report/profile/build/idle_pools.hpp"

namespace pmuprof {
namespace {

/// The estimator tells apart threads, and the callers of one leaf, and all views must get the same
/// weights.
BuildOptions with_needs_of_weights(BuildOptions options, const RecordingInfo& info) {
  if (info.has_field(PERF_SAMPLE_READ)) options.callers = options.by_thread = true;
  // Idle threads are told by their stacks.
  if (std::ranges::any_of(info.events, [](const RecordedEvent& event) {
        return wall_state_of(event).has_value();
      })) {
    options.callers = options.by_thread = true;
    options.fold_kernel = options.fold_kernel || options.folds_kernel_for_waits;
  }
  return options;
}

bool reads_source(NamingOptions naming) { return naming.lines || naming.inlined; }

}  // namespace

ProfileBuilder::ProfileBuilder(Resolver& resolver, const BuildOptions& options, TimeSlices* slices)
    : resolver_(&resolver),
      replay_(&resolver.replay()),
      options_(with_needs_of_weights(options, replay_->info())),
      slices_(slices),
      roles_(event_roles(replay_->info())),
      stacks_(resolver,
              {.fold_kernel = options_.fold_kernel, .callers = options_.callers, .preloads = true}),
      attribution_(replay_->info(), options.attribution) {
  for (const RecordedEvent& event : replay_->info().events)
    wall_states_.push_back(wall_state_of(event));
}

void ProfileBuilder::add(const DecodedRecord& record) {
  const std::uint32_t type = record.record.type();
  if (type == PERF_RECORD_SAMPLE) {
    add_sample(record);
    return;
  }
  ++side_records_;
  if (type == PERF_RECORD_EXIT)
    attribution_.end_thread(parse_task(record.record).value_or(TaskRecord{}).tid);
  if (type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES ||
      type == PERF_RECORD_UNTHROTTLE) {
    const perf_event_attr& attr = replay_->info().events[record.event].attr;
    attribution_.note_loss(parse_sample_id(attr, record.record).value_or(SampleId{}).cpu);
  }
}

void ProfileBuilder::add_amount(const Sample& sample, Amount amount, bool is_shown) {
  has_stacks_ = has_stacks_ || !sample.callchain.empty();
  if (is_marked_truncated(sample.callchain)) ++truncated_stacks_;
  using enum ProfileThread::Timing;
  const ThreadId thread = stand_in_for({.comm = replay_->processes().comm(sample.pid, sample.tid),
                                        .pid = sample.pid,
                                        .tid = sample.tid,
                                        .timing = is_shown ? kInRange : kOutOfRange});
  const StackId stack = stacks_.intern(stacks_.draft(sample, amount.event));
  attribution_.add_period(cells_.intern({thread, stack}), amount.event, amount.value);
}

[[gnu::always_inline]] inline void ProfileBuilder::add_sample(const DecodedRecord& record) {
  const Sample& sample =
      options_.callers || options_.fold_kernel ? replay_->with_callers() : record.sample;
  has_stacks_ = has_stacks_ || !sample.callchain.empty();
  if (options_.callers && is_marked_truncated(sample.callchain)) ++truncated_stacks_;
  if (const std::optional<ThreadState> state = wall_states_[record.event]) {
    add_wall_time(record, sample, *state);
    return;
  }
  const ThreadId thread = thread_of(record);
  if (const SampleAmounts& amounts = replay_->amounts(); amounts.has_deltas) {
    charge_waiting();
    const CellId cell =
        cells_.intern({thread, stacks_.intern(stacks_.draft(sample, record.event))});
    const bool is_charged = attribution_.add_deltas(cell, record.event, sample, amounts);
    note_time(cell, record.time, record.event,
              is_charged ? amounts.amounts : std::span<const Amount>());
    return;
  }
  waiting_[waiting_count_++] = {.stack = stacks_.draft(sample, record.event),
                                .amount = {record.event, sample.period},
                                .time = record.time,
                                .thread = thread};
  if (waiting_count_ == waiting_.size()) charge_waiting();
}

/// Such a sample stands for a stretch of time, which may lie partly outside `--time`.
void ProfileBuilder::add_wall_time(const DecodedRecord& record, const Sample& sample,
                                   ThreadState state) {
  using enum ProfileThread::Timing;
  charge_waiting();
  const WallSpan span = WallSpan::of(sample.weight);
  const TimeRange stretch{record.time - std::min(record.time, span.length), record.time};
  const double in_range = replay_->share_in_time_range(stretch);
  const StackId stack = stacks_.intern(stacks_.draft(sample, record.event));
  for (const auto& [timing, share] : {std::pair{kInRange, in_range}, {kOutOfRange, 1 - in_range}}) {
    if (share <= 0) continue;
    const ThreadId thread = stand_in_for({.comm = replay_->processes().comm(sample.pid, sample.tid),
                                          .pid = sample.pid,
                                          .tid = sample.tid,
                                          .cpu = options_.by_cpu ? sample.cpu : kAnyCpu,
                                          .timing = timing,
                                          .state = state});
    const CellId cell = cells_.intern({thread, stack});
    const double time = share * static_cast<double>(sample.period);
    const double squares = span.samples > 0 ? time * time / static_cast<double>(span.samples) : 0;
    const EventTally tally{1, time, squares};
    attribution_.tallies().row(raw(cell))[record.event] += tally;
    if (slices_ != nullptr) slices_->add_stretch(roles_.size(), cell, stretch, record.event, tally);
    if (options_.sample_times)
      timed_samples_.push_back({record.time, cell, static_cast<std::uint32_t>(record.event), time});
  }
}

/// In a large program each step is a cache miss that needs the one before. Taking many samples
/// through one step at a time lets their misses overlap.
void ProfileBuilder::charge_waiting() {
  const std::span samples(waiting_.data(), std::exchange(waiting_count_, 0));
  for (WaitingSample& each : samples) each.site = stacks_.site_of(each.stack.leaf);
  for (WaitingSample& each : samples) each.whole = stacks_.intern(each.stack.callers, each.site);
  for (WaitingSample& each : samples) {
    each.cell = cells_.intern({each.thread, each.whole});
    attribution_.tallies().prefetch(raw(each.cell));
  }
  for (const WaitingSample& each : samples) {
    attribution_.add_period(each.cell, each.amount.event, each.amount.value);
    note_time(each.cell, each.time, each.amount.event, {&each.amount, 1});
  }
}

void ProfileBuilder::note_time(CellId cell, Nanos time, std::size_t event,
                               std::span<const Amount> amounts) {
  if (slices_ != nullptr) slices_->add(roles_, cell, time, event, amounts);
  if (options_.sample_times)
    timed_samples_.push_back({time, cell, static_cast<std::uint32_t>(event)});
}

[[gnu::always_inline]] inline ThreadId ProfileBuilder::thread_of(const DecodedRecord& record) {
  using enum ProfileThread::Timing;
  const Sample& sample = record.sample;
  ProfileThread thread{.pid = sample.pid,
                       .tid = sample.tid,
                       .cpu = options_.by_cpu ? sample.cpu : kAnyCpu,
                       .timing = replay_->is_in_time_range(record.time) ? kInRange : kOutOfRange};
  RecentThread& recent =
      recent_threads_[static_cast<std::size_t>(sample.tid) % recent_threads_.size()];
  if (recent.side_records == side_records_ && recent.unnamed == thread) return recent.id;
  recent = {.unnamed = thread, .side_records = side_records_};
  thread.comm = replay_->processes().comm(sample.pid, sample.tid);
  return recent.id = stand_in_for(thread);
}

/// A build's thousands of compilers would each have cells of their own for the same stacks.
ThreadId ProfileBuilder::stand_in_for(ProfileThread thread) {
  const ThreadId own = threads_.intern(thread).id;
  if (options_.by_thread) return own;
  thread.pid = kNoPid;
  thread.tid = kNoTid;
  const auto [kind, is_new] = thread_kinds_.intern(thread);
  if (is_new) stand_ins_.push_back(own);
  return stand_ins_[kind];
}

void ProfileBuilder::merge(ProfileBuilder shard) {
  shard.charge_waiting();
  const std::vector<StackId> stacks = stacks_.merge(shard.stacks_);
  std::vector<CellId> cells;
  for (const auto& [thread, stack] : shard.cells_.keys()) {
    const CellId cell = cells_.intern({stand_in_for(shard.threads_[thread]), stacks[raw(stack)]});
    add_tallies(attribution_.tallies().row(raw(cell)), shard.attribution_.tallies()[cells.size()]);
    cells.push_back(cell);
  }
  for (TimedSample& sample : shard.timed_samples_) sample.cell = cells[raw(sample.cell)];
  charge_waiting();
  const auto added = timed_samples_.insert(timed_samples_.end(), shard.timed_samples_.begin(),
                                           shard.timed_samples_.end());
  std::ranges::inplace_merge(timed_samples_, added, {}, &TimedSample::time);
  truncated_stacks_ += shard.truncated_stacks_;
  has_stacks_ = has_stacks_ || shard.has_stacks_;
}

void ProfileBuilder::fade(double factor) {
  charge_waiting();
  for (std::size_t cell = 0; cell < cells_.keys().size(); ++cell) {
    for (EventTally& tally : attribution_.tallies().row(cell)) tally = tally.scaled(factor);
  }
}

Profile ProfileBuilder::snapshot() {
  charge_waiting();
  stacks_.name_sites(options_.naming_for(replay_->info()));
  return ProfileBuilder(*this).finish();
}

Profile ProfileBuilder::finish(const std::optional<Metric>& only) && {
  charge_waiting();
  Profile profile = replay_->summary();
  if (only) {
    profile.info.metrics = {*only};
    for (ProfileEvent& event : profile.events)
      event = {.name = event.name, .role = event.role, .samples = event.samples};
  }
  profile.truncated_stacks = truncated_stacks_;
  profile.has_stacks = has_stacks_;
  profile.timed_samples = std::move(timed_samples_);
  profile.cells = std::move(cells_).take_keys();
  profile.threads = std::move(threads_).take_keys();
  const ProcessTable& processes = replay_->processes();
  for (const ProfileThread& thread : profile.threads) {
    if (raw(thread.comm) >= profile.comms.size()) profile.comms.resize(raw(thread.comm) + 1);
    profile.comms[raw(thread.comm)] = processes.name(thread.comm);
  }
  for (std::uint32_t i = 0; i < processes.module_count(); ++i)
    profile.modules.push_back(processes.module(ModuleId{i}));

  stacks_.name_sites(options_.naming_for(profile.info));
  std::move(stacks_).move_into(profile);
  static_cast<CodeNames&>(profile) = resolver_->names_with_overloads();
  add_warnings(profile.warnings, resolver_->warnings());
  std::move(attribution_).finish(profile);
  if (!options_.keeps_idle_threads) fold_idle_pools(profile);
  return profile;
}

LoadedProfile::LoadedProfile(const ReplayOptions& input, const BuildOptions& options,
                             const SystemFiles& system, TimeSlices* slices)
    : replay(input), resolver(replay, system, reads_source(options.naming_for(replay.info()))) {
  ProfileBuilder builder(resolver, options, slices);
  while (const DecodedRecord* record = replay.next()) builder.add(*record);
  profile = std::move(builder).finish();
  if (slices != nullptr) slices->finish(profile);
}

}  // namespace pmuprof
