// Multiplexed counts of programs whose events do not follow the anchor.
#include <cmath>
#include <numeric>
#include <random>

#include "core/base/text.hpp"
#include "tests/fake/fake_kernel.hpp"
#include "tests/support/json.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/run.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

std::string raw_event(std::size_t index) { return "r1" + std::to_string(10 + index); }

/// The first event runs against the instructions, and the second ignores them: the first two phases
/// have the same rate of instructions. The others have a rate of their own in each phase.
Program phased_program(std::size_t events, Nanos longest, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Thread thread{.turns = {}, .work = kSecond, .order = Thread::Order::kRandom};
  for (const double instructions : {3000.0, 3000.0, 800.0, 9000.0, 5500.0}) {
    Turn turn{.length = longest / 10,
              .rates = {{"instructions", instructions}, {"cycles", 3000}},
              .longest = longest};
    for (std::size_t event = 2; event < events; ++event)
      turn.rates[raw_event(event)] = std::pow(10, static_cast<double>(random() % 2000) / 1000);
    turn.rates[raw_event(0)] = 100'000 / instructions;
    turn.rates[raw_event(1)] = thread.turns.empty() ? 50 : 5;
    thread.turns.push_back(turn);
  }
  return {.threads = {thread}};
}

std::string raw_events(std::size_t events) {
  std::vector<std::string> names(events);
  for (std::size_t event = 0; event < events; ++event) names[event] = raw_event(event);
  return join(names, ",");
}

struct Errors {
  std::vector<double> of_estimates;     ///< Summed over runs, by event.
  std::vector<double> of_time_scaling;  ///< Of the same counts.
  std::size_t held = 0;
  std::size_t anchored = 0;
};

constexpr std::size_t kRuns = 30;

Errors errors_of(const Machine& machine, std::size_t events, Nanos longest,
                 const std::string& scaling) {
  Errors errors{std::vector<double>(events), std::vector<double>(events)};
  for (std::uint64_t seed = 1; seed <= kRuns; ++seed) {
    FakeKernel kernel(machine, phased_program(events, longest, seed), seed);
    const JsonValue counts =
        parse_json(pmuprof_on(kernel, {"stat", "--format=json", "-o", "-", "--scaling", scaling,
                                       "-e", raw_events(events), "simulated"})
                       .out)["events"];
    for (std::size_t event = 0; event < events; ++event) {
      const JsonValue count = counts[event];
      const double truth = kernel.truth().count(raw_event(event), {.user_only = true});
      errors.of_estimates[event] += std::abs((count["value"].number() / truth) - 1);
      errors.of_time_scaling[event] +=
          std::abs((count["raw"].number() / count["ratio"].number() / truth) - 1);
      errors.held += count["low"].number() <= truth && truth <= count["high"].number();
      errors.anchored += count["scaled_by"].text() != "time";
    }
  }
  return errors;
}

double sum_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

}  // namespace

TEST_CASE("an anchor beats time on events that are not proportional to it", "[stat][scaling]") {
  const auto [machine, events] = GENERATE(
      table<Machine, std::size_t>({{arm_neoverse(), 18}, {skylake_server(), 12}, {amd_zen(), 12}}));
  const Nanos longest = GENERATE(as<Nanos>(), 8, 30, 100) * kMillisecond;
  const Errors ours = errors_of(machine, events, longest, "anchor");
  const Errors perfs = errors_of(machine, events, longest, "time");
  const auto counts = static_cast<double>(kRuns * events);
  CAPTURE(events, longest, sum_of(ours.of_estimates) / counts,
          sum_of(ours.of_time_scaling) / counts, sum_of(perfs.of_estimates) / counts, ours.held);
  CHECK(ours.anchored == kRuns * events);
  CHECK(perfs.anchored == 0);
  CHECK(static_cast<double>(ours.held) >= 0.9 * counts);
  CHECK(sum_of(ours.of_estimates) <= 0.7 * sum_of(perfs.of_estimates));
  // Much of that gain is from packing the groups, which helps scaling by time too.
  CHECK(sum_of(ours.of_estimates) <= 0.9 * sum_of(ours.of_time_scaling));
  for (const std::vector<double>& by_time : {perfs.of_estimates, ours.of_time_scaling}) {
    for (std::size_t event = 0; event < events; ++event) {
      CAPTURE(event);
      CHECK(ours.of_estimates[event] <= 1.25 * by_time[event]);
    }
  }
}

TEST_CASE("one event too many takes an anchor only on a counter of its own", "[stat][scaling]") {
  const Nanos longest = 30 * kMillisecond;
  const Errors with_fixed_counter = errors_of(skylake_server(), 5, longest, "anchor");
  CHECK(with_fixed_counter.anchored == kRuns * 5);
  CHECK(with_fixed_counter.held >= kRuns * 5 * 9 / 10);
  CHECK(sum_of(with_fixed_counter.of_estimates) < sum_of(with_fixed_counter.of_time_scaling));
  CHECK(errors_of(amd_zen(), 7, longest, "anchor").anchored == 0);
}

TEST_CASE("a recording's multiplexed totals are scaled by an anchor", "[scaling]") {
  const std::string flag = GENERATE("-e", "--weight");
  constexpr std::size_t kEvents = 12;
  const ScratchDir scratch;
  double ours = 0;
  double by_time = 0;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    FakeKernel kernel(skylake_server(), phased_program(kEvents, 30 * kMillisecond, seed), seed);
    REQUIRE(pmuprof_on(kernel, {"record", "--seed=1", "-o", scratch / "perf.data", flag,
                                raw_events(kEvents), "simulated"})
                .code == 0);
    for (std::size_t index = 0; index < kEvents; ++index) {
      const double truth = kernel.truth().count(raw_event(index), {.user_only = true});
      const JsonValue report = report_json(scratch / "perf.data", {"--weight", raw_event(index)});
      const JsonValue event = report["events"].find("name", report["weight"].text());
      CHECK(event["scaled_by"].text() == "anchor");
      ours += std::abs((report["weight_total"].number() / truth) - 1);
      by_time += std::abs((event["counted"].number() / event["ratio"].number() / truth) - 1);
    }
  }
  CAPTURE(flag);
  CHECK(ours < 0.9 * by_time);
}

}  // namespace pmuprof::test
