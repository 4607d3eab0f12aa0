#pragma once

#include <memory>
#include <optional>

#include "core/step/frame.hpp"
#include "core/step/run_plan.hpp"
#include "core/step/step_context.hpp"
#include "core/step/tracee.hpp"

namespace pmuprof {

/// Takes one thread from stop to stop. Each `on_` call logs the path since the last stop, and
/// resumes the thread.
class SteppedThread {
 public:
  /// The command, which has yet to exec.
  SteppedThread(StepContext& context, ThreadIds ids)
      : context_(&context), ids_(ids), tracee_(ids.tid) {}

  [[nodiscard]] ThreadIds ids() const { return ids_; }
  [[nodiscard]] Tracee& tracee() { return tracee_; }
  [[nodiscard]] SteppedSpace* space() const { return space_.get(); }
  [[nodiscard]] bool runs_free() const { return phase_ == Phase::kFree; }
  /// Whether there is no more to trace in it, and it has been left stopped to be detached.
  [[nodiscard]] bool is_finished() const { return phase_ == Phase::kFinished; }

  void on_trap(const CpuState& cpu);
  void on_system_call(const CpuState& cpu);
  void on_signal(const CpuState& cpu, int signal);
  void on_handler_entry(const CpuState& cpu);
  /// Its first stop, an interrupt, or the end of a job-control stop.
  void on_pause(const CpuState& cpu);
  void on_exec(const CpuState& cpu);
  void on_exit(const CpuState& cpu);
  /// Returns the child, which waits for its first on_pause.
  SteppedThread on_clone(const CpuState& cpu, Tid child_tid);

  /// Logs the path up to `cpu` and ends the trace of this thread, which stays stopped.
  void close(const std::optional<CpuState>& cpu);

 private:
  enum class Phase : std::uint8_t {
    kCreated,
    kFree,       ///< It runs until it reaches a watched place.
    kOnPlan,     ///< It follows `plan_`.
    kInKernel,   ///< Its next stop ends a system call.
    kSignalled,  ///< A signal has cut a system call short: a handler runs, or the call restarts.
    kLost,       ///< Its path is lost until its next system call.
    kFinished,
  };
  /// Why it is stepped.
  enum class Purpose : std::uint8_t { kNone, kRecording, kResolving };

  [[nodiscard]] bool is_recording() const { return purpose_ == Purpose::kRecording; }
  [[nodiscard]] bool is_stepped() const { return phase_ != Phase::kFree; }

  // What has happened: stepped_thread_past.cpp.
  void catch_up(const CpuState& cpu);
  void catch_up_with_system_call(const CpuState& cpu);
  void log_path(std::size_t passed, Address reached);
  void log_step(const Waypoint& waypoint, Address reached);
  void lose_path();
  void check_frame(const CpuState& cpu, const Waypoint& last);
  void end_recording(Address at);
  void ensure_mapped(Address address);

  // What comes next.
  void proceed(const CpuState& cpu);
  void visit_watched_place(const CpuState& cpu);
  void begin_recording(const CpuState& cpu);
  bool try_running_free(const CpuState& cpu);
  void start_plan(const CpuState& cpu);
  void end_system_call(const CpuState& cpu);
  [[nodiscard]] bool has_handler(int signal) const;

  StepContext* context_;
  ThreadIds ids_;
  Tracee tracee_;
  std::shared_ptr<SteppedSpace> space_;
  std::size_t breakpoints_ = 0;  ///< How many it can have.
  Address rseq_area_{};
  bool is_named_ = false;  ///< A name that it took while it ran free has been logged.

  Phase phase_ = Phase::kFree;
  Purpose purpose_ = Purpose::kNone;
  std::optional<CallFrame> frame_;  ///< The call that `purpose_` lasts for.
  RunPlan plan_;
  unsigned failed_exclusives_ = 0;

  CpuState call_;          ///< At the start of the latest system call.
  int signal_ = 0;         ///< On its way to a handler...
  Address interrupted_{};  ///< ...from here.
};

}  // namespace pmuprof
