#include "core/simulate/simulated_recording.hpp"

#include <ranges>

#include "core/base/text.hpp"
#include "core/emulate/emulated_source.hpp"
#include "core/simulate/simulated_pmu.hpp"

namespace pmuprof {
namespace {

RecordPlan plan_simulation(const Kernel& kernel, const Target& target,
                           const RecordOptions& options) {
  RecordPlan plan = empty_plan(kernel, target,
                               {.max_bytes = options.session.max_bytes,
                                .fallbacks = {simulation_notice(*options.simulation)}});
  for (const Event& event : events_to_simulate(kernel, options)) {
    const std::size_t index = plan.info.events.size();
    perf_event_attr attr = step_trace_event().attr;
    attr.type = event.attr.type;
    attr.config = event.attr.config;
    attr.freq = 1;
    attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                       PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;
    if (options.call_graph != CallGraph::kNone) attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
    plan.info.events.push_back({.attr = attr,
                                .ids = {file_event_id(index)},
                                .name = event.name,
                                .leader = index,
                                .cache_model = options.simulation->text()});
  }
  plan.info.plan->timer_periods.resize(plan.info.events.size());
  plan.info.metrics = metrics_of(plan.info);
  plan.tracker.attr = plan.info.events.front().attr;
  return plan;
}

class SimulatedSource final : public EmulatedSource {
 public:
  SimulatedSource(const Kernel& kernel, const Emulator& emulator, Target& target,
                  const Downstream& downstream, const RecordOptions& options)
      : EmulatedSource(kernel, emulator, target, downstream,
                       plan_simulation(kernel, target, options)),
        model_(*options.simulation),
        has_stacks_(options.call_graph != CallGraph::kNone),
        pmu_(std::bind_front(&SimulatedSource::take_sample, this)) {
    for (const RecordedEvent& event : EmulatedSource::plan().info.events) {
      events_.push_back(*simulated_event_of(event.attr));
      pmu_.sample(events_.back(), options.period, options.seed.value_or(0));
    }
  }

  SourceEnd finish(const TargetEnd& end) override {
    SourceEnd result = EmulatedSource::finish(end);
    for (const SimulatedEvent event : events_)
      result.totals.counts.emplace_back(FinalCount{pmu_.count(event), end.elapsed, end.elapsed});
    if (log().is_full()) {
      warn(result.totals.warnings, WarningCode::kCommandCutOff,
           "the recording ends at {}, its --max-size; the rest of the run is left out",
           human_bytes(plan().max_bytes));
      result.unstored = {{WarningCode::kRecordingStopped, result.totals.warnings.back().message}};
    }
    return result;
  }

 private:
  std::unique_ptr<ThreadObserver> observe(EmulatedThread& thread) override {
    return make_simulated_core(model_, pmu_, thread);
  }

  void take_sample(EmulatedThread& thread, SimulatedEvent event, Address ip, std::uint64_t period) {
    constexpr std::size_t kLongestChain = 1024;
    chain_ = {PERF_CONTEXT_USER, raw(ip)};
    for (const ShadowStack::Frame& frame : std::views::reverse(thread.stack().frames())) {
      if (!has_stacks_) break;
      // This marks an address that is no return address or, at the end, a truncated chain.
      if (frame.is_signal || chain_.size() >= kLongestChain) chain_.push_back(PERF_CONTEXT_USER);
      if (chain_.size() > kLongestChain) break;
      chain_.push_back(raw(frame.returns_to));
    }
    Sample sample{
        .misc = PERF_RECORD_MISC_USER | PERF_RECORD_MISC_EXACT_IP, .ip = ip, .period = period};
    if (has_stacks_) sample.callchain = chain_;
    const auto index =
        static_cast<std::size_t>(std::ranges::find(events_, event) - events_.begin());
    log().sample(thread.ids(), index, sample);
  }

  CacheModel model_;
  bool has_stacks_;
  SimulatedPmu pmu_;
  std::vector<SimulatedEvent> events_;  ///< As the file has them.
  std::vector<std::uint64_t> chain_;
};

}  // namespace

std::vector<Event> events_to_simulate(const SystemFiles& files, const RecordOptions& options) {
  check_simulated_target(options.target);
  const SessionOptions& session = options.session;
  const std::initializer_list<std::pair<bool, const char*>> real_only{
      {options.frequency || options.max_frequency, "-F"},
      {!options.weights.empty(), "--weight"},
      {options.wall || options.switch_events, "--wall or --switch-events"},
      {options.memory || options.min_latency || options.data_addresses || options.sample_weights,
       "--mem, -d or -W"},
      {options.wants_branch_stacks(), "branch stacks"},
      {options.privilege == Privilege::kKernel, "--all-kernel"},
      {session.may_pause() || options.target.starts_paused || session.duration,
       "-D, --control or --duration"},
      {session.has_stretches() || session.max_files, "--switch-output or --overwrite"}};
  for (const auto& [is_given, flag] : real_only) {
    if (!is_given) continue;
    throw UsageError(std::string("--simulate cannot go with ") + flag,
                     "It samples a whole run; -e chooses its events, and -c their period.");
  }
  return simulated_events(files, options.events);
}

std::unique_ptr<LiveSource> make_simulated_source(const Kernel& kernel, const Emulator& emulator,
                                                  Target& target, const Downstream& downstream,
                                                  const RecordOptions& options) {
  return std::make_unique<SimulatedSource>(kernel, emulator, target, downstream, options);
}

}  // namespace pmuprof
