#include "core/step/tracee.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "core/base/error.hpp"

namespace pmuprof {
namespace {

constexpr long kFirstOptions = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
constexpr std::uint64_t kTrapBit = std::uint64_t{1} << (SIGTRAP - 1);
constexpr int kAnyTracee = __WALL | __WNOTHREAD | WNOHANG;

/// Nothing if there is no event; an event of no thread if there is nobody to wait for.
std::optional<TraceeEvent> take_event(idtype_t kind, Tid tid, Pid command) {
  siginfo_t info{};
  if (waitid(kind, static_cast<id_t>(raw(tid)), &info, WEXITED | WNOWAIT | kAnyTracee) != 0) {
    return TraceeEvent{.is_death = true};
  }
  if (info.si_pid == 0) return std::nullopt;
  const Tid found{info.si_pid};
  if (info.si_code != CLD_TRAPPED) {
    if (found != main_thread(command)) waitpid(raw(found), nullptr, kAnyTracee);
    return TraceeEvent{.tid = found, .is_death = true};
  }
  info = {};
  waitid(P_PID, static_cast<id_t>(raw(found)), &info, WSTOPPED | kAnyTracee);
  if (info.si_pid == 0) return std::nullopt;  // Killed in between.
  return TraceeEvent{
      .tid = found, .signal = info.si_status & 0xff, .ptrace_event = info.si_status >> 8};
}

}  // namespace

void Tracee::seize() const {
  if (ptrace(PTRACE_SEIZE, raw(tid_), 0L, kFirstOptions) == 0) return;
  throw_errno("cannot step the command with ptrace",
              "It needs kernel.yama.ptrace_scope of 0 or 1, no other tracer or debugger, and in a "
              "container a seccomp profile that allows ptrace.");
}

void Tracee::follow_descendants() const {
  ptrace(PTRACE_SETOPTIONS, raw(tid_), 0L,
         kFirstOptions | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
             PTRACE_O_TRACEEXIT);
}

bool Tracee::is_our_trap(int code) const {
  return code == TRAP_HWBKPT || (code == TRAP_TRACE && pace_ == Pace::kOneInstruction);
}

Tracee::Trap Tracee::trap() const {
  siginfo_t info{};
  ptrace(PTRACE_GETSIGINFO, raw(tid_), 0L, &info);
  if (info.si_code == SIGTRAP && pace_ == Pace::kOneInstruction) return Trap::kHandlerEntry;
  return is_our_trap(info.si_code) ? Trap::kOurs : Trap::kProgramsOwn;
}

Tid Tracee::event_thread() const {
  unsigned long message = 0;
  if (ptrace(PTRACE_GETEVENTMSG, raw(tid_), 0L, &message) != 0) return kNoTid;
  return Tid{static_cast<std::int32_t>(message)};
}

Address Tracee::rseq_area() const {
  constexpr auto kGetRseqConfiguration = static_cast<__ptrace_request>(0x420f);
  std::uint64_t area = 0;  // The first field of the answer.
  ptrace(kGetRseqConfiguration, raw(tid_), sizeof area, &area);
  return Address{area};
}

bool Tracee::has_trap_pending() const {
  siginfo_t info{};
  for (__ptrace_peeksiginfo_args place{.nr = 1};
       ptrace(PTRACE_PEEKSIGINFO, raw(tid_), &place, &info) == 1; ++place.off) {
    if (info.si_signo == SIGTRAP && is_our_trap(info.si_code)) return true;
  }
  return false;
}

void Tracee::unblock_traps() {
  std::uint64_t mask = 0;
  if (ptrace(PTRACE_GETSIGMASK, raw(tid_), sizeof mask, &mask) != 0 || (mask & kTrapBit) == 0)
    return;
  true_mask_ = mask;
  mask &= ~kTrapBit;
  ptrace(PTRACE_SETSIGMASK, raw(tid_), sizeof mask, &mask);
}

void Tracee::restore_signal_mask() {
  if (true_mask_) ptrace(PTRACE_SETSIGMASK, raw(tid_), sizeof *true_mask_, &*true_mask_);
  true_mask_.reset();
}

void Tracee::resume(Pace pace, int signal) {
  constexpr std::array kRequests{PTRACE_SINGLESTEP, PTRACE_SYSCALL, PTRACE_CONT};
  pace_ = pace;
  ptrace(kRequests[raw(pace)], raw(tid_), 0L, long{signal});
}

void Tracee::listen() const { ptrace(PTRACE_LISTEN, raw(tid_), 0L, 0L); }

bool Tracee::interrupt() { return ptrace(PTRACE_INTERRUPT, raw(tid_), 0L, 0L) == 0; }

bool Tracee::detach(int signal) {
  set_breakpoints({});
  restore_signal_mask();
  return ptrace(PTRACE_DETACH, raw(tid_), 0L, long{signal}) == 0;
}

std::optional<TraceeEvent> poll_tracees(Pid command) {
  const std::optional<TraceeEvent> event = take_event(P_ALL, Tid{0}, command);
  return event && event->tid != kNoTid ? event : std::nullopt;
}

std::optional<TraceeEvent> poll_tracee(Tid tid, Pid command) {
  std::optional<TraceeEvent> event = take_event(P_PID, tid, command);
  if (event) event->tid = tid;
  return event;
}

}  // namespace pmuprof
