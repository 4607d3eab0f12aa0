#include "core/plan/trace_method.hpp"

#include <array>
#include <variant>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/event/catalog.hpp"
#include "core/hwtrace/branch_record.hpp"
#include "core/probe/emulator_probe.hpp"
#include "core/probe/hardware_probes.hpp"
#include "core/probe/probe.hpp"
#include "core/probe/refusal.hpp"
#include "core/procfs/procfs.hpp"

namespace pmuprof {
namespace {

/// A way to trace, or why there is none.
using MethodOrRefusal = std::variant<TraceMethod, Error>;

constexpr std::string_view kBranchEvent = "branches:u";
/// A prime, so that it keeps step with no loop.
constexpr std::uint64_t kBranchStackPeriod = 100'003;

class TraceSourceTrials {
 public:
  TraceSourceTrials(Kernel& kernel, const TraceRequest& request,
                    const std::map<TraceSource, Error>& refusals)
      : kernel_(&kernel), catalog_(kernel), request_(&request), refusals_(&refusals) {}

  [[nodiscard]] MethodOrRefusal attempt(TraceSource source) const {
    if (refusals_->contains(source)) return refusals_->at(source);
    if (source == TraceSource::kEmulate) return emulate();
    if (source == TraceSource::kStep) return step();
    if (!request_->function.empty()) return Error("it cannot start and stop at a function");
    if (auto refusal = explain_total_refusal(*kernel_)) return *refusal;
    if (source == TraceSource::kBts) return bts();
    if (catalog_.core_pmus().empty()) return explain_missing_counters(*kernel_);
    return source == TraceSource::kLbr ? lbr() : branches();
  }

 private:
  /// Why the method's event does not open on every type of core.
  [[nodiscard]] std::optional<Error> refusal_of(const TraceMethod& method) const {
    for (EventGroup& group : catalog_.parse(method.event)) {
      Event& event = group.events.front();
      event.attr.sample_period = method.period.value_or(kBranchStackPeriod);
      event.attr.branch_sample_type = method.branch_filter;
      event.attr.sample_type = PERF_SAMPLE_IP;
      if (method.branch_filter != 0) event.attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
      if (auto refusal = try_open(*kernel_, event, probe_scope(event))) return refusal;
    }
    return std::nullopt;
  }

  /// Other CPUs accept this period too, and then sample as usual.
  [[nodiscard]] std::optional<TraceMethod> bts_through_counter() const {
    TraceMethod method{.notes = {.source = trace_source::kBts, .exact = true},
                       .event = std::string(kBranchEvent),
                       .period = 1};
    if (!is_intel(*kernel_) || catalog_.core_pmus().empty() || refusal_of(method)) return {};
    return method;
  }

  [[nodiscard]] MethodOrRefusal bts() const {
    std::optional<Error> refusal;
    if (catalog_.find_pmu("intel_bts")) {
      TraceMethod method{.notes = {.source = trace_source::kBts, .exact = true},
                         .event = "intel_bts//u",
                         .period = 1,
                         .uses_aux_area = true};
      refusal = refusal_of(method);
      if (!refusal) return method;
    }
    if (std::optional<TraceMethod> method = bts_through_counter()) {
      method->fallbacks = {{WarningCode::kBtsThroughCounter,
                            fmt::format("intel_bts {}, so BTS is read through the branch counter",
                                        refusal ? "may not be used" : "is absent")}};
      return *method;
    }
    return refusal.value_or(Error("this machine has no BTS",
                                  "It needs an Intel CPU, and virtual machines seldom pass it on. "
                                  "--source emulate and step are exact too."));
  }

  [[nodiscard]] MethodOrRefusal emulate() const {
    if (auto refusal = why_no_emulator(*kernel_)) return *refusal;
    return TraceMethod{
        .notes = {.source = trace_source::kEmulate, .exact = true, .function = request_->function}};
  }

  [[nodiscard]] MethodOrRefusal step() const {
    constexpr std::int64_t kNobodyMayTrace = 3;
    if (kernel_setting(*kernel_, "yama/ptrace_scope") == kNobodyMayTrace) {
      return Error("ptrace is turned off (kernel.yama.ptrace_scope=3)",
                   "Only a reboot with a lower setting turns it on.");
    }
    return TraceMethod{
        .notes = {.source = trace_source::kStep, .exact = true, .function = request_->function}};
  }

  [[nodiscard]] MethodOrRefusal lbr() const {
    constexpr std::uint64_t kAnyInUserCode = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER;
    TraceMethod method{.notes = {.source = trace_source::kLbr}, .event = std::string(kBranchEvent)};
    if (request_->period) use_ordinary_period(method, *request_->period);
    for (const auto filter : {kAnyInUserCode | PERF_SAMPLE_BRANCH_TYPE_SAVE, kAnyInUserCode}) {
      method.branch_filter = filter;
      if (!refusal_of(method)) return method;
    }
    if (kernel_->architecture() == "x86_64" && !is_intel(*kernel_)) {
      // AMD's BRS works with its event for taken branches alone, at a fixed period.
      method.event = "rc4:u";
      method.period = request_->period.value_or(kBranchStackPeriod);
      if (!refusal_of(method)) return method;
    }
    return Error("this machine keeps no branch stacks",
                 "They need Intel LBR, AMD Zen 3 or later, or Arm BRBE.");
  }

  [[nodiscard]] MethodOrRefusal branches() const {
    if (std::optional<TraceMethod> method =
            request_->period ? std::nullopt : bts_through_counter()) {
      method->fallbacks = {{WarningCode::kBranchesUseBts,
                            "this CPU serves a period of 1 with BTS, so that is the source; -c N "
                            "samples on an ordinary counter"}};
      return *method;
    }
    TraceMethod method{.notes = {.source = trace_source::kBranches},
                       .event = std::string(kBranchEvent)};
    use_ordinary_period(method, request_->period.value_or(1));
    if (auto refusal = refusal_of(method)) return *refusal;
    if (!request_->period) {
      warn(method.fallbacks, WarningCode::kCrudeTrace,
           "without BTS this is a crude trace: the kernel throttles it, and it has no targets");
    }
    return method;
  }

  /// On Intel a period of 1 means BTS, and is refused where there is none.
  void use_ordinary_period(TraceMethod& method, std::uint64_t period) const {
    method.period = period;
    if (period != 1 || !is_intel(*kernel_)) return;
    method.period = 2;
    warn(method.fallbacks, WarningCode::kPeriodRaised,
         "sampling every 2nd branch: Intel keeps a period of 1 for BTS");
  }

  Kernel* kernel_;
  EventCatalog catalog_;
  const TraceRequest* request_;
  const std::map<TraceSource, Error>* refusals_;
};

void check_trace_request(const TraceRequest& request) {
  const TraceSource source = request.source;
  const bool is_software = source == TraceSource::kEmulate || source == TraceSource::kStep;
  if (request.period && (source == TraceSource::kBts || is_software || !request.function.empty())) {
    throw UsageError("-c samples branches, but bts, emulate, step and --function take every one",
                     "Leave out -c, or use it with --source branches or lbr.");
  }
  if (!request.function.empty() && source != TraceSource::kAuto && !is_software) {
    throw UsageError("hardware sources cannot start and stop at a function",
                     "Use --source emulate or step, or leave out --function.");
  }
}

TraceMethod best_trace_method(const TraceSourceTrials& trials) {
  constexpr std::array kBestFirst{std::pair{TraceSource::kBts, trace_source::kBts},
                                  std::pair{TraceSource::kEmulate, trace_source::kEmulate},
                                  std::pair{TraceSource::kStep, trace_source::kStep},
                                  std::pair{TraceSource::kLbr, trace_source::kLbr},
                                  std::pair{TraceSource::kBranches, trace_source::kBranches}};
  std::vector<std::string> reasons;
  for (const auto& [source, name] : kBestFirst) {
    MethodOrRefusal outcome = trials.attempt(source);
    auto* const method = std::get_if<TraceMethod>(&outcome);
    if (method == nullptr) {
      reasons.push_back(fmt::format("{}: {}", name, std::get<Error>(outcome).what()));
      continue;
    }
    if (!reasons.empty()) {
      method->fallbacks.insert(method->fallbacks.begin(),
                               {WarningCode::kSourcePassedOver,
                                fmt::format("using {}; not {}", name, join(reasons, "; not "))});
    }
    return std::move(*method);
  }
  throw Error("no source of branches works here; " + join(reasons, "; "),
              "`pmuprof doctor` says what this machine lacks.");
}

}  // namespace

TraceMethod choose_trace_method(Kernel& kernel, const TraceRequest& request,
                                const std::map<TraceSource, Error>& refusals) {
  check_trace_request(request);
  const TraceSourceTrials trials(kernel, request, refusals);
  TraceSource source = request.source;
  if (source == TraceSource::kAuto && request.period) source = TraceSource::kBranches;
  if (source == TraceSource::kAuto) return best_trace_method(trials);

  MethodOrRefusal outcome = trials.attempt(source);
  if (const auto* refusal = std::get_if<Error>(&outcome)) throw Error(*refusal);
  return std::get<TraceMethod>(std::move(outcome));
}

}  // namespace pmuprof
