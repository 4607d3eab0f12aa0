#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/step/cpu_state.hpp"

namespace pmuprof {

/// One thread under ptrace. It can be killed at any moment, so a request that fails is no error:
/// the thread's death is then the next thing heard of it.
class Tracee {
 public:
  /// How far it goes before it stops, if no breakpoint or signal comes first.
  enum class Pace : std::uint8_t { kOneInstruction, kToSystemCall, kFree };
  /// Why it has stopped with SIGTRAP.
  enum class Trap : std::uint8_t { kOurs, kHandlerEntry, kProgramsOwn };

  explicit Tracee(Tid tid) : tid_(tid) {}

  /// Attaches without stopping it. Throws Error if that is not allowed.
  void seize() const;
  /// From now on it and its descendants report their forks and exits, and die if pmuprof does.
  void follow_descendants() const;

  [[nodiscard]] Tid tid() const { return tid_; }
  [[nodiscard]] Pace pace() const { return pace_; }
  [[nodiscard]] Trap trap() const;
  /// The new child at a fork, and the thread's former id at an exec.
  [[nodiscard]] Tid event_thread() const;
  /// Where the kernel keeps its CPU number up to date; 0 if nowhere, or before Linux 5.13.
  [[nodiscard]] Address rseq_area() const;
  /// Whether it has hit a breakpoint or finished a step, and has yet to report that.
  [[nodiscard]] bool has_trap_pending() const;

  bool set_breakpoints(std::span<const Address> wanted) { return breakpoints_.set(tid_, wanted); }

  /// A trap while SIGTRAP is blocked makes the kernel unblock it and drop its handler. So it is
  /// unblocked while user code is stepped, and blocked again before anything can look.
  void unblock_traps();
  void restore_signal_mask();

  void resume(Pace pace, int signal = 0);
  /// Leaves it stopped by job control, until a SIGCONT.
  void listen() const;
  /// False if it is no tracee.
  bool interrupt();
  /// Takes back all that was done to it, and lets it go. False if it has been killed.
  bool detach(int signal);

 private:
  [[nodiscard]] bool is_our_trap(int code) const;

  Tid tid_;
  Pace pace_ = Pace::kFree;
  Breakpoints breakpoints_;
  std::optional<std::uint64_t> true_mask_;
};

/// What waiting for a tracee has told.
struct TraceeEvent {
  Tid tid = kNoTid;
  bool is_death = false;
  int signal = 0;
  int ptrace_event = 0;  ///< PTRACE_EVENT_*, or 0.
};

/// The next event of any tracee; never blocks. The death of `command` is reported at every call,
/// as its status is left for its ChildProcess to collect.
std::optional<TraceeEvent> poll_tracees(Pid command);
/// The same for one thread. One that is no tracee any more counts as dead.
std::optional<TraceeEvent> poll_tracee(Tid tid, Pid command);

}  // namespace pmuprof
