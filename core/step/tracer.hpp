#pragma once

#include <csignal>
#include <map>

#include "core/base/non_movable.hpp"
#include "core/step/stepped_thread.hpp"

namespace pmuprof {

/// Attends to every thread of a command and of its descendants. For use on one thread.
class Tracer : NonMovable {
 public:
  /// Attaches to `command`, which has yet to exec.
  Tracer(StepContext& context, Pid command);
  /// Lets go of any thread that is left.
  ~Tracer();

  /// Handles what has happened; if nothing has, it waits a moment for something to.
  void serve();
  [[nodiscard]] bool has_execed() const { return has_execed_; }
  /// Whether the command has exited, or there is nobody left to trace.
  [[nodiscard]] bool is_done() const { return command_exited_ || threads_.empty(); }

  /// Ends the trace, and lets every thread run on as if it had never been traced.
  void release();

 private:
  static void await_event();
  void follow_exec(Tid tid);
  void handle_held(Tid tid);
  void handle_death(Tid tid);
  void handle_stop(SteppedThread& thread, const TraceeEvent& event);
  static void handle_signal(SteppedThread& thread, const CpuState& cpu, int signal);
  void spread_watches(const SteppedThread& finder);

  /// Takes on a thread that is met only while detaching, so that it is let go too.
  void adopt(Tid tid);
  void detach_all(bool logging);
  void detach_at(const TraceeEvent& event, bool logging);

  StepContext* context_;
  Pid command_;
  sigset_t mask_before_{};
  std::map<Tid, SteppedThread> threads_;
  /// Stops that are taken and not yet handled, as of a child whose parent has yet to report it.
  std::map<Tid, TraceeEvent> held_;
  bool has_execed_ = false;
  bool command_exited_ = false;
};

}  // namespace pmuprof
