#include "core/step/tracer.hpp"

#include <sys/ptrace.h>

#include <utility>

namespace pmuprof {
namespace {

constexpr int kSystemCallStop = SIGTRAP | 0x80;

sigset_t child_signal() {
  sigset_t set{};
  sigemptyset(&set);
  sigaddset(&set, SIGCHLD);
  return set;
}

bool makes_child(const TraceeEvent& event) {
  return event.ptrace_event == PTRACE_EVENT_FORK || event.ptrace_event == PTRACE_EVENT_VFORK ||
         event.ptrace_event == PTRACE_EVENT_CLONE;
}

}  // namespace

Tracer::Tracer(StepContext& context, Pid command) : context_(&context), command_(command) {
  const Tid tid = main_thread(command);
  threads_.try_emplace(tid, context, ThreadIds{command, tid}).first->second.tracee().seize();
  const sigset_t set = child_signal();
  pthread_sigmask(SIG_BLOCK, &set, &mask_before_);
}

Tracer::~Tracer() {
  detach_all(false);
  pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
}

void Tracer::await_event() {
  const sigset_t set = child_signal();
  const timespec moment{.tv_nsec = 20 * kMillisecond};
  sigtimedwait(&set, nullptr, &moment);
}

void Tracer::serve() {
  // Taking them all before resuming any keeps a busy thread from starving the others.
  std::vector<Tid> ready;
  while (const std::optional<TraceeEvent> event = poll_tracees(command_)) {
    if (event->is_death) {
      handle_death(event->tid);
      if (event->tid == main_thread(command_)) return;
    } else {
      held_[event->tid] = *event;
      ready.push_back(event->tid);
      if (threads_.size() == 1) break;
    }
  }
  for (const Tid tid : ready) {
    if (!context_->log->is_full()) handle_held(tid);
  }
  if (ready.empty() && !is_done()) await_event();
}

void Tracer::handle_death(Tid tid) {
  command_exited_ = command_exited_ || tid == main_thread(command_);
  held_.erase(tid);
  auto dead = threads_.extract(tid);
  if (!dead) return;
  dead.mapped().close(std::nullopt);
  context_->log->exit(dead.mapped().ids());
}

/// A thread that execs takes over the id of its main thread, which has exited.
void Tracer::follow_exec(Tid tid) {
  const Tid caller = Tracee(tid).event_thread();
  if (caller == tid || caller == kNoTid) return;
  handle_death(caller);
  threads_.try_emplace(tid, *context_, ThreadIds{Pid{raw(tid)}, tid});
}

void Tracer::handle_held(Tid tid) {
  if (!held_.contains(tid)) return;
  if (held_.at(tid).ptrace_event == PTRACE_EVENT_EXEC) follow_exec(tid);
  const auto thread = threads_.find(tid);
  if (thread == threads_.end()) return;
  // If logging throws, the stop stays held, and so the thread can still be let go.
  handle_stop(thread->second, held_.at(tid));
  held_.erase(tid);
  spread_watches(thread->second);
  if (thread->second.is_finished() && thread->second.tracee().detach(0)) threads_.erase(thread);
}

void Tracer::handle_stop(SteppedThread& thread, const TraceeEvent& event) {
  Tracee& tracee = thread.tracee();
  const std::optional<CpuState> cpu = read_cpu_state(event.tid, event.signal == kSystemCallStop);
  if (!cpu) return;
  if (makes_child(event)) {
    const Tid child = tracee.event_thread();
    if (child == kNoTid) return;
    threads_.emplace(child, thread.on_clone(*cpu, child));
    handle_held(child);
  } else if (event.ptrace_event == PTRACE_EVENT_EXEC) {
    has_execed_ = true;
    thread.on_exec(*cpu);
  } else if (event.ptrace_event == PTRACE_EVENT_EXIT) {
    thread.on_exit(*cpu);
  } else if (event.ptrace_event == PTRACE_EVENT_STOP) {
    event.signal == SIGTRAP ? thread.on_pause(*cpu) : tracee.listen();
  } else if (event.signal == kSystemCallStop) {
    thread.on_system_call(*cpu);
  } else {
    handle_signal(thread, *cpu, event.signal);
  }
}

void Tracer::handle_signal(SteppedThread& thread, const CpuState& cpu, int signal) {
  switch (signal == SIGTRAP ? thread.tracee().trap() : Tracee::Trap::kProgramsOwn) {
    case Tracee::Trap::kOurs:
      thread.on_trap(cpu);
      break;
    case Tracee::Trap::kHandlerEntry:
      thread.on_handler_entry(cpu);
      break;
    case Tracee::Trap::kProgramsOwn:
      thread.on_signal(cpu, signal);
      break;
  }
}

/// Breakpoints belong to a thread, so each of the others has to stop to get the new ones.
void Tracer::spread_watches(const SteppedThread& finder) {
  SteppedSpace* const space = finder.space();
  if (space == nullptr || !std::exchange(space->watches_changed, false)) return;
  for (auto& [tid, thread] : threads_) {
    if (&thread != &finder && thread.space() == space && thread.runs_free())
      thread.tracee().interrupt();
  }
}

void Tracer::release() { detach_all(true); }

void Tracer::adopt(Tid tid) { threads_.try_emplace(tid, *context_, ThreadIds{.tid = tid}); }

void Tracer::detach_all(bool logging) {
  for (const auto& [tid, event] : held_) adopt(tid);
  for (auto& [tid, thread] : threads_) {
    // One that is held has stopped already, unless logging failed after it was resumed.
    if (held_.contains(tid) && !read_cpu_state(tid, false)) held_.erase(tid);
    if (!held_.contains(tid)) thread.tracee().interrupt();
  }
  while (!threads_.empty()) {
    std::vector<TraceeEvent> events;
    for (const auto& [tid, thread] : threads_) {
      const auto held = held_.extract(tid);
      if (const auto event = held ? held.mapped() : poll_tracee(tid, command_))
        events.push_back(*event);
    }
    for (const TraceeEvent& event : events) detach_at(event, logging);
    if (events.empty()) await_event();
  }
}

void Tracer::detach_at(const TraceeEvent& event, bool logging) {
  SteppedThread& thread = threads_.at(event.tid);
  Tracee& tracee = thread.tracee();
  if (makes_child(event) && tracee.event_thread() != kNoTid) {
    adopt(tracee.event_thread());  // It stops by itself.
  }
  // A thread that seems to have died may have execed, and so taken the id of its main thread.
  if (const Tid main_tid = main_thread(thread.ids().pid);
      event.is_death && main_tid != event.tid && Tracee(main_tid).interrupt()) {
    adopt(main_tid);
  }
  if (event.ptrace_event == PTRACE_EVENT_STOP && tracee.has_trap_pending()) {
    tracee.resume(tracee.pace());  // Untraced, that trap would kill it.
    return;
  }
  const bool is_signal =
      !event.is_death && event.ptrace_event == 0 && event.signal != kSystemCallStop;
  const bool is_ours =
      is_signal && event.signal == SIGTRAP && tracee.trap() != Tracee::Trap::kProgramsOwn;
  const std::optional<CpuState> cpu = read_cpu_state(event.tid, event.signal == kSystemCallStop);
  // One that has been killed meanwhile stays ours until its death is collected.
  if (!event.is_death && !tracee.detach(is_signal && !is_ours ? event.signal : 0)) return;
  auto detached = threads_.extract(event.tid);
  if (logging) detached.mapped().close(cpu);
}

}  // namespace pmuprof
