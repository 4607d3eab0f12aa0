#include "report/profile/build/loader.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "core/base/interner.hpp"
#include "core/base/non_movable.hpp"
#include "core/base/text.hpp"
#include "core/perfdata/read/amounts.hpp"
#include "core/perfdata/read/reader.hpp"
#include "core/perfdata/records/callchain.hpp"
#include "core/perfdata/records/side_records.hpp"
#include "core/perfdata/records/user_registers.hpp"
#include "core/process/process_table.hpp"
#include "report/profile/build/frame_names.hpp"
#include "report/profile/build/stack_table.hpp"
#include "report/profile/build/time_slices.hpp"
#include "report/replay/chain_completer.hpp"
#include "report/replay/time_range.hpp"
#include "report/weights/attribution.hpp"
#include "symbolize/base/regular_file.hpp"
#include "symbolize/binary/file_preloader.hpp"

namespace pmuprof {
namespace {

TimeRange span_of_samples(const LoadOptions& options) {
  if (options.path == "-") {
    throw UsageError("--time with percentages reads its input twice, so it needs a file",
                     "Give the times in seconds, or save the recording first.");
  }
  Reader reader(options.path, options.progress);
  TimeRange span{.first = TimeRange{}.last, .last = 0};
  while (const DecodedRecord* item = reader.next()) {
    if (!item->record.is_sample()) continue;
    span = {std::min(span.first, item->time), std::max(span.last, item->time)};
  }
  return span.first <= span.last ? span : TimeRange{};
}

Profile empty_profile(const std::string& path, const RecordingInfo& info) {
  return {.path = path, .info = info, .events = describe_events(info)};
}

StackShape stack_shape(const LoadOptions& options, const RecordingInfo& info) {
  // The estimator tells the callers of one leaf apart, and all views must get the same weights.
  return {.fold_kernel = options.fold_kernel,
          .callers = options.callers || info.has_field(PERF_SAMPLE_READ)};
}

bool shows_inlined(const LoadOptions& options, const RecordingInfo& info) {
  return options.inlined_for_filter || (options.inlined && info.has_field(PERF_SAMPLE_CALLCHAIN));
}

class ProfileLoader : NonMovable {
 public:
  ProfileLoader(const LoadOptions& options, TimeSlices* slices, JitGenerations turns)
      : options_(options),
        slices_(slices),
        ranges_(ranges_asked_for(options)),
        reader_(options.path, options.progress),
        profile_(empty_profile(options.path, reader_.info())),
        amounts_(reader_.info().events),
        chains_(reader_.info(), options.symfs),
        shape_(stack_shape(options, reader_.info())),
        preloader_(options.symfs, options.lines || shows_inlined(options, reader_.info())),
        stacks_(processes_, shape_, std::move(turns),
                [this](Location place) {
                  preloader_.expect(place.module, processes_.module(place.module), place.offset);
                }),
        attribution_(profile_, options.attribution) {
    processes_.add_build_ids(reader_.info().build_ids);
  }

  Profile load(const SystemFiles& system, JitGenerations& turns_met) && {
    while (const DecodedRecord* item = reader_.next()) {
      if (item->record.is_sample()) {
        add_sample(*item);
      } else {
        chains_.on_record(*item);
        apply_side_record(item->record);
      }
    }
    charge_waiting();
    take_reader_summary(reader_, profile_);
    add_warnings(profile_.warnings, amounts_.warnings());
    add_warnings(profile_.warnings, chains_.warnings());
    take_tables();
    const NamingOptions naming{
        .symfs = options_.symfs,
        .lines = options_.lines,
        .inlined = options_.inlined_for_filter || (options_.inlined && profile_.has_stacks),
        .preloader = &preloader_};
    add_warnings(profile_.warnings, name_frames(profile_, system, naming, turns_met));
    attribution_.finish();
    if (slices_ != nullptr) slices_->finish(profile_);
    return std::move(profile_);
  }

 private:
  /// It holds until the next side record, which may rename the thread.
  struct RecentThread {
    ProfileThread unnamed;
    std::uint64_t side_records = UINT64_MAX;
    ThreadId id{};
  };

  struct WaitingSample {
    StackTable::Draft stack;
    Amount amount;
    Nanos time = 0;
    ThreadId thread{};
    // The result of each step.
    SiteId site{};
    StackId whole{};
    CellId cell{};
  };

  void apply_side_record(Record record) {
    processes_.apply(record);
    ++side_records_;
    if (record.type() == PERF_RECORD_EXIT) {
      const Tid tid = parse_task(record).value_or(TaskRecord{}).tid;
      amounts_.end_thread(tid);
      attribution_.end_thread(tid);
    } else if (record.type() == PERF_RECORD_LOST || record.type() == PERF_RECORD_LOST_SAMPLES ||
               record.type() == PERF_RECORD_UNTHROTTLE) {
      attribution_.note_loss();
    }
  }

  void add_sample(const DecodedRecord& item) {
    const Sample& sample =
        shape_.callers || shape_.fold_kernel ? chains_.complete(item) : item.sample;
    const SampleAmounts& amounts = amounts_.take(item.event, sample);
    for (const auto& [event, value] : amounts.amounts) {
      ++profile_.events[event].samples;
      profile_.events[event].total += value;
    }
    if (profile_.first_time == 0) profile_.first_time = item.time;
    profile_.last_time = std::max(profile_.last_time, item.time);
    profile_.has_stacks = profile_.has_stacks || !sample.callchain.empty();
    if (shape_.callers && is_marked_truncated(sample.callchain)) ++profile_.truncated_stacks;
    const ThreadId thread = thread_of(item);
    if (amounts.has_deltas) {
      charge_waiting();
      const CellId cell =
          cells_.intern({thread, stacks_.intern(stacks_.draft(sample, user_frame_of(item)))});
      attribution_.add_deltas(cell, item.event, sample, amounts);
      note_time(cell, item.time, item.event, amounts.amounts);
      return;
    }
    waiting_[waiting_count_++] = {.stack = stacks_.draft(sample, user_frame_of(item)),
                                  .amount = {item.event, sample.period},
                                  .time = item.time,
                                  .thread = thread};
    if (waiting_count_ == waiting_.size()) charge_waiting();
  }

  /// In a large program each step is a cache miss that needs the one before. Taking many samples
  /// through one step at a time lets their misses overlap.
  void charge_waiting() {
    const std::span samples(waiting_.data(), std::exchange(waiting_count_, 0));
    for (WaitingSample& each : samples) each.site = stacks_.site_of(each.stack.leaf);
    for (WaitingSample& each : samples) each.whole = stacks_.intern(each.stack.callers, each.site);
    for (WaitingSample& each : samples) {
      each.cell = cells_.intern({each.thread, each.whole});
      profile_.tallies.prefetch(raw(each.cell));
    }
    for (const WaitingSample& each : samples) {
      attribution_.add_period(each.cell, each.amount.event, each.amount.value);
      note_time(each.cell, each.time, each.amount.event, {&each.amount, 1});
    }
  }

  void note_time(CellId cell, Nanos time, std::size_t event, std::span<const Amount> amounts) {
    if (slices_ != nullptr) slices_->add(profile_, cell, time, event, amounts);
    if (options_.sample_times)
      profile_.timed_samples.push_back({time, cell, static_cast<std::uint32_t>(event)});
  }

  ThreadId thread_of(const DecodedRecord& item) {
    const Sample& sample = item.sample;
    const bool in_range =
        ranges_.empty() || std::any_of(ranges_.begin(), ranges_.end(),
                                       [&](TimeRange range) { return range.holds(item.time); });
    using Timing = ProfileThread::Timing;
    ProfileThread thread{.pid = sample.pid,
                         .tid = sample.tid,
                         .cpu = options_.by_cpu ? sample.cpu : kAnyCpu,
                         .timing = in_range ? Timing::kInRange : Timing::kOutOfRange};
    RecentThread& recent =
        recent_threads_[static_cast<std::size_t>(sample.tid) % recent_threads_.size()];
    if (recent.side_records == side_records_ && recent.unnamed == thread) return recent.id;
    recent = {.unnamed = thread, .side_records = side_records_};
    thread.comm = processes_.comm(sample.pid, sample.tid);
    return recent.id = stand_in_for(thread);
  }

  /// A build's thousands of compilers would each have cells of their own for the same stacks.
  ThreadId stand_in_for(ProfileThread thread) {
    const ThreadId own = threads_.intern(thread).id;
    if (keeps_threads_apart_) return own;
    thread.pid = kNoPid;
    thread.tid = kNoTid;
    const auto [kind, is_new] = thread_kinds_.intern(thread);
    if (is_new) stand_ins_.push_back(own);
    return stand_ins_[kind];
  }

  [[nodiscard]] Address user_frame_of(const DecodedRecord& item) const {
    const Sample& sample = item.sample;
    if (!sample.in_kernel() || (!options_.fold_kernel && sample.callchain.empty())) return {};
    return user_instruction_pointer(profile_.info.host.architecture,
                                    profile_.info.events[item.event].attr, sample)
        .value_or(Address{});
  }

  void take_tables() {
    processes_.add_build_ids(profile_.info.build_ids);
    for (std::uint32_t i = 0; i < processes_.module_count(); ++i) {
      profile_.modules.push_back(processes_.module(ModuleId{i}));
    }
    profile_.threads = std::move(threads_).take_keys();
    for (const ProfileThread& thread : profile_.threads) {
      if (raw(thread.comm) >= profile_.comms.size()) profile_.comms.resize(raw(thread.comm) + 1);
      profile_.comms[raw(thread.comm)] = processes_.name(thread.comm);
    }
    profile_.cells = std::move(cells_).take_keys();
    std::move(stacks_).move_into(profile_);
  }

  LoadOptions options_;
  TimeSlices* slices_;
  std::vector<TimeRange> ranges_;
  Reader reader_;
  Profile profile_;
  AmountTracker amounts_;
  ProcessTable processes_;
  ChainCompleter chains_;
  StackShape shape_;
  FilePreloader preloader_;
  StackTable stacks_;
  Interner<ProfileThread, ThreadId> threads_;
  bool keeps_threads_apart_ = options_.by_thread || reader_.info().has_field(PERF_SAMPLE_READ);
  Interner<ProfileThread, std::uint32_t> thread_kinds_;
  std::vector<ThreadId> stand_ins_;  ///< By kind.
  std::array<RecentThread, 256> recent_threads_;
  std::uint64_t side_records_ = 0;
  DenseInterner<Cell, CellId, &Cell::stack> cells_;
  Attribution attribution_;
  std::array<WaitingSample, 64> waiting_;
  std::size_t waiting_count_ = 0;
};

}  // namespace

std::vector<TimeRange> ranges_asked_for(const LoadOptions& options) {
  const bool relative = is_relative_time(options.time);
  return parse_time_ranges(options.time, relative ? span_of_samples(options) : TimeRange{});
}

void take_reader_summary(const Reader& reader, Profile& profile) {
  const RecordingInfo& info = profile.info = reader.info();
  const ReadSummary summary = reader.summary();
  profile.sources = {{profile.path, info.host.hostname}};
  profile.samples = summary.samples;
  profile.lost = summary.lost;
  profile.complete = summary.complete;
  // A stream may name its events late.
  const std::vector<ProfileEvent> named = describe_events(info);
  for (std::size_t i = 0; i < profile.events.size(); ++i) {
    ProfileEvent& event = profile.events[i];
    event.name = named[i].name;
    event.core_type = named[i].core_type;
    if (info.totals && i < info.totals->counts.size()) event.count = info.totals->counts[i];
    event.is_aliased = info.totals && std::ranges::count(info.totals->aliased_events, i) > 0;
  }
  if (info.plan) add_warnings(profile.warnings, info.plan->warnings);
  if (info.totals) add_warnings(profile.warnings, info.totals->warnings);
  add_new_kinds(profile.warnings, reader.warnings());
  if (summary.throttles > 0) {
    add_new_kinds(profile.warnings,
                  {{WarningCode::kThrottled,
                    fmt::format("the kernel paused sampling {}, which hides what ran meanwhile; "
                                "record with a lower -F",
                                count_of(summary.throttles, "time"))}});
  }
}

Profile load_profile(const LoadOptions& options, const SystemFiles& system, TimeSlices* slices) {
  JitGenerations turns;
  Profile profile = ProfileLoader(options, slices, {}).load(system, turns);
  if (turns.empty() || options.path == "-" || !RegularFile::open(options.path)) return profile;
  // Only now is it known which samples of generated code their times must tell apart.
  profile = {};
  if (slices != nullptr) *slices = {};
  return ProfileLoader(options, slices, turns).load(system, turns);
}

}  // namespace pmuprof
