#include "report/counts/measurement.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <set>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/simulate/simulated_counting.hpp"
#include "core/sys/repeated_input.hpp"
#include "report/counts/comparison.hpp"
#include "report/counts/pass_result.hpp"
#include "report/counts/repeats.hpp"
#include "report/metrics/statistics.hpp"

namespace pmuprof {
namespace {

void warn_of_missing_time(bool in_passes, StatResult& result) {
  const auto how_many = [&](CountStatus status) {
    return static_cast<std::uint64_t>(
        std::ranges::count_if(result.events, [&](const StatEvent& event) {
          return event.total.status == status && event.total.enabled > 0;
        }));
  };
  if (const std::uint64_t scaled = how_many(CountStatus::kScaled)) {
    const std::string_view cure = in_passes
                                      ? "stop the PMU's other users"
                                      : "--exact runs the command once for each set that fits";
    std::set<std::string> bases;
    for (const StatEvent& event : result.events) {
      if (event.total.status == CountStatus::kScaled)
        bases.insert(event.total.is_anchored ? event.anchor : "time");
    }
    warn(result.warnings, WarningCode::kMultiplexed,
         "{} shared the counters, and so gave estimates, scaled by {}; {}",
         count_of(scaled, "event"), join(std::vector(bases.begin(), bases.end()), " or "), cure);
  }
  if (const std::uint64_t missed = how_many(CountStatus::kNotCounted)) {
    warn(result.warnings, WarningCode::kNeverRan, "{} got no counter, which is not a count of zero",
         count_of(missed, "event"));
  }
}

void judge_agreement(const CountPlan& plan, std::vector<double> work, StatResult& result) {
  constexpr double kMostSpread = 0.01;
  constexpr double kMostJitter = 10;  // Page faults differ by a few with the layout of memory.
  if (work.size() < 2) return;
  const auto [least, most] = std::ranges::minmax(work);
  const double spread = most == 0 ? 0 : (most - least) / mean_of(work);
  result.agreement = {.passes = work.size(),
                      .counter = plan.control_name,
                      .values = std::move(work),
                      .spread = spread};
  if (spread <= kMostSpread || most - least <= kMostJitter) return;
  warn(result.warnings, WarningCode::kPassesDiffer,
       "the command does not repeat itself: {} differed by {:.1f}% between passes, so events of "
       "different passes describe different work",
       plan.control_name, 100 * spread);
}

/// One run: the command once for each pass.
struct RunOutcome {
  StatResult result;
  int exit_code = 0;
  bool cut_short = false;  ///< It failed or was told to stop, so no more should follow.
};

class RunMaker {
 public:
  RunMaker(Kernel& kernel, const CountOptions& options, const MeasureListener& listener)
      : kernel_(&kernel),
        listener_(&listener),
        signals_(kernel.catch_signals()),
        plan_(plan_measurement(kernel, options)) {}

  RunOutcome run(const CountOptions& options, std::size_t number, std::size_t runs) {
    RunOutcome outcome{.result = blank_result(options, plan_)};
    StatResult& result = outcome.result;
    std::vector<TargetEnd> ends;
    std::vector<double> work;
    for (std::size_t pass = 0; pass < plan_.passes.size() && !outcome.cut_short; ++pass) {
      listener_->progress({number, runs, pass + 1, plan_.passes.size()});
      const CountedRun counted = count_pass(options, pass, runs > 1, result);
      add_pass_counts(plan_, pass, counted, result);
      add_warnings(result.warnings, counted.end.warnings);
      work.push_back(work_done(plan_.passes[pass], counted));
      ends.push_back(counted.end);
      outcome.exit_code = counted.end.exit_code();
      outcome.cut_short = outcome.exit_code != 0 || counted.end.stop_signal != 0;
    }
    if (listener_->regroup) result.parts = listener_->regroup(result, result.parts);
    set_times(options.target, ends, result);
    if (options.simulation) result.run_peak_rss.clear();  // It is QEMU's.
    add_run_times(result);
    if (options.delay > 0 && result.user_time) {
      warn(result.warnings, WarningCode::kTimesIncludeDelay,
           "the user and system times include the delay");
    }
    if (!input_.is_whole()) {
      warn(result.warnings, WarningCode::kStdinNotRepeated,
           "standard input was too long to keep, so the runs read different input; redirect it "
           "from a file");
    }
    judge_agreement(plan_, std::move(work), result);
    warn_of_missing_time(options.exact, result);
    return outcome;
  }

 private:
  CountedRun count_pass(CountOptions options, std::size_t pass, bool repeats, StatResult& result) {
    std::optional<CountedRun> counted;
    const auto count_with = [&](int input) {
      options.target.command.input = input;
      counted =
          options.simulation
              ? simulate_once(*kernel_, *signals_, options, plan_)
              : count_once(*kernel_, *signals_, options, plan_, plan_.passes[pass],
                           [&](const CountedSpan& interval) { take_interval(interval, result); });
    };
    run_beside("--pre", options.before_each_run);
    if (options.syncs) sync();
    if (repeats || plan_.passes.size() > 1) {
      input_.supply(count_with);
    } else {
      count_with(-1);
    }
    run_beside("--post", options.after_each_run);
    return std::move(*counted);
  }

  void run_beside(std::string_view flag, const std::string& script) {
    if (script.empty()) return;
    Target shell(
        *kernel_,
        {.command = {.words = {"sh", "-c", script}, .output = Command::Output::kToStandardError},
         .inherit = false},
        *signals_);
    shell.start();
    for (std::vector<WaitEntry> none; shell.running();) shell.wait(none, kSecond);
    if (const int code = shell.finish().exit_code())
      throw Error(fmt::format("the command of {} exited with {}", flag, code),
                  "End it with `|| true` if that does not matter.");
  }

  void take_interval(const CountedSpan& interval, StatResult& result) const {
    std::vector<PartCounts> parts = interval_counts(plan_, interval);
    if (listener_->regroup) parts = listener_->regroup(result, parts);
    if (listener_->interval) {
      listener_->interval(result, parts);
      result.intervals.clear();
    }
    result.intervals.insert(result.intervals.end(), parts.begin(), parts.end());
  }

  static double work_done(const CountPass& pass, const CountedRun& counted) {
    std::uint64_t work = 0;
    for (const std::size_t row : pass.controls) work += counted.whole.tallies.totals[row].count;
    return static_cast<double>(work);
  }

  /// The means of the passes.
  static void set_times(const TargetOptions& target, std::span<const TargetEnd> ends,
                        StatResult& result) {
    ExitStatus sums;
    for (const TargetEnd& end : ends) {
      result.elapsed += end.elapsed;
      sums.user_time += end.status ? end.status->user_time : 0;
      sums.system_time += end.status ? end.status->system_time : 0;
      if (!end.status || end.status->peak_rss <= sums.peak_rss) continue;
      sums.peak_rss = end.status->peak_rss;
      sums.peak_rss_is_bound = end.status->peak_rss_is_bound;
    }
    result.elapsed /= ends.size();
    result.run_elapsed = {result.elapsed};
    if (!watches_its_command(target) || !ends.back().status) return;
    result.user_time = sums.user_time / ends.size();
    result.system_time = sums.system_time / ends.size();
    result.run_user = {static_cast<double>(*result.user_time)};
    result.run_system = {static_cast<double>(*result.system_time)};
    if (sums.peak_rss > 0) result.run_peak_rss = {static_cast<double>(sums.peak_rss)};
    result.peak_rss_is_bound = sums.peak_rss_is_bound;
  }

  Kernel* kernel_;
  const MeasureListener* listener_;
  std::unique_ptr<SignalCatcher> signals_;
  CountPlan plan_;
  RepeatedInput input_;
};

/// Says why `result` has fewer runs than were asked for.
void note_early_stop(const RunOutcome& last, std::size_t runs, StatResult& result) {
  for (const Warning& warning : last.result.warnings) {
    if (warning.code == WarningCode::kCommandEnded || warning.code == WarningCode::kCommandKilled ||
        warning.code == WarningCode::kCommandCutOff)
      add_warnings(result.warnings, {warning});
  }
  const std::string fate =
      last.exit_code == 0 ? "was stopped" : fmt::format("exited with {}", last.exit_code);
  warn(result.warnings, WarningCode::kRunsStopped, "{} {}, so the figures are of {} and not of {}",
       last.result.command.front(), fate, count_of(result.runs, "run"), runs);
}

/// Adds to the notice that only user code was watched how much that left out.
StatResult with_unseen_time(StatResult result) {
  const auto notice = std::ranges::find(result.warnings, WarningCode::kUserOnly, &Warning::code);
  if (notice != result.warnings.end() && result.system_time > Nanos{0}) {
    notice->message =
        fmt::format("events in {} of kernel time were not seen, as {}",
                    human_duration(static_cast<double>(*result.system_time)), notice->message);
  }
  return result;
}

}  // namespace

CountPlan plan_measurement(Kernel& kernel, const CountOptions& options) {
  return options.simulation ? plan_simulated_counting(kernel, options)
                            : plan_counting(kernel, options);
}

Measured measure_counts(Kernel& kernel, const CountOptions& options, std::size_t runs,
                        const MeasureListener& listener) {
  RunMaker maker(kernel, options, listener);
  std::vector<StatResult> results;
  while (results.size() < runs) {
    RunOutcome outcome = maker.run(options, results.size() + 1, runs);
    if (outcome.cut_short) {
      StatResult result = results.empty() ? outcome.result : combine_runs(results);
      if (runs > 1) note_early_stop(outcome, runs, result);
      return {with_unseen_time(std::move(result)), outcome.exit_code};
    }
    results.push_back(std::move(outcome.result));
    if (results.size() == runs && listener.wants_more && listener.wants_more({}, results)) ++runs;
  }
  return {.result = with_unseen_time(combine_runs(results))};
}

Measured measure_pair(Kernel& kernel, const CountOptions& options, const Command& a,
                      const Command& b, std::optional<std::size_t> fixed_runs,
                      const MeasureListener& listener) {
  constexpr std::size_t kRunsAtATime = 10;
  constexpr std::size_t kMostRuns = 100;
  constexpr Nanos kPatience = 15 * kSecond;
  const Nanos started_at = kernel.now();
  std::size_t runs = fixed_runs.value_or(kRunsAtATime);
  RunMaker maker(kernel, options, listener);
  std::array sides{options, options};
  sides[0].target.command = a;
  sides[1].target.command = b;
  std::array<std::vector<StatResult>, 2> results;
  for (std::size_t launch = 0; launch < 2 * (runs + 1); ++launch) {
    // A B B A B A A B: neither a drift nor a steady rhythm of the machine favours one side.
    const auto side = static_cast<std::size_t>(std::popcount(launch) % 2);
    RunOutcome outcome = maker.run(sides[side], launch / 2, runs);
    if (outcome.cut_short) {
      const std::size_t complete = std::min(results[0].size(), results[1].size());
      Measured pair{.result = outcome.result, .exit_code = outcome.exit_code};
      if (complete >= 2) {
        pair.result = combine_runs(std::span(results[0]).first(complete));
        pair.other = combine_runs(std::span(results[1]).first(complete));
      }
      note_early_stop(outcome, runs, pair.result);
      return pair;
    }
    if (launch >= 2) results[side].push_back(std::move(outcome.result));
    const bool is_last = launch + 1 == 2 * (runs + 1);
    if (is_last && listener.wants_more && listener.wants_more(results[0], results[1])) runs += 2;
    const bool may_go_on = !fixed_runs && runs < kMostRuns && kernel.now() - started_at < kPatience;
    if (may_go_on && is_last &&
        !is_precise_enough(compare_runs(combine_runs(results[0]), combine_runs(results[1])))) {
      runs += kRunsAtATime;
    }
  }
  return {.result = combine_runs(results[0]), .other = combine_runs(results[1])};
}

}  // namespace pmuprof
