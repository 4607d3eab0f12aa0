#include <algorithm>
#include <cmath>
#include <random>

#include "core/base/text.hpp"
#include "report/counts/comparison.hpp"
#include "report/counts/metrics.hpp"
#include "report/counts/stat_formats.hpp"
#include "report/metrics/statistics.hpp"
#include "tests/support/json.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

StatEvent exactly_counted(std::string name, std::uint64_t count, std::size_t group) {
  const auto value = static_cast<double>(count);
  return {.name = std::move(name),
          .group = group,
          .total = {CountStatus::kExact, count, value, kSecond, kSecond, value, value}};
}

/// It ran for a quarter of the time, and is good to 4%.
StatEvent partly_counted(std::string name, std::uint64_t count, std::size_t group) {
  const auto value = static_cast<double>(count);
  return {.name = std::move(name),
          .group = group,
          .total = {CountStatus::kScaled, count / 4, value, kSecond, kSecond / 4, 0.96 * value,
                    1.04 * value}};
}

StatEvent never_counted(std::string name, std::size_t group) {
  return {.name = std::move(name),
          .group = group,
          .total = {.enabled = kSecond},
          .reason = "it had no turn",
          .cure = "use --exact"};
}

StatResult result_with(std::vector<StatEvent> events) {
  return {.subject = "./work", .elapsed = 2 * kSecond, .events = std::move(events)};
}

std::optional<DerivedMetric> metric_called(std::string_view name, std::vector<StatEvent> events) {
  std::vector<Count> counts;
  counts.reserve(events.size());
  for (const StatEvent& event : events) counts.push_back(event.total);
  for (const DerivedMetric& metric :
       derived_metrics_of(result_with(std::move(events)), counts, 2 * kSecond)) {
    if (metric.name == name) return metric;
  }
  return std::nullopt;
}

/// Interleaved runs on a machine whose load drifts, and now and then triples a run. The last event
/// is a handful of context switches.
class SimulatedRuns {
 public:
  explicit SimulatedRuns(unsigned seed) : random_(seed) {}

  std::vector<Change> compare(std::size_t runs, double factor, double disturbed) {
    constexpr std::size_t kEvents = 9;
    std::array<StatResult, 2> sides;
    for (StatResult& side : sides) side.events.resize(kEvents);
    for (std::size_t run = 0; run < runs; ++run) {
      const double load = 1 + 0.3 * uniform();
      for (std::size_t side = 0; side < sides.size(); ++side) {
        const double size = 1e8 * load * (side == 1 ? factor : 1) * (uniform() < disturbed ? 3 : 1);
        sides.at(side).run_elapsed.push_back(static_cast<Nanos>(size * noise()));
        for (StatEvent& event : sides.at(side).events) event.run_values.push_back(size * noise());
        sides.at(side).events.back().run_values.back() = std::floor(-std::log(uniform()));
      }
    }
    return compare_runs(sides[0], sides[1]);
  }

 private:
  double uniform() { return (static_cast<double>(random_()) + 0.5) / 0x1p32; }
  /// Skewed upwards, with a deviation of 2%.
  double noise() { return 1 - 0.02 * std::log(uniform()); }

  std::mt19937 random_;
};

StatResult result_of_runs(std::vector<double> values) {
  StatResult result = result_with({exactly_counted("page-faults", 1, 0)});
  result.runs = values.size();
  result.run_elapsed.assign(values.size(), kSecond);
  result.events[0].run_values = std::move(values);
  return result;
}

Change change_between(std::vector<double> a, std::vector<double> b) {
  return compare_runs(result_of_runs(std::move(a)), result_of_runs(std::move(b))).back();
}

}  // namespace

TEST_CASE("Student's t matches the tables", "[statview]") {
  CHECK(student_t_quantile(0.975, 1) == Approx(12.7062));
  CHECK(student_t_quantile(0.975, 9) == Approx(2.26216));
  CHECK(student_t_quantile(0.9995, 2) == Approx(31.5991));
  CHECK(student_t_quantile(0.025, 1e9) == Approx(-1.95996));
  const std::vector<double> values = {1e15 + 1, 1e15 + 2, 1e15 + 3};
  CHECK(squared(standard_error_of(values)) == Approx(1.0 / 3));
}

TEST_CASE("a metric needs events that saw the same code", "[statview]") {
  const auto ipc = [](StatEvent instructions, StatEvent cycles) {
    return metric_called("ipc", {std::move(instructions), std::move(cycles)});
  };
  const StatEvent whole = exactly_counted("instructions", 300, 0);
  const StatEvent part = partly_counted("instructions", 300, 0);
  CHECK(ipc(whole, exactly_counted("cpu-cycles", 200, 1)).value().value == 1.5);
  CHECK_FALSE(ipc(whole, exactly_counted("cycles", 200, 1)).value().estimated);
  CHECK(ipc(part, partly_counted("cycles", 200, 0)).value().estimated);
  CHECK_FALSE(ipc(part, partly_counted("cycles", 200, 1)));
  CHECK_FALSE(ipc(part, exactly_counted("cycles", 200, 1)));
  CHECK_FALSE(ipc(whole, never_counted("cycles", 0)));
  CHECK_FALSE(ipc(whole, exactly_counted("cycles", 0, 0)));

  StatEvent other = exactly_counted("cycles", 200, 0);
  SECTION("privilege") { other.attr.exclude_kernel = 1; }
  SECTION("core type") { other.pmu = "cpu_atom"; }
  SECTION("cgroup") { other.cgroup = "web"; }
  CHECK_FALSE(ipc(whole, other));
}

TEST_CASE("metrics have the right values", "[statview]") {
  const auto value = [](std::string_view name, std::vector<StatEvent> events) {
    return metric_called(name, std::move(events)).value().value;
  };
  CHECK(value("ghz", {partly_counted("cycles", 3 * kSecond, 0)}) == 3);
  CHECK(value("branch-miss-rate",
              {exactly_counted("branches", 100, 0), exactly_counted("branch-misses", 5, 1),
               exactly_counted("branches", 50, 1)}) == 10);
  CHECK(value("topdown-frontend-bound", {exactly_counted("topdown-retiring", 400, 0),
                                         exactly_counted("topdown-bad-spec", 100, 0),
                                         exactly_counted("topdown-fe-bound", 200, 0),
                                         exactly_counted("topdown-be-bound", 300, 0)}) == 20);
  const std::vector<StatEvent> older = {exactly_counted("topdown-total-slots", 1000, 0),
                                        exactly_counted("topdown-slots-issued", 500, 0),
                                        exactly_counted("topdown-slots-retired", 400, 0),
                                        exactly_counted("topdown-fetch-bubbles", 200, 0),
                                        exactly_counted("topdown-recovery-bubbles", 50, 0)};
  CHECK(value("topdown-bad-speculation", older) == 15);
  CHECK(value("topdown-backend-bound", older) == 25);
}

TEST_CASE("every format tells exact, scaled and missing counts apart", "[statview]") {
  const StatResult result = result_with(
      {exactly_counted("page-faults", 9'007'199'254'740'993, 0),
       partly_counted("instructions", 1'234'567'890, 1), partly_counted("cycles", 617'283'945, 1),
       never_counted("branches", 2), never_counted("branches", 3)});

  const std::string text = render_stat(result, {});
  CHECK_CONTAINS(text, "9,007,199,254,740,993  page-faults");
  CHECK_CONTAINS(text, "~1,230,000,000  instructions  ±4.0%  ran 25.0%  ~2.00 instructions per");
  CHECK_CONTAINS(text, "not counted  branches\n");
  CHECK_CONTAINS(text, "Not counted: branches (2 times): it had no turn\n  use --exact\n");
  CHECK(text.find("no turn") == text.rfind("no turn"));

  const std::string narrow = render_stat(result, {.style = {.width = 60}});
  CHECK_CONTAINS(narrow, "~2.00 instructions per cycle");
  for (const std::string_view line : split(narrow, '\n')) CHECK(display_width(line) <= 60);

  const JsonValue json = parse_json(render_stat(result, {.format = StatFormat::kJson}));
  CHECK(json["events"][0]["value"].integer() == 9'007'199'254'740'993);
  CHECK(json["events"][1]["ratio"].number() == 0.25);
  CHECK(json["events"][3]["status"].text() == "not-counted");
  CHECK(json["events"][3]["value"].is_null());
  CHECK(json["metrics"].find("name", "ipc")["value"].number() == 2);

  const std::string csv = render_stat(result, {.format = StatFormat::kPerfCsv, .separator = ";"});
  CHECK_CONTAINS(csv, "\n1234567890;;instructions;250000000;25.00;2.00;insn per cycle\n");
  CHECK_CONTAINS(csv, "\n<not counted>;;branches;0;0.00;;\n");
}

TEST_CASE("events refused for one reason share a note", "[statview]") {
  StatResult result = result_with({never_counted("cycles", 0), never_counted("branches", 1)});
  for (StatEvent& event : result.events) {
    event.reason = "cannot count " + event.name + ": no PMU";
    event.cure = "Get one.\nOr do without.";
  }
  CHECK_CONTAINS(render_stat(result, {}),
                 "cycles, branches: no PMU\n  Get one.\n  Or do without.\n");
}

TEST_CASE("a comparison says when it is too rough to show a change", "[statview]") {
  const StatResult a = result_of_runs({1, 1, 1});
  StatResult b = a;
  CHECK_FALSE(contains(render_stat_comparison(a, b, {}), "vary enough"));
  b.run_elapsed[1] = 2 * kSecond;
  CHECK_CONTAINS(render_stat_comparison(a, b, {}), "vary enough");
}

TEST_CASE("a thread's name cannot break a line", "[statview]") {
  StatResult result = result_with({exactly_counted("page-faults", 7, 0)});
  result.parts = {{.tid = Tid{5}, .comm = "a\"\n\x1b", .counts = {result.events[0].total}}};
  CHECK(parse_json(render_stat(result, {.format = StatFormat::kPerfJson}))["thread"].text() ==
        "a\"\n\x1b-5");
  CHECK(std::ranges::count(render_stat(result, {.format = StatFormat::kPerfCsv}), '\n') == 1);
  CHECK_FALSE(contains(render_stat(result, {}), "\x1b"));
}

TEST_CASE("identical commands seldom differ in any row", "[statview]") {
  const std::size_t runs = GENERATE(3U, 10U, 20U);
  const double disturbed = GENERATE(0.0, 0.2);
  SimulatedRuns simulation(1);
  int alarms = 0;
  for (int trial = 0; trial < 500; ++trial) {
    const auto differs = [](const Change& c) { return c.verdict != Verdict::kNoDifference; };
    if (std::ranges::any_of(simulation.compare(runs, 1, disturbed), differs)) ++alarms;
  }
  CAPTURE(runs, disturbed);
  CHECK(alarms <= 10);  // A risk of 1% makes 5, give or take 5.
}

TEST_CASE("a change of 10% is found, and lies in the interval", "[statview]") {
  const std::size_t runs = GENERATE(10U, 20U);
  const double disturbed = runs == 10 ? 0 : 0.05;
  SimulatedRuns simulation(2);
  int found = 0;
  int held = 0;
  for (int trial = 0; trial < 200; ++trial) {
    const Change elapsed = simulation.compare(runs, 1.1, disturbed).front();
    if (elapsed.verdict == Verdict::kHigher) ++found;
    if (elapsed.percent && elapsed.percent->low <= 10 && elapsed.percent->high >= 10) ++held;
  }
  CAPTURE(runs);
  CHECK(found >= 180);
  CHECK(held >= 196);
}

TEST_CASE("a sure but negligible change is no difference", "[statview]") {
  CHECK(change_between({75, 75, 75}, {76, 76, 76}).verdict == Verdict::kNoDifference);
  CHECK(change_between({1e6, 1e6}, {1.001e6, 1.001e6}).verdict == Verdict::kNoDifference);
  CHECK(change_between({0, 0, 0}, {0, 0, 0}).verdict == Verdict::kNoDifference);
  CHECK(change_between({100, 100}, {90, 90}).verdict == Verdict::kLower);
  CHECK(change_between({100}, {200}).verdict == Verdict::kUnknown);
  CHECK(change_between({100, 100}, {}).verdict == Verdict::kUnknown);
  CHECK_FALSE(change_between({0, 0}, {9, 9}).percent);

  const StatResult a = result_of_runs({100, 100, 100});
  const StatResult b = result_of_runs({150, 150, 150});
  CHECK_CONTAINS(render_stat_comparison(a, b, {}), "+50.0% to +50.0%  B has more");
  const JsonValue json = parse_json(render_stat_comparison(a, b, {.format = StatFormat::kJson}));
  CHECK(json["comparison"][0]["verdict"].text() == "no difference");
  CHECK(json["comparison"][1]["change_percent"].number() == 50);
}

}  // namespace pmuprof::test
