#include "core/step/step_source.hpp"

#include <future>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/step/tracer.hpp"

namespace pmuprof {
namespace {

constexpr Nanos kFlushInterval = 100 * kMillisecond;

RecordPlan plan_stepping(const Kernel& kernel, const Target& target, const TraceSetup& trace) {
  RecordPlan plan = empty_plan(kernel, target, trace);
  plan.info.events = {step_trace_event()};
  plan.info.plan->timer_periods.resize(1);
  plan.tracker.attr = plan.info.events.front().attr;
  return plan;
}

Warning slowness_notice(const std::string& function) {
  return {WarningCode::kSteppingIsSlow,
          function.empty()
              ? "stepping is exact but thousands of times slower; --function NAME steps only that "
                "function"
              : fmt::format("stepping is exact but slow; only {} and what it calls are stepped",
                            function)};
}

class StepSource final : public LiveSource {
 public:
  StepSource(Kernel& kernel, Target& target, const Downstream& downstream, const TraceSetup& trace,
             FunctionFinder& functions)
      : target_(&target),
        plan_(plan_stepping(kernel, target, trace)),
        log_(kernel, plan_, downstream),
        search_(functions, trace.notes.function),
        context_{.kernel = &kernel,
                 .log = &log_,
                 .function = search_.name().empty() ? nullptr : &search_,
                 .notice = downstream.listener.notice},
        tracer_(std::in_place, context_, Pid{raw(target.threads().front())}) {}

  [[nodiscard]] const RecordPlan& plan() const override { return plan_; }

  /// Starting waits for the exec, and a signal can stop the command short of it for the tracer.
  void start() override {
    std::future<void> started = std::async(std::launch::async, [this] { target_->start(); });
    while (!tracer_->has_execed() && !tracer_->is_done()) tracer_->serve();
    started.get();
    for (const Warning& fallback : plan_.info.plan->warnings) context_.notice(fallback);
    context_.notice(slowness_notice(search_.name()));
  }

  std::optional<RecordProgress> poll() override {
    while (!tracer_->is_done() && !log_.is_full()) {
      tracer_->serve();
      if (context_.kernel->now() < next_flush_) continue;
      if (target_->has_pending_signal()) break;
      next_flush_ = context_.kernel->now() + kFlushInterval;
      log_.flush();
      return log_.progress();
    }
    return std::nullopt;
  }

  void stop() override {
    tracer_->release();
    tracer_.reset();
    log_.flush();
  }

  SourceEnd finish(const TargetEnd& end) override {
    SourceEnd result{.tally = log_.progress().tally, .totals = {.warnings = context_.noticed}};
    add_warnings(result.totals.warnings, closing_warnings());
    if (function_is_missing() && end.stop_signal == 0) result.error = search_.absence();
    return result;
  }

 private:
  [[nodiscard]] bool function_is_missing() const {
    return context_.function != nullptr && !search_.found();
  }

  [[nodiscard]] Warnings closing_warnings() const {
    if (log_.is_full()) {
      return {{WarningCode::kMaxBranches,
               fmt::format("the trace ends at --max-branches {}; the rest ran untraced",
                           with_commas(plan_.max_branches))}};
    }
    if (function_is_missing()) {
      return {{WarningCode::kNoSuchFunction,
               "nothing was traced, as no function " + search_.name() + " was found"}};
    }
    if (search_.found() && !context_.has_recorded) {
      return {{WarningCode::kFunctionNotCalled,
               search_.name() + " was never called; its callers may have it inlined"}};
    }
    return {};
  }

  Target* target_;
  RecordPlan plan_;
  TraceLog log_;
  FunctionSearch search_;
  StepContext context_;
  std::optional<Tracer> tracer_;
  Nanos next_flush_ = 0;
};

}  // namespace

std::unique_ptr<LiveSource> make_step_source(Kernel& kernel, Target& target,
                                             const Downstream& downstream, const TraceSetup& trace,
                                             FunctionFinder& functions) {
  if (stepped_architecture() == Architecture::kOther) {
    throw Error("stepping works on x86-64 and arm64 only", "Try --source branches.");
  }
  return std::make_unique<StepSource>(kernel, target, downstream, trace, functions);
}

}  // namespace pmuprof
