#include "core/step/step_source.hpp"

#include <future>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/step/tracer.hpp"

namespace pmuprof {
namespace {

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
        plan_(plan_software_trace(kernel, target, trace)),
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
      next_flush_ = context_.kernel->now() + RecordLog::kFlushInterval;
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
    add_warnings(result.totals.warnings,
                 log_.is_full() ? log_.explain_limit() : search_.explain(context_.has_recorded));
    if (function_is_missing() && end.stop_signal == 0) result.error = search_.absence();
    return result;
  }

 private:
  [[nodiscard]] bool function_is_missing() const {
    return context_.function != nullptr && !search_.found();
  }

  Target* target_;
  RecordPlan plan_;
  RecordLog log_;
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
