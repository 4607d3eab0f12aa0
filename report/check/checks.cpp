#include "report/check/checks.hpp"

#include <array>
#include <cmath>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/probe/probe.hpp"
#include "report/branches/edges.hpp"
#include "report/check/check_runs.hpp"
#include "report/check/programs.hpp"
#include "report/memory/memory_keys.hpp"
#include "report/memory/memory_profile.hpp"
#include "report/profile/query/measure.hpp"

namespace pmuprof {
namespace {

namespace program = check_program;

/// It fails for `reason`, unless it `holds`.
CheckResult verdict(bool holds, std::string expected, std::string got, std::string reason) {
  return {.status = holds ? CheckResult::Status::kPass : CheckResult::Status::kFail,
          .expected = std::move(expected),
          .got = std::move(got),
          .reason = holds ? "" : std::move(reason)};
}

std::string whole(double number) {
  return with_commas(static_cast<std::uint64_t>(std::llround(std::max(0.0, number))));
}
std::string share_text(double part, double all) {
  return fmt::format("{:.1f}%", all > 0 ? 100 * part / all : 0);
}

std::string why_miscounted(double got, double expected) {
  if (got <= 0) return fmt::format("the counter {}", kStuckAtZero);
  return fmt::format("the counter counts {:.2f} times the truth", got / expected);
}

/// A run of one round takes the program's start out of the count.
CheckResult check_count(CheckRuns& runs, const std::string& event, std::uint64_t in_each_round) {
  constexpr std::uint64_t kRounds = 10'000'000;
  const auto counted = [&](std::uint64_t rounds) {
    return runs.count_loop(event, rounds).front().value.value_or(0);
  };
  const double got = counted(kRounds + 1) - counted(1);
  const auto expected = static_cast<double>(kRounds * in_each_round);
  return verdict(std::abs(got - expected) <= expected / 100, whole(expected) + " ± 1%", whole(got),
                 why_miscounted(got, expected));
}

CheckResult check_instructions(CheckRuns& runs) {
  return check_count(runs, "instructions", program::kLoopInstructions);
}
CheckResult check_branches(CheckRuns& runs) { return check_count(runs, "branches", 1); }

CheckResult check_cycles(CheckRuns& runs) {
  const Count count = runs.count_loop("cycles", 20'000'000).front();
  const double rate =
      count.value.value_or(0) / static_cast<double>(std::max<Nanos>(count.enabled, 1));
  return verdict(rate >= 0.1 && rate <= 7, "0.1 to 7 GHz", fmt::format("{:.2f} GHz", rate),
                 rate > 0 ? "no core runs at that speed" : why_miscounted(0, 1));
}

CheckResult check_multiplexing(CheckRuns& runs) {
  runs.require_event("instructions");
  const std::uint64_t rounds = runs.many_rounds();
  const auto expected = static_cast<double>(rounds * program::kLoopInstructions);
  std::vector<Count> counts;
  for (const std::size_t copies : {12U, 40U}) {
    counts = runs.count_loop("instructions", rounds, copies);
    if (counts.back().running < counts.back().enabled) break;
  }
  if (counts.back().running >= counts.back().enabled)
    throw FeatureAbsent("40 events all had counters");
  const auto error_of = [&](const Count& count) {
    return std::abs(count.value.value_or(0) - expected);
  };
  const Count& worst = *std::ranges::max_element(counts, {}, error_of);
  return verdict(error_of(worst) <= expected * 0.15,
                 fmt::format("{} ± 15%, from each of {} copies", whole(expected), counts.size()),
                 "at worst " + whole(worst.value.value_or(0)),
                 worst.running == 0 ? "the kernel did not rotate the events"
                                    : why_miscounted(worst.value.value_or(0), expected));
}

/// What one event has in the phases.
struct PhaseWeights {
  PhaseWeights(const Profile& profile, const std::string& event)
      : measure(choose_measure(profile, event)) {
    std::vector<FrameId> frames;
    for (std::size_t cell = 0; cell < profile.cells.size(); ++cell) {
      profile.frames_of(profile.cells[cell].stack, frames);
      EventTally tally = measure.of(profile.tallies[cell]);
      // A late tick also weighs the time that a hypervisor took, which the phases do not count.
      if (event == "time") tally.weight = static_cast<double>(tally.samples);
      const std::string& function = profile[frames.front()].symbol;
      by_function[function] += tally;
      if (!contains(std::array{program::kTime, program::kCache, program::kBranches}, function))
        continue;
      timed += tally;
      if (frames.size() > 1 && profile[frames[1]].symbol == program::kCaller) called += tally;
    }
  }

  double of(std::string_view function) { return by_function[std::string(function)].weight; }
  /// For a failure: why it has no samples, or else `otherwise`.
  [[nodiscard]] std::string why(std::string otherwise) const {
    if (measure.attributed.samples > 0) return otherwise;
    if (measure.never_ran) return "the event never got a counter";
    return measure.total() > 0 ? "the counter counts, but never interrupts" : why_miscounted(0, 1);
  }

  Measure measure;
  std::map<std::string, EventTally> by_function;
  EventTally timed;   ///< In the three functions whose time is set.
  EventTally called;  ///< The part of that which has the right caller.
};

const Profile& default_profile(CheckRuns& runs) {
  runs.require_event("cpu-clock");
  return runs.profile_of_phases("default", {.call_graph = CallGraph::kDwarf});
}

/// `slack` is in points, beyond the noise of sampling.
CheckResult check_half_of(PhaseWeights weights, double slack) {
  const double margin =
      slack + (4 * 50 /
               std::sqrt(static_cast<double>(std::max<std::uint64_t>(weights.timed.samples, 100))));
  const double half = weights.of(program::kTime);
  return verdict(
      weights.timed.weight > 0 && std::abs((100 * half / weights.timed.weight) - 50) <= margin,
      fmt::format("50 ± {:.0f}% in one function", margin), share_text(half, weights.timed.weight),
      weights.why("the samples are not where the time was spent"));
}

CheckResult check_time(CheckRuns& runs) {
  return check_half_of({default_profile(runs), "time"}, 3);
}

CheckResult check_interrupts(CheckRuns& runs) {
  runs.require_event("cycles");
  PhaseWeights weights(default_profile(runs), "cycles");
  if (weights.measure.evidence != Evidence::kOverflow)
    throw FeatureAbsent("the PMU has no interrupt, so timers read its counters");
  return check_half_of(std::move(weights), 12);  // The core's speed may change from phase to phase.
}

CheckResult check_faults_in(PhaseWeights weights, double tolerance) {
  const double got = weights.of(program::kFaults);
  return verdict(
      std::abs(got - program::kPageFaults) <= tolerance * program::kPageFaults,
      fmt::format("{} ± {:.0f}% in one function", whole(program::kPageFaults), 100 * tolerance),
      whole(got), weights.why("the faults are not on the function that took them"));
}

CheckResult check_faults(CheckRuns& runs) {
  return check_faults_in({default_profile(runs), "page-faults"}, 0.2);
}

CheckResult check_misses(CheckRuns& runs, const std::string& event, std::string_view function) {
  runs.require_event(event);
  PhaseWeights weights(default_profile(runs), event);
  const double got = weights.of(function);
  return verdict(got > 0 && got >= 0.8 * weights.timed.weight, "over 80% in one function",
                 share_text(got, weights.timed.weight),
                 weights.why("the misses are not on the function that makes them"));
}

CheckResult check_cache(CheckRuns& runs) {
  return check_misses(runs, "cache-misses", program::kCache);
}
CheckResult check_prediction(CheckRuns& runs) {
  return check_misses(runs, "branch-misses", program::kBranches);
}

CheckResult check_callers_in(const PhaseWeights& weights) {
  return verdict(weights.called.weight > 0.95 * weights.timed.weight,
                 "over 95% with the right caller",
                 share_text(weights.called.weight, weights.timed.weight),
                 weights.why("stacks are cut short, or wrong"));
}

CheckResult check_stacks(CheckRuns& runs) {
  return check_callers_in({default_profile(runs), "time"});
}

CheckResult check_precise_stacks(CheckRuns& runs) {
  runs.require_capability("precise");
  const RecordOptions options{
      .events = {"cycles:P"}, .frequency = 2000, .call_graph = CallGraph::kDwarf};
  const Profile profile = runs.profile_of("precise", options, program::calls());
  if (profile.info.events.front().attr.precise_ip == 0)
    throw FeatureAbsent("cycles cannot be precise for this user");
  double all = 0;
  double right = 0;
  std::vector<FrameId> frames;
  for (std::size_t cell = 0; cell < profile.cells.size(); ++cell) {
    profile.frames_of(profile.cells[cell].stack, frames);
    const bool is_inner = profile[frames.front()].symbol == program::kInner;
    if (!is_inner && profile[frames.front()].symbol != program::kOuter) continue;
    double samples = 0;
    for (const EventTally& tally : profile.tallies[cell])
      samples += static_cast<double>(tally.samples);
    const auto count = [&](std::string_view name) {
      return std::ranges::count_if(frames, [&](FrameId id) { return profile[id].symbol == name; });
    };
    all += samples;
    if (count(program::kOuter) == 1 && count(program::kInner) == (is_inner ? 1 : 0) &&
        frames.size() > (is_inner ? 3U : 2U))
      right += samples;
  }
  return verdict(right > 0.9 * all, "over 90% with the right callers", share_text(right, all),
                 all > 0 ? "stacks are cut short, or wrong" : "the event gave no samples");
}

CheckResult check_timer_group(CheckRuns& runs) {
  runs.require_event("page-faults");
  const bool has_counter = probe_event_support(runs.kernel(), "instructions") > EventSupport::kNone;
  const Profile& profile = runs.profile_of_phases(
      "timer-led", {.weights = {has_counter ? "instructions,page-faults" : "page-faults"}});
  if (has_counter) {
    const Measure measure = choose_measure(profile, "instructions");
    const double read = measure.attributed.weight;
    if (read <= 0.9 * measure.total()) {
      return verdict(false, "over 90% of the instructions in samples",
                     share_text(read, measure.total()),
                     measure.total() > 0 ? "the timer's samples do not read the counter"
                                         : why_miscounted(0, 1));
    }
  }
  return check_faults_in({profile, "page-faults"}, 0.3);
}

/// How many branches stay within the loop's function, and how many there are in all.
std::pair<double, double> branches_of_loop(CheckRuns& runs, const TraceRequest& request,
                                           std::uint64_t rounds) {
  TraceWalk walk(runs.trace_loop(request, rounds), "", runs.kernel(), nullptr, {});
  double within = 0;
  for (const Edge& edge : count_edges(walk)) {
    if (edge.to != nullptr && edge.from->routine == edge.to->routine &&
        edge.to->routine->symbol == program::kLoop)
      within += static_cast<double>(edge.count);
  }
  if (request.source == TraceSource::kBts && walk.tally().gaps() > 0)
    throw FeatureAbsent("the trace's buffer overflowed; raise ulimit -l");
  return {within, static_cast<double>(walk.tally().branches)};
}

CheckResult check_every_branch(CheckRuns& runs, const TraceRequest& request,
                               std::uint64_t branches) {
  const double got = branches_of_loop(runs, request, branches + 1).first;
  return verdict(got == static_cast<double>(branches), count_of(branches, "branch") + " in a loop",
                 whole(got), "the trace does not hold each branch once");
}

CheckResult check_stepping(CheckRuns& runs) {
  return check_every_branch(
      runs, {.source = TraceSource::kStep, .function = std::string(program::kLoop)}, 200);
}

CheckResult check_bts(CheckRuns& runs) {
  return check_every_branch(runs, {.source = TraceSource::kBts}, 20'000);
}

CheckResult check_lbr(CheckRuns& runs) {
  const auto [within, all] =
      branches_of_loop(runs, {.source = TraceSource::kLbr}, runs.many_rounds());
  return verdict(
      within > 0.8 * all, "over 80% in a loop", share_text(within, all),
      all > 0 ? "the branches are not those that ran" : "the samples' branch stacks are empty");
}

CheckResult check_memory(CheckRuns& runs) {
  runs.require_capability("memory-sampling");
  // Slow loads leave time for few operations, so the usual periods of IBS and SPE would miss them.
  const bool is_pebs = probe_event_support(runs.kernel(), "mem-loads") != EventSupport::kUnknown;
  const RecordOptions options{.period = is_pebs ? 211 : 4096, .memory = true, .min_latency = 50};
  const MemoryProfile profile =
      load_memory_profile({.path = runs.record("memory", options, program::misses())},
                          {.tables = {{AccessKey::kSymbol}}}, runs.kernel());
  double slowest = 0;
  for (const AccessRow& row : profile.tables.front().rows()) {
    if (access_key_label(profile.names, row.place, AccessKey::kSymbol) == program::kCache)
      slowest = row.tally.latencies().most().value_or(0);
  }
  return verdict(slowest >= 50, "a load of 50 cycles or more where the cache misses",
                 whole(slowest) + " cycles",
                 profile.whole.samples() > 0 ? "the slow loads were not seen"
                                             : "the facility opens, but gives no samples");
}

using CheckFunction = CheckResult (*)(CheckRuns&);

constexpr auto kKnownAnswers = std::to_array<std::pair<std::string_view, CheckFunction>>({
    {"instructions", check_instructions},
    {"branches", check_branches},
    {"cycles", check_cycles},
    {"multiplexing", check_multiplexing},
    {"time", check_time},
    {"page-faults", check_faults},
    {"interrupts", check_interrupts},
    {"cache-misses", check_cache},
    {"branch-misses", check_prediction},
    {"timer-led-group", check_timer_group},
    {"stacks", check_stacks},
    {"precise-stacks", check_precise_stacks},
    {"step", check_stepping},
    {"lbr", check_lbr},
    {"bts", check_bts},
    {"memory", check_memory},
});

CheckResult result_of(CheckFunction check, CheckRuns& runs) {
  try {
    return check(runs);
  } catch (const CheckInterrupted&) {
    throw;
  } catch (const FeatureAbsent& absent) {
    return {.reason = absent.what()};
  } catch (const Error& error) {
    return {.status = CheckResult::Status::kFail, .reason = error.what()};
  }
}

}  // namespace

std::vector<CheckResult> run_checks(Kernel& kernel) {
  CheckRuns runs(kernel);
  std::vector<CheckResult> results;
  for (const auto& [name, check] : kKnownAnswers) {
    CheckResult& result = results.emplace_back(result_of(check, runs));
    result.name = name;
    result.reason = runs.without_paths(result.reason);
  }
  return results;
}

}  // namespace pmuprof
