#include "core/step/stepped_thread.hpp"

#include <sched.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/procfs/procfs.hpp"

namespace pmuprof {
namespace {

using Pace = Tracee::Pace;

bool changes_maps(std::int64_t call) {
  constexpr std::array kCalls{SYS_mmap, SYS_munmap, SYS_mprotect, SYS_pkey_mprotect,   SYS_mremap,
                              SYS_brk,  SYS_shmat,  SYS_shmdt,    SYS_remap_file_pages};
  return std::ranges::count(kCalls, call) != 0;
}

/// The kernel's own codes from ERESTARTSYS to ERESTART_RESTARTBLOCK, which only a tracer sees.
bool will_restart(std::int64_t result) { return result >= -516 && result <= -512; }

/// The flags of the system call that is making a child.
std::uint64_t clone_flags(const CpuState& cpu, const ProcessImage& image) {
  if (cpu.call_number == SYS_clone) return cpu.call_argument;
#ifdef SYS_vfork
  if (cpu.call_number == SYS_vfork) return CLONE_VM;
#endif
  std::array<std::byte, sizeof(std::uint64_t)> flags{};
  if (cpu.call_number != SYS_clone3 || image.read(Address{cpu.call_argument}, flags).empty())
    return 0;
  return load<std::uint64_t>(flags.data());
}

}  // namespace

void SteppedThread::on_trap(const CpuState& cpu) {
  if (phase_ == Phase::kOnPlan && plan_.kind == RunPlan::Kind::kOneStep) {
    log_step(plan_.waypoints.front(), cpu.pc);
    check_frame(cpu, plan_.waypoints.front());
  }
  catch_up(cpu);
  proceed(cpu);
}

void SteppedThread::on_system_call(const CpuState& cpu) {
  if (phase_ == Phase::kInKernel) {
    end_system_call(cpu);
    return;
  }
  catch_up_with_system_call(cpu);
  tracee_.restore_signal_mask();
  call_ = cpu;
  phase_ = Phase::kInKernel;
  failed_exclusives_ = 0;
  tracee_.resume(Pace::kToSystemCall);
}

void SteppedThread::end_system_call(const CpuState& cpu) {
  if (space_->is_loading()) ++space_->calls_while_loading;
  if (changes_maps(call_.call_number)) space_->refresh(ids_, *context_);
  if (call_.call_number == SYS_prctl) context_->log->name(ids_, false);
  if (call_.call_number == SYS_rseq && cpu.result == 0) rseq_area_ = Address{call_.call_argument};
  if (call_.call_number == SYS_rt_sigreturn) {
    const unsigned length = stepped_architecture() == Architecture::kX86 ? 2 : 4;
    if (is_recording())
      context_->log->mark(ids_, MarkType::kSignalReturn, call_.pc - length, cpu.pc);
  } else if (will_restart(cpu.result)) {
    phase_ = Phase::kSignalled;
    tracee_.set_breakpoints({});
    tracee_.resume(Pace::kToSystemCall);
    return;
  } else if (cpu.result == -EINTR) {
    // A call such as epoll_pwait has a mask of its own in force, which a change would end early.
    phase_ = Phase::kOnPlan;
  }
  proceed(cpu);
}

bool SteppedThread::has_handler(int signal) const {
  const std::string caught = status_field(*context_->kernel, ids_.tid, "SigCgt");
  return (parse_unsigned(caught, 16).value_or(0) >> (signal - 1) & 1) != 0;
}

void SteppedThread::on_signal(const CpuState& cpu, int signal) {
  // Without a handler the thread dies, or goes on from just where it is.
  if (!is_stepped() || !has_handler(signal)) {
    tracee_.resume(tracee_.pace(), signal);
    return;
  }
  catch_up(cpu);
  signal_ = signal;
  interrupted_ = cpu.pc;
  phase_ = Phase::kSignalled;
  tracee_.restore_signal_mask();
  tracee_.set_breakpoints({});
  tracee_.resume(Pace::kOneInstruction, signal);
}

void SteppedThread::on_handler_entry(const CpuState& cpu) {
  if (is_recording()) context_->log->mark(ids_, MarkType::kSignal, interrupted_, cpu.pc, signal_);
  if (frame_) frame_->note_signal_stack(cpu, space_->image);
  proceed(cpu);
}

void SteppedThread::on_pause(const CpuState& cpu) {
  if (phase_ == Phase::kCreated) {
    // A child on a stack of its own is not in its parent's call.
    if (frame_ && cpu.stack != call_.stack) {
      purpose_ = Purpose::kNone;
      frame_.reset();
    }
    if (is_recording()) context_->log->mark(ids_, MarkType::kStart, {}, cpu.pc);
    proceed(cpu);
  } else if (phase_ == Phase::kFree && space_) {
    // It may be inside a system call, so its registers do not tell where it will go on.
    if (!tracee_.set_breakpoints(space_->watched.all())) {
      context_->log->gap(ids_);
      phase_ = Phase::kLost;
    }
    tracee_.resume(phase_ == Phase::kLost ? Pace::kToSystemCall : tracee_.pace());
  } else {
    tracee_.resume(tracee_.pace());
  }
}

void SteppedThread::on_exec(const CpuState& cpu) {
  end_recording(call_.pc);
  tracee_ = Tracee(ids_.tid);
  tracee_.follow_descendants();
  context_->log->name(ids_, true);
  space_ = std::make_shared<SteppedSpace>(SteppedSpace{.image = {*context_->kernel, ids_.tid}});
  if (std::array<std::byte, 1> code{}; cpu.is_32_bit || space_->image.read(cpu.pc, code).empty()) {
    context_->log->gap(ids_);
    context_->notice_once({WarningCode::kProgramNotStepped,
                           "a program that is 32-bit or may not be read runs untraced"});
    phase_ = Phase::kFinished;
    return;
  }
  space_->refresh(ids_, *context_);
  rseq_area_ = {};
  const bool can_break = tracee_.set_breakpoints(std::array{cpu.pc}) && tracee_.set_breakpoints({});
  breakpoints_ = can_break ? Breakpoints::capacity(ids_.tid) : 0;
  if (!can_break) {
    context_->notice_once(
        {WarningCode::kNoBreakpoints,
         "there are no hardware breakpoints here, so every instruction is stepped"});
  }
  call_ = {.call_number = SYS_execve};
  phase_ = Phase::kInKernel;
  tracee_.resume(Pace::kToSystemCall);
}

void SteppedThread::on_exit(const CpuState& cpu) {
  close(cpu);
  if (ids_.tid != main_thread(ids_.pid)) {
    tracee_.resume(Pace::kFree);  // Until it is dead the kernel may write to memory for it.
    return;
  }
  // A traced main thread would keep its parent waiting until the tracer had seen it die.
  context_->log->exit(ids_);
  space_->main_thread_left = true;
  phase_ = Phase::kFinished;
}

SteppedThread SteppedThread::on_clone(const CpuState& cpu, Tid child_tid) {
  const std::uint64_t flags = clone_flags(cpu, space_->image);
  SteppedThread child(*context_,
                      {(flags & CLONE_THREAD) != 0 ? ids_.pid : Pid{raw(child_tid)}, child_tid});
  context_->log->fork(child.ids_, ids_);
  child.space_ = space_;
  if ((flags & CLONE_VM) == 0) {
    space_->refresh(ids_, *context_);
    child.space_ = std::make_shared<SteppedSpace>(
        SteppedSpace{.image = {*context_->kernel, child_tid}, .watched = space_->watched});
    child.space_->image.refresh(child_tid);  // Its FORK record stands for these maps.
    child.rseq_area_ = rseq_area_;
  }
  child.breakpoints_ = breakpoints_;
  child.phase_ = Phase::kCreated;
  child.purpose_ = purpose_;
  child.frame_ = frame_;
  child.call_ = cpu;
  tracee_.resume(tracee_.pace());
  return child;
}

void SteppedThread::proceed(const CpuState& cpu) {
  if (purpose_ == Purpose::kNone) visit_watched_place(cpu);
  if (purpose_ == Purpose::kNone && try_running_free(cpu)) return;
  if (phase_ != Phase::kOnPlan) tracee_.unblock_traps();
  start_plan(cpu);
}

void SteppedThread::visit_watched_place(const CpuState& cpu) {
  WatchList& watched = space_->watched;
  if (context_->function == nullptr) {
    begin_recording(cpu);
  } else if (std::ranges::count(watched.entries, cpu.pc) != 0) {
    // What was mapped or protected while it ran free decides which memory can be predicted.
    space_->refresh(ids_, *context_);
    frame_.emplace(cpu);
    begin_recording(cpu);
  } else if (std::erase(watched.resolvers, cpu.pc) != 0) {
    frame_.emplace(cpu);
    purpose_ = Purpose::kResolving;
  } else if (std::ranges::count(watched.loader, cpu.pc) != 0) {
    ++space_->loader_visits;
    space_->refresh(ids_, *context_);
  }
}

void SteppedThread::begin_recording(const CpuState& cpu) {
  purpose_ = Purpose::kRecording;
  context_->has_recorded = true;
  if (rseq_area_ == Address{}) rseq_area_ = tracee_.rseq_area();
  if (frame_ && !std::exchange(is_named_, true)) context_->log->name(ids_, false);
  context_->log->mark(ids_, MarkType::kStart, {}, cpu.pc);
}

bool SteppedThread::try_running_free(const CpuState& cpu) {
  const std::vector<Address> places = space_->watched.all();
  if (std::ranges::count(places, cpu.pc) != 0) return false;  // It has to get off this one first.
  if (places.size() > breakpoints_ || !tracee_.set_breakpoints(places)) {
    context_->notice_once(
        {WarningCode::kFunctionUnwatched,
         fmt::format("there are too few hardware breakpoints to wait for {}, so the rest of the "
                     "program is slow too; if it is overloaded, give its parameters",
                     context_->function->name())});
    return false;
  }
  tracee_.restore_signal_mask();
  phase_ = Phase::kFree;
  tracee_.resume(space_->is_loading() ? Pace::kToSystemCall : Pace::kFree);
  return true;
}

void SteppedThread::start_plan(const CpuState& cpu) {
  ensure_mapped(cpu.stack);
  std::vector<Address> watched;
  if (purpose_ == Purpose::kNone) watched = space_->watched.all();
  const bool only_leaving = std::ranges::count(watched, cpu.pc) != 0;
  PlanSetting setting{.alone = space_.use_count() == 1 && !space_->main_thread_left,
                      .rseq_area = rseq_area_,
                      .breakpoints = only_leaving ? 0 : breakpoints_,
                      .frame = frame_ ? std::optional(frame_->stack()) : std::nullopt,
                      .watched = watched};
  plan_ = plan_run(cpu, space_->image, setting);
  if (!tracee_.set_breakpoints(plan_.breakpoints)) {
    setting.breakpoints = 0;
    plan_ = plan_run(cpu, space_->image, setting);
  }
  phase_ = Phase::kOnPlan;

  constexpr unsigned kHopelessTries = 100;
  if (plan_.kind == RunPlan::Kind::kExclusive) failed_exclusives_ = 0;
  if (plan_.fails_exclusive_store && ++failed_exclusives_ > kHopelessTries) {
    lose_path();
    phase_ = Phase::kLost;
    tracee_.set_breakpoints({});
  }
  // A thread that strays from its plan is caught at its next system call.
  const bool steps = phase_ == Phase::kOnPlan && plan_.kind == RunPlan::Kind::kOneStep;
  tracee_.resume(steps ? Pace::kOneInstruction : Pace::kToSystemCall);
}

}  // namespace pmuprof
