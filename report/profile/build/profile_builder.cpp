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
      locator_(
          resolver,
          {.fold_kernel = options_.fold_kernel, .callers = options_.callers, .preloads = true}),
      cells_(replay_->info(), options.attribution, options.sample_times, slices) {
  for (const RecordedEvent& event : replay_->info().events)
    wall_states_.push_back(wall_state_of(event));
}

void ProfileBuilder::add(const DecodedRecord& record) {
  if (record.record.is_sample()) {
    add_sample(record);
  } else {
    add_side_record(record);
  }
}

/// It touches only the attribution's logs of deltas, which the worker leaves alone.
void ProfileBuilder::add_side_record(const DecodedRecord& record) {
  const std::uint32_t type = record.record.type();
  ++side_records_;
  if (type == PERF_RECORD_EXIT)
    cells_.attribution().end_thread(parse_task(record.record).value_or(TaskRecord{}).tid);
  if (type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES ||
      type == PERF_RECORD_UNTHROTTLE) {
    const perf_event_attr& attr = replay_->info().events[record.event].attr;
    cells_.attribution().note_loss(parse_sample_id(attr, record.record).value_or(SampleId{}).cpu);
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
  const CellId cell = cells_.cell_of(thread, stack_of(sample, amount.event));
  cells_.attribution().add_period(cell, amount.event, amount.value);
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
    const StackId stack = stack_of(sample, record.event);
    cells_.add_deltas(cells_.cell_of(thread, stack), record, amounts);
    return;
  }
  constexpr std::size_t kMostSamples = 2048;
  constexpr std::size_t kMostCallers = 8192;
  Batch& batch = batches_[worker_.filling()];
  LocatedSample& located = batch.samples.emplace_back();
  locator_.locate(sample, record.event, located.stack, batch.listed_callers);
  located.period = sample.period;
  located.time = record.time;
  located.thread = thread;
  located.event = static_cast<std::uint32_t>(record.event);
  if (batch.samples.size() == kMostSamples || batch.listed_callers.size() >= kMostCallers)
    worker_.hand_over();
}

StackId ProfileBuilder::stack_of(const Sample& sample, std::size_t event) {
  worker_.flush();
  std::vector<SiteKey>& listed = batches_[worker_.filling()].listed_callers;
  LocatedStack stack;
  locator_.locate(sample, event, stack, listed);
  const StackId id = cells_.stacks().intern(stack, listed);
  listed.clear();
  return id;
}

void ProfileBuilder::sum_batch(Batch& batch) {
  if (!batch.samples.empty()) cells_.add(batch.samples, batch.listed_callers);
  batch.samples.clear();
  batch.listed_callers.clear();
  const std::span<const SiteKey> sites = cells_.stacks().sites().keys();
  if (sites.size() == announced_sites_ || !resolver_->preloader().reads_source()) return;
  std::vector<Location> places;
  for (const SiteKey& site : sites.subspan(std::exchange(announced_sites_, sites.size())))
    places.push_back({site.module, site.offset});
  resolver_->preloader().expect_source(places);
}

/// Such a sample stands for a stretch of time, which may lie partly outside `--time`.
void ProfileBuilder::add_wall_time(const DecodedRecord& record, const Sample& sample,
                                   ThreadState state) {
  using enum ProfileThread::Timing;
  const WallSpan span = WallSpan::of(sample.weight);
  const TimeRange stretch{record.time - std::min(record.time, span.length), record.time};
  const double in_range = replay_->share_in_time_range(stretch);
  const StackId stack = stack_of(sample, record.event);
  for (const auto& [timing, share] : {std::pair{kInRange, in_range}, {kOutOfRange, 1 - in_range}}) {
    if (share <= 0) continue;
    const ThreadId thread = stand_in_for({.comm = replay_->processes().comm(sample.pid, sample.tid),
                                          .pid = sample.pid,
                                          .tid = sample.tid,
                                          .cpu = options_.by_cpu ? sample.cpu : kAnyCpu,
                                          .timing = timing,
                                          .state = state});
    const double time = share * static_cast<double>(sample.period);
    const double squares = span.samples > 0 ? time * time / static_cast<double>(span.samples) : 0;
    cells_.add_stretch(cells_.cell_of(thread, stack), stretch, record.event, {1, time, squares});
  }
}

[[gnu::always_inline]] inline ThreadId ProfileBuilder::thread_of(const DecodedRecord& record) {
  using enum ProfileThread::Timing;
  const Sample& sample = record.sample;
  const Cpu cpu = options_.by_cpu ? sample.cpu : kAnyCpu;
  const auto timing = replay_->is_in_time_range(record.time) ? kInRange : kOutOfRange;
  RecentThread& recent =
      recent_threads_[static_cast<std::size_t>(sample.tid) % recent_threads_.size()];
  if (recent.side_records != side_records_ || recent.pid != sample.pid ||
      recent.tid != sample.tid || recent.cpu != cpu || recent.timing != timing) [[unlikely]] {
    const CommId comm = replay_->processes().comm(sample.pid, sample.tid);
    const ThreadId id = stand_in_for({comm, sample.pid, sample.tid, cpu, timing});
    recent = {sample.pid, cpu, sample.tid, timing, side_records_, id};
  }
  return recent.id;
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

void ProfileBuilder::fade(double factor) {
  worker_.flush();
  cells_.scale(factor);
}

Profile ProfileBuilder::snapshot() {
  worker_.flush();
  cells_.stacks().name_sites(*resolver_, options_.naming_for(replay_->info()));
  CellTable copy = cells_;
  return make_profile(copy, {});
}

Profile ProfileBuilder::finish(const std::optional<Metric>& only) && {
  worker_.flush();
  // Naming can use their memory.
  batches_ = {};
  locator_ = StackLocator(*resolver_, {});
  return make_profile(cells_, only);
}

Profile ProfileBuilder::make_profile(CellTable& cells, const std::optional<Metric>& only) {
  Profile profile = replay_->summary();
  if (only) {
    profile.info.metrics = {*only};
    for (ProfileEvent& event : profile.events)
      event = {.name = event.name, .role = event.role, .samples = event.samples};
  }
  profile.truncated_stacks = truncated_stacks_;
  profile.has_stacks = has_stacks_;
  cells.move_cells_into(profile);
  profile.threads = threads_.keys();
  const ProcessTable& processes = replay_->processes();
  for (const ProfileThread& thread : profile.threads) {
    if (raw(thread.comm) >= profile.comms.size()) profile.comms.resize(raw(thread.comm) + 1);
    profile.comms[raw(thread.comm)] = processes.name(thread.comm);
  }
  for (std::uint32_t i = 0; i < processes.module_count(); ++i)
    profile.modules.push_back(processes.module(ModuleId{i}));

  cells.stacks().name_sites(*resolver_, options_.naming_for(profile.info));
  std::move(cells.stacks()).move_into(profile);
  static_cast<CodeNames&>(profile) = resolver_->names_with_overloads();
  add_warnings(profile.warnings, resolver_->warnings());
  std::move(cells.attribution()).finish(profile);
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
