#pragma once

#include "report/branches/call_tracker.hpp"

namespace pmuprof {

/// Passes on the parts of a trace in which a function runs, as if only they had been recorded.
class FunctionScope final : public TraceVisitor, CallListener {
 public:
  FunctionScope(std::string name, bool signals_are_marked)
      : name_(std::move(name)), tracker_(*this, signals_are_marked) {}

  void pass_to(TraceVisitor& visitor) { visitor_ = &visitor; }
  /// Throws Error, with names like it, if the function never ran.
  void require_a_call() const;

  void branch(const NamedBranch& branch) override;
  void mark(const TraceMark& mark, const CodeSite* to) override;
  void gap(const TraceGap& gap) override;
  void path_ended(Tid tid) override;

 private:
  struct Thread {
    std::size_t depth = 0;            ///< Of calls since the function's own; 0 outside it.
    const CodeSite* entry = nullptr;  ///< Just entered, and not yet announced.
    /// Calls since its stub was entered, which leads to the code that an IFUNC chose; 0 outside.
    std::size_t stub_depth = 0;
    bool is_shown = false;
    bool awaits_tail_call = false;
  };

  void enter(const ThreadProgress& progress, const CallEntry& entry) override;
  void leave(const ThreadProgress& progress, Departure departure) override;
  void gap(const ThreadProgress& /*thread*/, GapCause /*cause*/) override {}
  void thread_ended(const ThreadProgress& progress) override { threads_.erase(progress.tid); }

  bool is_the_function(const CodeSite& site);
  void announce(Pid pid, Tid tid, Nanos time);

  std::string name_;
  CallTracker tracker_;
  TraceVisitor* visitor_ = nullptr;
  std::map<Tid, Thread> threads_;
  std::vector<std::optional<bool>> verdicts_;  ///< By site.
  std::vector<std::string> other_names_;
  bool was_called_ = false;
};

}  // namespace pmuprof
