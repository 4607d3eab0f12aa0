#include "report/branches/function_scope.hpp"

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "symbolize/function_finder.hpp"

namespace pmuprof {

bool FunctionScope::is_the_function(const CodeSite& site) {
  if (site.index >= verdicts_.size()) verdicts_.resize(site.index + 1);
  std::optional<bool>& verdict = verdicts_[site.index];
  if (!verdict) {
    const Routine& routine = *site.routine;
    verdict = site.function_label() == name_ || routine.signature == name_ ||
              (!routine.symbol.empty() && is_called(routine.symbol, name_));
    // The symbol of an IFUNC is that of the code which chooses it.
    if (*verdict && std::ranges::any_of(make_function_finder()->find(routine.path, name_),
                                        &FunctionEntry::is_resolver))
      verdict = false;
    other_names_.push_back(site.function_label());
  }
  return *verdict;
}

void FunctionScope::enter(const ThreadProgress& progress, const CallEntry& entry) {
  Thread& thread = threads_[progress.tid];
  if (std::exchange(thread.awaits_tail_call, false) || thread.depth > 0) {
    ++thread.depth;
    return;
  }
  const Routine& routine = *entry.site->routine;
  const bool ends_stub = thread.stub_depth == 1 && entry.arrival == Arrival::kTailCall &&
                         !routine.is_stub && !routine.is_in_loader();
  if (ends_stub || is_the_function(*entry.site)) {
    thread = {.depth = 1, .entry = entry.site, .is_shown = thread.is_shown};
    was_called_ = true;
  } else if (thread.stub_depth > 0) {
    thread.stub_depth += entry.arrival == Arrival::kTailCall ? 0 : 1;
  } else if (routine.is_stub && routine.symbol == name_ + "@plt") {
    thread.stub_depth = 1;
  }
}

void FunctionScope::leave(const ThreadProgress& progress, Departure departure) {
  Thread& thread = threads_[progress.tid];
  if (thread.stub_depth > 0 && departure != Departure::kTailCall) --thread.stub_depth;
  if (thread.depth == 0) return;
  --thread.depth;
  thread.awaits_tail_call = departure == Departure::kTailCall;
}

void FunctionScope::announce(Pid pid, Tid tid, Nanos time) {
  Thread& thread = threads_[tid];
  const CodeSite* const entry = std::exchange(thread.entry, nullptr);
  if (thread.is_shown && (thread.depth == 0 || entry != nullptr))
    visitor_->mark({.type = MarkType::kEnd, .pid = pid, .tid = tid, .time = time}, nullptr);
  thread.is_shown = thread.depth > 0;
  if (thread.is_shown && entry != nullptr)
    visitor_->mark({.to = entry->address, .pid = pid, .tid = tid, .time = time}, entry);
}

void FunctionScope::branch(const NamedBranch& branch) {
  if (threads_[branch.tid].is_shown) visitor_->branch(branch);
  tracker_.branch(branch);
  announce(branch.pid, branch.tid, branch.time);
}

void FunctionScope::mark(const TraceMark& mark, const CodeSite* to) {
  const bool is_signal = mark.type == MarkType::kSignal || mark.type == MarkType::kSignalReturn;
  if (threads_[mark.tid].is_shown && is_signal) visitor_->mark(mark, to);
  tracker_.mark(mark, to);
  announce(mark.pid, mark.tid, mark.time);
}

void FunctionScope::gap(const TraceGap& gap) {
  tracker_.gap(gap);
  visitor_->gap(gap);
  for (auto& [tid, thread] : threads_) thread.is_shown = thread.depth > 0;
}

void FunctionScope::path_ended(Tid tid) {
  tracker_.path_ended(tid);
  visitor_->path_ended(tid);
}

void FunctionScope::require_a_call() const {
  if (was_called_) return;
  std::vector<std::string> names = other_names_;
  sort_unique(names);
  const std::vector<std::string> near = near_matches(name_, names);
  throw Error("the trace has no call of " + name_,
              near.empty() ? "`pmuprof trace --view calls --all` shows the names that it has."
                           : "Did you mean " + join(near, " or ") + "?");
}

}  // namespace pmuprof
