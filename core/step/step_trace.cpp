#include "core/step/step_trace.hpp"

#include <future>
#include <utility>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/step/tracer.hpp"
#include "core/target/target.hpp"

namespace pmuprof {
namespace {

constexpr Nanos kProgressInterval = 100 * kMillisecond;

/// Lets the tracer see that a stop signal has come, and leaves it for the Target to act on.
class PeekedSignals final : public SignalCatcher {
 public:
  explicit PeekedSignals(std::unique_ptr<SignalCatcher> signals) : signals_(std::move(signals)) {}

  [[nodiscard]] int fd() const override { return signals_->fd(); }
  std::optional<StopSignal> take() override {
    return has_arrived() ? std::exchange(peeked_, std::nullopt) : std::nullopt;
  }
  bool has_arrived() {
    if (!peeked_) peeked_ = signals_->take();
    return peeked_.has_value();
  }

 private:
  std::unique_ptr<SignalCatcher> signals_;
  std::optional<StopSignal> peeked_;
};

Warning slowness_notice(const StepOptions& options) {
  return {WarningCode::kSteppingIsSlow,
          options.function.empty()
              ? "stepping is exact but thousands of times slower; --function NAME steps only that "
                "function"
              : fmt::format("stepping is exact but slow; only {} and what it calls are stepped",
                            options.function)};
}

class StepSession : NonMovable {
 public:
  StepSession(Kernel& kernel, const StepOptions& options, FunctionFinder& functions,
              const StepListener& listener)
      : options_(&options),
        listener_(&listener),
        signals_(kernel.catch_signals()),
        target_(kernel, {.command = options.command}, signals_),
        log_(kernel, options),
        search_(functions, options.function),
        context_{.kernel = &kernel,
                 .log = &log_,
                 .function = options.function.empty() ? nullptr : &search_,
                 .notice = listener.notice} {}

  StepResult run() {
    try {
      trace();
    } catch (const Error&) {
      let_command_finish();  // A failed trace is no reason to end it.
      throw;
    }
    let_command_finish();
    const TargetEnd end = target_.finish();

    Warnings warnings = closing_warnings();
    add_warnings(warnings, end.warnings);
    RecordingTotals totals{.elapsed = end.elapsed, .warnings = context_.noticed};
    add_warnings(totals.warnings, warnings);
    log_.finish(totals);
    if (context_.function != nullptr && !search_.found() && end.stop_signal == 0)
      throw search_.absence();
    return {.written = progress(), .exit_code = end.exit_code(), .warnings = warnings};
  }

 private:
  void trace() {
    Tracer tracer(context_, Pid{raw(target_.threads().front())});
    start(tracer);
    log_.publish();
    for (Nanos next_report = 0; !tracer.is_done() && !log_.is_full();) {
      tracer.serve();
      stops_ = tracer.stops();
      if (context_.kernel->now() < next_report) continue;
      if (signals_.has_arrived()) break;
      next_report = context_.kernel->now() + kProgressInterval;
      log_.flush();
      listener_->progress(progress());
    }
    tracer.release();
    log_.flush();
  }

  /// Starting waits for the exec, and a signal can stop the command short of it for the tracer.
  void start(Tracer& tracer) {
    std::future<void> started = std::async(std::launch::async, [this] { target_.start(); });
    while (!tracer.has_execed() && !tracer.is_done()) tracer.serve();
    started.get();
    listener_->notice(slowness_notice(*options_));
  }

  void let_command_finish() {
    std::vector<WaitEntry> none;
    while (target_.running()) target_.wait(none, kSecond);
  }

  [[nodiscard]] StepProgress progress() const {
    StepProgress now = log_.progress();
    now.elapsed = context_.kernel->now() - target_.started_at();
    now.stops = stops_;
    return now;
  }

  [[nodiscard]] Warnings closing_warnings() const {
    if (log_.is_full()) {
      return {{WarningCode::kMaxBranches,
               fmt::format("the trace ends at --max-branches {}; the rest ran untraced",
                           with_commas(options_->max_branches))}};
    }
    if (context_.function != nullptr && !search_.found()) {
      return {{WarningCode::kNoSuchFunction,
               "nothing was traced, as no function " + options_->function + " was found"}};
    }
    if (search_.found() && !context_.has_recorded) {
      return {{WarningCode::kFunctionNotCalled,
               options_->function + " was never called; its callers may have it inlined"}};
    }
    return {};
  }

  const StepOptions* options_;
  const StepListener* listener_;
  PeekedSignals signals_;
  Target target_;
  TraceLog log_;
  FunctionSearch search_;
  StepContext context_;
  std::uint64_t stops_ = 0;
};

}  // namespace

StepResult step_trace(Kernel& kernel, const StepOptions& options, FunctionFinder& functions,
                      const StepListener& listener) {
  if (stepped_architecture() == Architecture::kOther) {
    throw Error("stepping works on x86-64 and arm64 only", "Try --source branches.");
  }
  return StepSession(kernel, options, functions, listener).run();
}

}  // namespace pmuprof
