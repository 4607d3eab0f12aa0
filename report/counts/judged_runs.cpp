#include "report/counts/judged_runs.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/counts/baseline.hpp"
#include "report/counts/pass_result.hpp"
#include "report/counts/repeats.hpp"
#include "report/counts/stat_parts.hpp"

namespace pmuprof {
namespace {

constexpr std::size_t kMostGatedRuns = 640;
constexpr Nanos kUsualBudget = 60 * kSecond;

/// What would be counted, so that a mistake costs no run.
StatResult planned_result(Kernel& kernel, const CountOptions& options) {
  return blank_result(options, plan_measurement(kernel, options));
}

/// The only event of -e, in a row for each type of core, or else the elapsed time. A simulation's
/// time means nothing, so there it is the first event.
Quantity default_quantity(const CountOptions& options, const StatResult& planned) {
  if (options.simulation) return {Quantity::Kind::kEvents, planned.events.front().name, {0}};
  if (options.events.size() != 1 || options.detail > 0 || planned.events.empty()) return {};
  const StatEvent& first = planned.events.front();
  Quantity only{Quantity::Kind::kEvents, first.name, {0}};
  for (std::size_t i = 1; i < planned.events.size(); ++i) {
    const StatEvent& event = planned.events[i];
    if (event.pmu == first.pmu || bare_event_name(event.name) != bare_event_name(first.name))
      return {};
    only.name = bare_event_name(first.name);
    only.events.push_back(i);
  }
  return only;
}

/// Adds the metric to `options` and `planned` if it is an event that they lack.
Quantity gated_quantity(Kernel& kernel, const std::string& metric, CountOptions& options,
                        StatResult& planned) {
  std::optional<Quantity> quantity =
      metric.empty() ? default_quantity(options, planned) : find_quantity(metric, planned);
  if (!quantity) {
    const std::string cure = "Choose elapsed, user, system, peak-rss, or one event.";
    options.events.push_back(metric);
    options.times_only = false;
    try {
      planned = planned_result(kernel, options);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("--metric: {}", error.what()),
                       std::string(trim(cure + '\n' + error.cure())));
    }
    quantity = find_quantity(metric, planned);
    if (!quantity) throw UsageError(fmt::format("--metric cannot be '{}'", metric), cure);
  }
  if (options.simulation && quantity->kind != Quantity::Kind::kEvents) {
    throw UsageError(
        fmt::format("--metric {} would judge the simulator, and not the program", metric),
        "Choose an event, such as instructions.");
  }
  for (const std::size_t index : quantity->events) {
    const StatEvent& event = planned.events[index];
    if (event.total.status == CountStatus::kNotSupported) throw Error(event.reason, event.cure);
  }
  return *quantity;
}

/// Simulated runs are slow and hardly differ, so a few are enough to show by how much.
std::optional<std::size_t> fixed_runs(const StatQuery& query) {
  constexpr std::size_t kSimulatedRuns = 3;
  const bool has_few = query.options.simulation && !query.runs && !query.gate.budget;
  return has_few ? kSimulatedRuns : query.runs;
}

/// Gives `measured` the gate's verdict and exit status.
void conclude_gate(const StatGate& gate, Measured& measured) {
  constexpr int kFailed = 3;
  constexpr int kUndecided = 4;
  const auto has_gap = [](const StatResult& side) {
    return has_warning(side.warnings, WarningCode::kNotEmulated);
  };
  if (measured.exit_code == 0 && measured.other &&
      (has_gap(measured.result) || has_gap(*measured.other))) {
    measured.judgement.sentence = "No verdict: part of a run was not simulated";
    measured.exit_code = kUndecided;
  } else if (measured.exit_code == 0 && measured.other) {
    measured.judgement = gate.judge(measured.result, *measured.other);
    measured.exit_code = measured.judgement.gate->exit_status();
  } else if (measured.exit_code == 0) {
    measured.judgement.sentence = "No verdict: the runs were stopped";
    measured.exit_code = kUndecided;
  } else {
    measured.judgement.sentence =
        fmt::format("No verdict: a run exited with {}", measured.exit_code);
    // The command's own status must not pass for a verdict.
    if (measured.exit_code == kFailed || measured.exit_code == kUndecided) measured.exit_code = 1;
  }
}

}  // namespace

RunSetting setting_of(const Kernel& kernel, const CountOptions& options) {
  return {.machine = machine_traits(kernel),
          .inherits = options.target.inherit,
          .whole_run = options.delay == 0 && !options.timeout && !options.control &&
                       !options.most_intervals};
}

Measured judge_pair(Kernel& kernel, const StatQuery& query, CountOptions options, const Command& a,
                    const Command& b, const MeasureListener& listener) {
  const std::optional<std::size_t> runs = fixed_runs(query);
  if (!query.gate.limit) return measure_pair(kernel, options, a, b, runs, listener);
  StatResult planned = planned_result(kernel, options);
  const StatGate gate(gated_quantity(kernel, query.gate.metric, options, planned),
                      *query.gate.limit, Pairing::kPaired,
                      runs ? std::nullopt : std::optional(kMostGatedRuns));
  const Nanos deadline = kernel.now() + query.gate.budget.value_or(kUsualBudget);
  MeasureListener steering = listener;
  steering.wants_more = [&](std::span<const StatResult> first, std::span<const StatResult> second) {
    return kernel.now() < deadline &&
           gate.wants_more(
               second.size(),
               [&] { return *gate.judge(combine_runs(first), combine_runs(second)).gate; });
  };
  Measured pair =
      measure_pair(kernel, options, a, b, runs.value_or(StatGate::kFirstLook), steering);
  conclude_gate(gate, pair);
  return pair;
}

Measured judge_against_baseline(Kernel& kernel, const StatQuery& query, CountOptions options,
                                const MeasureListener& listener) {
  StatResult planned = planned_result(kernel, options);
  Quantity quantity;
  if (query.gate.limit) quantity = gated_quantity(kernel, query.gate.metric, options, planned);
  planned.setting = setting_of(kernel, options);
  StatResult baseline = load_baseline(query.baseline, planned);
  if (quantity.values_in(baseline).empty()) {
    throw Error(fmt::format("the baseline has no count of {}", quantity.name),
                "Save a new one, or choose another --metric.");
  }
  // Beyond this the baseline's own error is nearly all that is left.
  const std::size_t useful_runs =
      std::clamp(8 * baseline.runs, StatGate::kFirstLook, kMostGatedRuns);
  const StatGate gate(quantity, query.gate.limit.value_or(0), Pairing::kIndependent,
                      fixed_runs(query) ? std::nullopt : std::optional(useful_runs));
  const Nanos deadline = kernel.now() + query.gate.budget.value_or(kUsualBudget);
  MeasureListener steering = listener;
  steering.wants_more = [&](std::span<const StatResult>, std::span<const StatResult> runs) {
    return query.gate.limit && kernel.now() < deadline &&
           gate.wants_more(
               runs.size(), [&] { return *gate.judge(baseline, combine_runs(runs)).gate; });
  };
  Measured measured =
      measure_counts(kernel, options, fixed_runs(query).value_or(StatGate::kFirstLook), steering);
  if (measured.exit_code == 0) {
    measured.other = std::exchange(measured.result, std::move(baseline));
    measured.judgement.pairing = Pairing::kIndependent;
  } else {
    warn(measured.result.warnings, WarningCode::kNoComparison,
         "nothing was compared, as the command failed");
  }
  if (query.gate.limit) conclude_gate(gate, measured);
  return measured;
}

}  // namespace pmuprof
