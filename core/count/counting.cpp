#include "core/count/counting.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/count/counters.hpp"
#include "core/event/pmu.hpp"
#include "core/procfs/procfs.hpp"

namespace pmuprof {
namespace {

constexpr Nanos kNever = ~Nanos{0};
/// Groups that fit can still be multiplexed by another user of the PMU. Rare reads cover that.
constexpr Nanos kRareReads = 100 * kMillisecond;
/// With many CPUs or threads a read is slow. It gets at most one part in this many of the time.
constexpr Nanos kReadingShare = 20;

const CountGroup* first_on_hardware(const CountPass& pass) {
  const auto group = std::ranges::find_if(pass.groups, [](const CountGroup& candidate) {
    return uses_core_counter(candidate.pmu_member()) || candidate.pmu_member().system_wide_only;
  });
  return group == pass.groups.end() ? nullptr : &*group;
}

Nanos rotation_of(const SystemFiles& files, const CountGroup& group) {
  constexpr std::uint64_t kUsualMilliseconds = 4;  // PERF_CPU_HRTIMER, at 250 Hz.
  const auto text =
      PmuDirectory(files).attribute(group.pmu_member().pmu, "perf_event_mux_interval_ms");
  return std::max<Nanos>(1, parse_unsigned(text.value_or("")).value_or(kUsualMilliseconds)) *
         kMillisecond;
}

/// The kernel adds a child's user and system times to its parent's only when that waits for it,
/// while counters follow every child or none.
void compare_times(Nanos counted, Nanos uncharged, bool inherits, TargetEnd& end) {
  const Nanos charged = end.status->user_time + end.status->system_time;
  const Nanos slack = std::max(20 * kMillisecond, counted / 20);
  if (counted > charged + uncharged + slack) {
    warn(end.warnings, WarningCode::kUnwaitedChild,
         "the user and system times leave out {} of children that nothing waited for; the counts "
         "include them, and so does task-clock",
         human_duration(static_cast<double>(counted - charged)));
  } else if (!inherits && charged > counted + slack) {
    warn(end.warnings, WarningCode::kChildrenNotWatched,
         "the user and system times include {} of threads and children that --no-inherit leaves "
         "out of the counts",
         human_duration(static_cast<double>(charged - counted)));
  }
}

/// Reads the counters when a slice or an interval is over.
class CountFollower {
 public:
  CountFollower(Kernel& kernel, Target& target, Counters& counters, std::size_t rows)
      : kernel_(&kernel),
        target_(&target),
        counters_(&counters),
        rows_(rows),
        whole_{.slices = SliceLog(rows)},
        interval_{.slices = SliceLog(rows)} {}

  void slice_every(Nanos length) { next_slice_ = slice_length_ = length; }

  void report_every(Nanos length, const IntervalListener& listener) {
    next_interval_ = interval_length_ = length;
    listener_ = &listener;
  }

  void stop_after(const CountOptions& options) {
    deadline_ = options.timeout.value_or(kNever);
    intervals_left_ = options.most_intervals.value_or(intervals_left_);
  }

  void obey(ControlChannel& control) {
    control_ = &control;
    target_->also_wake_for(control_);
  }

  [[nodiscard]] const Warnings& warnings() const { return warnings_; }

  /// The counters run from the start, and what they hold after `delay` is taken off.
  void skip_delay(Nanos delay) {
    std::vector<WaitEntry> none;
    while (target_->running() && elapsed() < delay)
      target_->wait(none, delay - std::min(delay, elapsed()));
    interval_start_ = latest_ = first_ = counters_->read();
    origin_ = elapsed();
  }

  [[nodiscard]] Nanos origin() const { return origin_; }

  /// A thread's name cannot be read once it has exited.
  void name_threads() {
    for (const Tid tid : target_->threads()) whole_.thread_names[tid] = thread_name(*kernel_, tid);
    interval_.thread_names = whole_.thread_names;
  }

  CountedSpan follow() {
    std::vector<WaitEntry> none;
    while (target_->running()) {
      const Nanos due = std::min({next_slice_, next_interval_, deadline_});
      target_->wait(none, due - std::min(due, elapsed()));
      if (control_ != nullptr && !take_commands()) break;
      if (!target_->running() || elapsed() < due) continue;
      const bool interval_is_over = elapsed() >= next_interval_;
      if (elapsed() >= deadline_ || (interval_is_over && intervals_left_ == 1)) break;
      end_slice();
      if (interval_is_over) end_interval();
    }
    counters_->disable();
    end_slice();
    if (listener_ != nullptr) end_interval();
    whole_.tallies = counters_->between(first_, latest_);
    return std::move(whole_);
  }

 private:
  [[nodiscard]] Nanos elapsed() const { return kernel_->now() - target_->started_at() - origin_; }

  /// False after stop.
  bool take_commands() {
    using enum ControlCommand::Kind;
    while (const std::optional<ControlCommand> command = control_->take()) {
      if (command->kind == kEnable) counters_->resume();
      if (command->kind == kDisable || command->kind == kStop) counters_->disable();
      if ((command->kind == kUnknown || command->kind == kSnapshot) && warnings_.empty()) {
        warn(warnings_, WarningCode::kControlIgnored,
             "--control ignored '{}'; it takes enable, disable, stop and ping", command->text);
      }
      control_->acknowledge();
      if (command->kind == kStop) return false;
    }
    return true;
  }

  void end_slice() {
    whole_.end = elapsed();
    const Counters::Snapshot before = std::exchange(latest_, counters_->read());
    if (slice_length_ == kNever) return;
    const Readings slice = counters_->between(before, latest_).totals;
    whole_.slices.add(slice);
    if (listener_ != nullptr) interval_.slices.add(slice);

    // The quickest read is the true cost; a slow one was only preempted.
    read_cost_ = std::min(read_cost_, elapsed() - whole_.end);
    const Nanos longest = std::max(slice_length_, kSecond);
    const Nanos length =
        std::min(slice_length_ * std::min(whole_.slices.stretch(), kSecond), longest);
    next_slice_ = whole_.end + std::max(length, read_cost_ * kReadingShare);
  }

  void end_interval() {
    interval_.end = whole_.end;
    interval_.tallies = counters_->between(interval_start_, latest_);
    (*listener_)(interval_);
    --intervals_left_;
    interval_start_ = latest_;
    interval_.start = interval_.end;
    interval_.slices = SliceLog(rows_);
    next_interval_ = ((elapsed() / interval_length_) + 1) * interval_length_;
  }

  Kernel* kernel_;
  Target* target_;
  Counters* counters_;
  std::size_t rows_;
  CountedSpan whole_;
  Counters::Snapshot first_;
  Counters::Snapshot latest_;
  Nanos origin_ = 0;  ///< When counting began, since the target's start.
  Nanos deadline_ = kNever;
  ControlChannel* control_ = nullptr;
  Warnings warnings_;

  Nanos slice_length_ = kNever;
  Nanos next_slice_ = kNever;
  Nanos read_cost_ = kNever;

  const IntervalListener* listener_ = nullptr;
  CountedSpan interval_;
  Counters::Snapshot interval_start_;
  Nanos interval_length_ = kNever;
  Nanos next_interval_ = kNever;
  std::uint64_t intervals_left_ = ~std::uint64_t{0};
};

}  // namespace

CountedRun count_once(Kernel& kernel, SignalCatcher& signals, const CountOptions& options,
                      const CountPlan& plan, const CountPass& pass,
                      const IntervalListener& on_interval) {
  std::optional<ControlChannel> control;
  if (options.control) control.emplace(*options.control);
  Target target(kernel, options.target, signals);
  Counters counters(kernel, target, pass, plan.rows.size(), options.breakdown);

  CountFollower follower(kernel, target, counters, plan.rows.size());
  Nanos rotation = 0;
  if (const CountGroup* const group = first_on_hardware(pass)) {
    rotation = rotation_of(kernel, *group);
    follower.slice_every(pass.multiplexed ? rotation : kRareReads);
  }
  if (options.interval) follower.report_every(*options.interval, on_interval);
  if (options.breakdown == Breakdown::kPerThread) follower.name_threads();
  follower.stop_after(options);
  if (control) follower.obey(*control);

  const Nanos uncharged_before = uncharged_time(kernel);
  if (!options.target.starts_paused) counters.enable();
  target.start();
  if (options.delay > 0) follower.skip_delay(options.delay);
  const bool missed = !target.running();
  CountedSpan whole = follower.follow();
  const bool cut_off = target.running();
  TargetEnd end = target.finish();
  add_warnings(end.warnings, follower.warnings());
  end.elapsed -= std::min(end.elapsed, follower.origin());
  if (const auto counted = counters.command_time(); counted && end.status && !control) {
    const Nanos uncharged = std::max(uncharged_time(kernel), uncharged_before) - uncharged_before;
    compare_times(*counted, uncharged, target.inherits(), end);
  }
  if (missed) {
    warn(end.warnings, WarningCode::kEndedInDelay,
         "the run ended before the delay did, so nothing was counted; shorten -D");
  } else if (cut_off && watches_its_command(options.target)) {
    end.warnings.push_back(
        {WarningCode::kCommandCutOff,
         options.target.command.words.front() + " was ended when the time to count was up"});
  }
  return {.whole = std::move(whole),
          .end = std::move(end),
          .from_exec = watches_its_command(options.target) && options.delay == 0 && !control,
          .rotation = rotation};
}

}  // namespace pmuprof
