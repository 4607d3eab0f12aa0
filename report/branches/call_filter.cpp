#include "report/branches/call_filter.hpp"

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"

namespace pmuprof {

void CallFilter::follow_start_up(Thread& thread, const CallEntry& entry) const {
  const Routine& routine = *entry.site->routine;
  if (thread.phase == Phase::kNew) {
    const bool is_exec = routine.is_in_loader() || routine.symbol == "_start";
    const bool hides = is_exec && !filter_.shows_start_up && !filter_.begins_anywhere;
    thread.phase = hides ? Phase::kBeforeMain : Phase::kShown;
  }
  if (thread.phase == Phase::kShown) return;
  const bool in_library = routine.dso.starts_with("libc.") || routine.dso.starts_with("libc-");
  // glibc calls _setjmp just before main, which shows where that is in a program without symbols.
  if (routine.symbol == "main" ||
      (thread.phase == Phase::kAboutToCallMain && !in_library && !routine.is_in_loader() &&
       !routine.is_stub && !entry.site->in_kernel())) {
    thread.phase = Phase::kShown;
  } else if (in_library && routine.symbol == "_setjmp" && !thread.stack.empty() &&
             thread.stack.back().routine->dso == routine.dso) {
    thread.phase = Phase::kAboutToCallMain;
  }
}

bool CallFilter::shows(const Thread& thread, const Routine& routine) const {
  if (thread.phase != Phase::kShown) return false;
  if (!filter_.dsos.empty() && !contains(filter_.dsos, routine.dso)) return false;
  return filter_.shows_start_up || !routine.is_in_loader() || thread.stack.empty() ||
         !thread.stack.back().routine->is_in_loader();
}

bool CallFilter::binds_lazily(const Thread& thread, const Routine& routine) const {
  if (!thread.stack.empty() && thread.stack.back().binds_lazily) return true;
  return !filter_.shows_start_up && thread.replaced && thread.replaced->routine->is_stub &&
         routine.is_in_loader() &&
         (routine.symbol.empty() || routine.symbol.starts_with("_dl_runtime"));
}

void CallFilter::enter(const ThreadProgress& progress, const CallEntry& entry) {
  Thread& thread = threads_[progress.tid];
  if (thread.phase != Phase::kShown) follow_start_up(thread, entry);
  const bool takes_a_place = thread.replaced && thread.replaced->is_open;
  const bool binds = binds_lazily(thread, *entry.site->routine);
  const bool is_shown = !binds && shows(thread, *entry.site->routine) &&
                        (takes_a_place || thread.open < filter_.depth.value_or(UINT64_MAX));
  thread.replaced.reset();
  thread.stack.push_back({entry.site->routine, is_shown || takes_a_place, binds});
  if (!is_shown) return;
  CallEntry shown = entry;
  if (takes_a_place) {
    listener_->leave(progress, Departure::kTailCall);
  } else {
    ++thread.open;
    if (shown.arrival == Arrival::kTailCall) shown.arrival = Arrival::kCall;
  }
  listener_->enter(progress, shown);
}

void CallFilter::leave(const ThreadProgress& progress, Departure departure) {
  Thread& thread = threads_[progress.tid];
  const Call call = thread.stack.back();
  thread.stack.pop_back();
  if (departure == Departure::kTailCall) {
    thread.replaced = call;
  } else if (call.is_open) {
    --thread.open;
    listener_->leave(progress, departure);
  }
}

void CallFilter::gap(const ThreadProgress& progress, GapCause cause) {
  threads_[progress.tid].phase = Phase::kShown;  // It may have held the call of main.
  listener_->gap(progress, cause);
}

void CallFilter::thread_ended(const ThreadProgress& progress) {
  const Phase phase = threads_[progress.tid].phase;
  if (phase == Phase::kBeforeMain || phase == Phase::kAboutToCallMain) ++without_main_;
  threads_.erase(progress.tid);
  listener_->thread_ended(progress);
}

Warnings CallFilter::warnings() const {
  if (without_main_ == 0) return {};
  return {{WarningCode::kMainNotReached, "no call of main was seen in " +
                                             count_of(without_main_, "program") +
                                             "; --all shows what ran before it"}};
}

}  // namespace pmuprof
