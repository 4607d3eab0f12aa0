#include "core/emulate/emulated_trace.hpp"

#include <algorithm>

#include "core/emulate/emulated_source.hpp"
#include "core/tracee/function_search.hpp"

namespace pmuprof {
namespace {

/// What the threads of a trace share.
struct TraceScope {
  RecordLog* log = nullptr;
  FunctionSearch search;
  bool has_recorded = false;
  bool meets_resolver = false;
};

class BranchLogger final : public ThreadObserver {
 public:
  BranchLogger(TraceScope& scope, EmulatedThread& thread)
      : scope_(&scope), thread_(&thread), ids_(thread.ids()) {
    if (scope.search.name().empty()) thread.stack().trace_from_here();
  }

  void on_map(const TraceeMapping& code) override {
    if (scope_->search.name().empty()) return;
    WatchList found;
    scope_->search.add_places(code, found);
    std::vector<Address>& entries = thread_->code()->traced_entries;
    std::erase_if(entries, [&](Address entry) { return entry >= code.start && entry < code.end; });
    entries.insert(entries.end(), found.entries.begin(), found.entries.end());
    std::ranges::sort(entries);
    scope_->meets_resolver = scope_->meets_resolver || !found.resolvers.empty();
  }

  void on_block(const EmulatedBlock& block) override {
    ShadowStack& stack = thread_->stack();
    if (is_recording_ && stack.is_traced()) return;
    if (std::exchange(is_recording_, false))
      scope_->log->mark(ids_, MarkType::kEnd, block.start, block.start);
    if (!stack.is_traced() &&
        !std::ranges::binary_search(thread_->code()->traced_entries, block.start))
      return;
    stack.trace_from_here();
    scope_->has_recorded = is_recording_ = true;
    scope_->log->mark(ids_, MarkType::kStart, {}, block.start);
  }

  void on_branch(const EmulatedBlock& from, Address to) override {
    if (is_recording_ && (from.flow != Flow::kConditional || to != from.end))
      scope_->log->branch(ids_, from.last, to, branch_type_of_flow(from.flow));
  }

  void on_signal(Address interrupted, Address handler, int signal) override {
    if (is_recording_) scope_->log->mark(ids_, MarkType::kSignal, interrupted, handler, signal);
  }

  void on_signal_return(Address from, Address to) override {
    if (!is_recording_) return;
    scope_->log->mark(ids_, MarkType::kSignalReturn, from, to);
    is_recording_ = thread_->stack().is_traced();
    if (!is_recording_) scope_->log->mark(ids_, MarkType::kEnd, to, to);
  }

 private:
  TraceScope* scope_;
  EmulatedThread* thread_;
  ThreadIds ids_;
  bool is_recording_ = false;
};

class EmulatedTrace final : public EmulatedSource {
 public:
  EmulatedTrace(const Kernel& kernel, const Emulator& emulator, Target& target,
                const Downstream& downstream, const TraceSetup& trace, FunctionFinder& functions)
      : EmulatedSource(kernel, emulator, target, downstream,
                       plan_software_trace(kernel, target, trace)),
        scope_{&log(), FunctionSearch(functions, trace.notes.function)} {}

  SourceEnd finish(const TargetEnd& end) override {
    SourceEnd result = EmulatedSource::finish(end);
    const FunctionSearch& search = scope_.search;
    if (result.error) return result;
    if (scope_.meets_resolver) {
      result.error = ifunc_refusal(search.name());
      result.totals.warnings.push_back({WarningCode::kNotEmulated, result.error->what()});
      return result;
    }
    add_warnings(result.totals.warnings,
                 log().is_full() ? log().explain_limit() : search.explain(scope_.has_recorded));
    if (!search.name().empty() && !search.found() && end.stop_signal == 0)
      result.error = search.absence();
    return result;
  }

 private:
  std::unique_ptr<ThreadObserver> observe(EmulatedThread& thread) override {
    return std::make_unique<BranchLogger>(scope_, thread);
  }

  TraceScope scope_;
};

}  // namespace

std::unique_ptr<LiveSource> make_emulated_trace(const Kernel& kernel, const Emulator& emulator,
                                                Target& target, const Downstream& downstream,
                                                const TraceSetup& trace,
                                                FunctionFinder& functions) {
  return std::make_unique<EmulatedTrace>(kernel, emulator, target, downstream, trace, functions);
}

Error ifunc_refusal(const std::string& function) {
  return Error(function + " is an IFUNC, whose code emulation cannot find",
               "Trace it with --source step.");
}

}  // namespace pmuprof
