#include "report/branches/call_tracker.hpp"

#include "arch/base/instruction.hpp"

namespace pmuprof {
namespace {

/// Only calls that never return go this deep; the shadow stack then starts afresh.
constexpr std::size_t kDeepestShadowStack = 1'000'000;

bool returns_behind(const CodeSite* call, const CodeSite& to) {
  if (call == nullptr) return false;
  const std::uint64_t distance = to.address - call->address;
  return call->length != 0 ? distance == call->length
                           : distance != 0 && distance <= kLongestInstruction;
}

}  // namespace

void CallTracker::branch(const NamedBranch& branch) {
  Thread& thread = thread_of(branch.pid, branch.tid);
  const CodeSite& from = *branch.from;
  const CodeSite& to = *branch.to;
  const bool leaves_kernel = from.in_kernel() && !to.in_kernel();
  if (!leaves_kernel) catch_up(thread, from);
  ++thread.progress.branches;
  thread.landed_in = to.routine;

  if (leaves_kernel) {
    while (!thread.stack.empty() && thread.stack.back().site->in_kernel()) {
      pop_to(thread, thread.stack.size() - 1, Departure::kReturn);
    }
    thread.landed_in = nullptr;  // It may have gone to a signal handler.
  } else if (to.in_kernel() && !from.in_kernel()) {
    push(thread, {.site = &to, .arrival = Arrival::kKernel});
  } else if (is_call(branch.type)) {
    push(thread, {.site = &to}, &from);
  } else if (branch.type == BranchType::kReturn) {
    follow_return(thread, to);
  } else if (to.routine != from.routine) {
    follow_jump(thread, branch);
  }
}

void CallTracker::mark(const TraceMark& mark, const CodeSite* to) {
  Thread& thread = thread_of(mark.pid, mark.tid);
  if (mark.type == MarkType::kStart || mark.type == MarkType::kEnd) {
    pop_to(thread, 0, Departure::kCut);
  }
  if (to == nullptr || mark.type == MarkType::kEnd) return;
  thread.landed_in = to->routine;
  if (mark.type == MarkType::kStart) {
    push(thread, {.site = to, .arrival = to->is_entry() ? Arrival::kStart : Arrival::kUnderWay});
  } else if (mark.type == MarkType::kSignal) {
    push(thread, {.site = to, .arrival = Arrival::kSignal, .signal = mark.signal});
  }
}

void CallTracker::gap(const TraceGap& gap) {
  if (gap.tid != kNoTid || threads_.empty()) thread_of(gap.pid, gap.tid);
  for (auto& [tid, thread] : threads_) {
    if (gap.tid != kNoTid && gap.tid != tid) continue;
    pop_to(thread, 0, Departure::kCut);
    listener_->gap(thread.progress, gap.cause);
  }
}

void CallTracker::path_ended(Tid tid) {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return;
  pop_to(found->second, 0, Departure::kCut);
  listener_->thread_ended(found->second.progress);
  threads_.erase(found);
}

void CallTracker::finish() {
  while (!threads_.empty()) path_ended(threads_.begin()->first);
}

CallTracker::Thread& CallTracker::thread_of(Pid pid, Tid tid) {
  const auto [entry, is_new] = threads_.try_emplace(tid);
  if (is_new) entry->second.progress = {.pid = pid, .tid = tid};
  return entry->second;
}

/// Accounts for a thread that is found at `from` with no branch that led there.
void CallTracker::catch_up(Thread& thread, const CodeSite& from) {
  if (thread.stack.empty()) {
    push(thread, {.site = &from, .arrival = Arrival::kUnderWay});
    return;
  }
  if (from.routine == thread.landed_in || from.routine->is_cold_part ||
      from.routine == thread.stack.back().site->routine) {
    return;
  }
  if (signals_are_marked_) {
    replace_top(thread, from);  // It ran off the end of one function into the next.
  } else {
    push(thread, {.site = &from, .arrival = Arrival::kUnseen});
  }
}

void CallTracker::follow_return(Thread& thread, const CodeSite& to) {
  for (std::size_t depth = thread.stack.size(); depth-- > 0;) {
    if (!returns_behind(thread.stack[depth].call, to)) continue;
    const bool fell_through = depth + 2 == thread.stack.size() && thread.stack.back().is_handler;
    pop_to(thread, depth + 1, fell_through ? Departure::kReturn : Departure::kUnwound);
    pop_to(thread, depth, Departure::kReturn);
    return;
  }
  // A handler returns to the C library, which has the kernel resume what was interrupted.
  if (thread.stack.back().is_handler || thread.stack.size() == 1) {
    pop_to(thread, thread.stack.size() - 1, Departure::kReturn);
  } else if (to.is_entry()) {
    replace_top(thread, to);  // A return that stands in for an indirect jump, as in a retpoline.
  } else if (!unwind_to(thread, to)) {
    pop_to(thread, 0, Departure::kUnwound);
  }
}

void CallTracker::follow_jump(Thread& thread, const NamedBranch& branch) {
  const CodeSite& to = *branch.to;
  if (to.routine == thread.stack.back().site->routine || to.routine->is_cold_part) return;
  // A stub that is not yet bound goes on to the nameless head of its table.
  if (branch.from->routine->is_stub && branch.type == BranchType::kJump) return;
  const bool may_unwind =
      !to.is_entry() && branch.type != BranchType::kJump && branch.type != BranchType::kConditional;
  if (!may_unwind || !unwind_to(thread, to)) replace_top(thread, to);
}

/// Leaves every function inside the innermost activation of the one that holds `site`, if any.
bool CallTracker::unwind_to(Thread& thread, const CodeSite& site) {
  if (!site.routine->is_function) return false;
  for (std::size_t depth = thread.stack.size() - 1; depth > 0; --depth) {
    if (thread.stack[depth - 1].site->routine != site.routine) continue;
    pop_to(thread, depth, Departure::kUnwound);
    return true;
  }
  return false;
}

void CallTracker::push(Thread& thread, const CallEntry& entry, const CodeSite* call) {
  if (thread.stack.size() >= kDeepestShadowStack) pop_to(thread, 0, Departure::kCut);
  const bool is_handler = entry.arrival == Arrival::kSignal || entry.arrival == Arrival::kUnseen;
  thread.stack.push_back({.site = entry.site, .call = call, .is_handler = is_handler});
  listener_->enter(thread.progress, entry);
}

void CallTracker::replace_top(Thread& thread, const CodeSite& site) {
  listener_->leave(thread.progress, Departure::kTailCall);
  thread.stack.back().site = &site;
  listener_->enter(thread.progress, {.site = &site, .arrival = Arrival::kTailCall});
}

void CallTracker::pop_to(Thread& thread, std::size_t depth, Departure departure) {
  for (; thread.stack.size() > depth; thread.stack.pop_back()) {
    listener_->leave(thread.progress, departure);
  }
}

}  // namespace pmuprof
