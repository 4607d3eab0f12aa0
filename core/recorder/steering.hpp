#pragma once

#include <deque>
#include <optional>
#include <string>

#include "core/capture/capture.hpp"
#include "core/plan/session_options.hpp"
#include "core/stream/progress.hpp"

namespace pmuprof {

/// Pauses, cuts and ends a capture, by the clock, the size, SIGUSR2 and --control.
/// All arguments must outlive it.
class Steering : NonMovable {
 public:
  /// Throws Error if the plan cannot do what the options ask.
  Steering(const Kernel& kernel, Target& target, const SessionOptions& options,
           const RecordPlan& plan, const RecordListener& listener);
  /// Answers `stop`, and whatever else waited for the last file.
  ~Steering();

  /// The target has started.
  void start(Capture& capture);
  /// How long it may be until steer() is called.
  [[nodiscard]] Nanos time_to_next() const;
  /// Does what is due. Cuts are added to `batch`, which has just been drained.
  void steer(const RecordProgress& progress, Batch& batch);
  /// Why the recording is to end, whatever the target does; empty if it is not.
  [[nodiscard]] const std::string& limit() const { return limit_; }
  /// The capture is about to close.
  void stop();
  /// Makes the times those of what was recorded, and warns if that was not all.
  void complete(RecordingTotals& totals) const;
  /// Whether it has left out or cut anything.
  [[nodiscard]] bool has_acted() const { return has_paused_ || cuts_ > 0 || !limit_.empty(); }

 private:
  struct Times {
    Nanos elapsed = 0;
    Nanos in_kernel = 0;
  };

  [[nodiscard]] Nanos since_start() const { return kernel_->now() - target_->started_at(); }
  [[nodiscard]] Nanos recorded_time() const;
  void settle_times();
  void set_paused(bool paused);
  void follow_schedule();
  void obey(const ControlCommand& command, Batch& batch);
  void take_commands(const RecordProgress& progress, Batch& batch);
  void cut_if_due(const StretchProgress& stretches, Batch& batch);
  void cut(bool ends_file, Batch& batch);

  const Kernel* kernel_;
  Target* target_;
  const SessionOptions* options_;
  const RecordListener* listener_;
  Capture* capture_ = nullptr;
  std::optional<ControlChannel> control_;
  /// For each command that is still to be answered, how many stretches must be complete by then.
  std::deque<std::uint64_t> unanswered_;

  bool is_recording_ = false;
  bool has_paused_ = false;
  std::size_t next_toggle_ = 0;
  Times recorded_;    ///< Up to the last settling.
  Times settled_at_;  ///< The target's own at that moment.
  std::uint64_t cuts_ = 0;
  Nanos last_cut_ = 0;  ///< These two are in recorded time.
  Nanos next_switch_ = 0;
  std::string limit_;
};

}  // namespace pmuprof
