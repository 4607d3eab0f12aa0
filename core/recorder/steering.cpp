#include "core/recorder/steering.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace pmuprof {
namespace {

/// A flight recorder forgets this part of its memory at once, or this much time if that is less.
constexpr std::uint64_t kFlightParts = 8;
constexpr Nanos kLongestFlightStretch = 5 * kSecond;
/// Commands wait in their pipe while this many are unanswered.
constexpr std::size_t kMostUnanswered = 64;

Nanos time_left(Nanos due, Nanos now) { return due - std::min(due, now); }

}  // namespace

Steering::Steering(const Kernel& kernel, Target& target, const SessionOptions& options,
                   const RecordPlan& plan, const RecordListener& listener)
    : kernel_(&kernel),
      target_(&target),
      options_(&options),
      listener_(&listener),
      has_paused_(target.options().starts_paused),
      next_switch_(options.switch_time.value_or(0)) {
  if (plan.aux && options.has_stretches()) {
    throw Error("a hardware trace, such as Arm SPE's, cannot be cut into several files",
                "Leave out --switch-output and --overwrite; --duration bounds the recording.");
  }
  if (plan.saves_descriptors && options.may_pause()) {
    throw Error("-D and --control need more descriptors than this many threads leave",
                "Raise the limit on open files (ulimit -Hn), or record fewer events with -e.");
  }
  if (options.control) target.also_wake_for(&control_.emplace(*options.control));
}

Steering::~Steering() {
  if (!control_) return;
  target_->also_wake_for(nullptr);
  for (; !unanswered_.empty(); unanswered_.pop_front()) control_->acknowledge();
}

void Steering::start(Capture& capture) {
  capture_ = &capture;
  is_recording_ = !capture.is_paused();
}

Nanos Steering::recorded_time() const {
  return recorded_.elapsed + (is_recording_ ? since_start() - settled_at_.elapsed : 0);
}

void Steering::settle_times() {
  const Times now{since_start(),
                  std::max(settled_at_.in_kernel, target_->kernel_time_so_far().value_or(0))};
  if (is_recording_) {
    recorded_.elapsed += now.elapsed - settled_at_.elapsed;
    recorded_.in_kernel += now.in_kernel - settled_at_.in_kernel;
  }
  settled_at_ = now;
}

Nanos Steering::time_to_next() const {
  Nanos time = kSecond;
  if (next_toggle_ < options_->toggles.size())
    time = std::min(time, time_left(options_->toggles[next_toggle_], since_start()));
  if (!is_recording_) return time;
  if (options_->duration) time = std::min(time, time_left(*options_->duration, recorded_time()));
  if (options_->switch_time) time = std::min(time, time_left(next_switch_, recorded_time()));
  return time;
}

void Steering::set_paused(bool paused) {
  if (paused == capture_->is_paused()) return;
  settle_times();
  is_recording_ = !paused;
  has_paused_ = true;
  paused ? capture_->pause() : capture_->resume();
}

void Steering::follow_schedule() {
  const std::vector<Nanos>& toggles = options_->toggles;
  while (next_toggle_ < toggles.size() && since_start() >= toggles[next_toggle_]) {
    const bool pauses = next_toggle_++ % 2 == 1;
    set_paused(pauses);
    if (pauses && next_toggle_ == toggles.size() && !control_)
      limit_ = "the last range of -D ended";
  }
  if (options_->duration && recorded_time() >= *options_->duration) limit_ = "--duration was over";
}

void Steering::obey(const ControlCommand& command, Batch& batch) {
  using enum ControlCommand::Kind;
  std::uint64_t stretches_needed = 0;
  if (command.kind == kEnable || command.kind == kDisable) {
    set_paused(command.kind == kDisable);
  } else if (command.kind == kStop) {
    limit_ = "--control said stop";
    stretches_needed = UINT64_MAX;
  } else if (command.kind == kSnapshot && options_->has_stretches()) {
    cut(true, batch);
    stretches_needed = cuts_;
  } else if (command.kind == kSnapshot) {
    listener_->notice({WarningCode::kControlIgnored,
                       "--control ignores snapshot without --switch-output or --overwrite"});
  } else if (command.kind == kUnknown) {
    listener_->notice({WarningCode::kControlIgnored,
                       fmt::format("--control ignores '{}'; it takes enable, disable, snapshot, "
                                   "stop and ping",
                                   command.text)});
  }
  unanswered_.push_back(stretches_needed);
}

void Steering::take_commands(const RecordProgress& progress, Batch& batch) {
  while (limit_.empty() && unanswered_.size() < kMostUnanswered) {
    const std::optional<ControlCommand> command = control_->take();
    if (!command) break;
    obey(*command, batch);
  }
  for (; !unanswered_.empty() && unanswered_.front() <= progress.stretches.complete;
       unanswered_.pop_front()) {
    control_->acknowledge();
  }
  target_->also_wake_for(unanswered_.size() < kMostUnanswered ? &*control_ : nullptr);
}

void Steering::cut(bool ends_file, Batch& batch) {
  settle_times();
  ++cuts_;
  last_cut_ = recorded_.elapsed;
  Cut& added = batch.cuts.emplace_back(Cut{kernel_->now(), capture_->totals_so_far(), ends_file});
  complete(added.totals);
}

void Steering::cut_if_due(const StretchProgress& stretches, Batch& batch) {
  const Nanos now = recorded_time();
  // Until the sink has had every cut, its size is that of a stretch that is already over.
  const std::uint64_t bytes = stretches.cuts == cuts_ && batch.cuts.empty() ? stretches.bytes : 0;
  const bool time_is_up = options_->switch_time && now >= next_switch_;
  if (time_is_up) next_switch_ = ((now / *options_->switch_time) + 1) * *options_->switch_time;
  if (target_->take_file_request() || time_is_up ||
      bytes >= options_->switch_bytes.value_or(UINT64_MAX)) {
    cut(true, batch);
  } else if (options_->overwrites && (bytes > options_->flight_bytes() / kFlightParts ||
                                      now >= last_cut_ + kLongestFlightStretch)) {
    cut(false, batch);
  }
}

void Steering::steer(const RecordProgress& progress, Batch& batch) {
  if (!target_->running()) return;
  follow_schedule();
  if (control_) take_commands(progress, batch);
  if (!options_->overwrites && progress.bytes >= options_->max_bytes.value_or(UINT64_MAX))
    limit_ = "--max-size was reached";
  if (options_->has_stretches() && limit_.empty()) cut_if_due(progress.stretches, batch);
}

void Steering::stop() {
  if (has_acted()) settle_times();
  is_recording_ = false;
}

void Steering::complete(RecordingTotals& totals) const {
  if (!has_acted()) return;
  totals.elapsed = recorded_.elapsed;
  totals.kernel_time =
      target_->knows_kernel_time() ? std::optional(recorded_.in_kernel) : std::nullopt;
  const std::vector<std::string>& command = target_->options().command.words;
  if (recorded_.elapsed == 0 && has_paused_) {
    warn(totals.warnings, WarningCode::kEndedInDelay,
         "the recording was never enabled, so it has no samples; shorten -D, or send enable");
  } else if (target_->kind() == Target::Kind::kCommand) {
    warn(totals.warnings, WarningCode::kCommandCutOff,
         "the recording holds only part of the run of {}", command.front());
  } else if (!command.empty() && !limit_.empty()) {
    warn(totals.warnings, WarningCode::kCommandCutOff, "{} was ended when {}", command.front(),
         limit_);
  }
}

}  // namespace pmuprof
