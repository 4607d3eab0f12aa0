// The figures of `pmuprof report`, on recordings whose truth is known.
#include <cmath>
#include <random>

#include "report/profile/measure.hpp"
#include "tests/report/made_recording.hpp"
#include "tests/support/json.hpp"
#include "tests/support/run.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

constexpr std::uint64_t kA = MadeRecording::kInA;
constexpr std::uint64_t kB = MadeRecording::kInB;
constexpr std::uint64_t kC = MadeRecording::kInC;
constexpr std::uint64_t kKernel = MadeRecording::kInKernel;

JsonValue dso_row(const JsonValue& report, std::string_view dso) {
  return report["rows"].find("dso", dso);
}

double rows_sum(const JsonValue& report, std::string_view field) {
  double sum = 0;
  for (const JsonValue& row : report["rows"].items()) sum += row[field].number();
  return sum;
}

FinalCount counted_for(std::uint64_t value, Nanos running_ms) {
  return {value, 100 * kMillisecond, running_ms * kMillisecond};
}

TEST_CASE("deltas weigh functions, while time is a share of samples", "[report]") {
  MadeRecording made({{"cpu-clock:u", "page-faults:u"}, {"dummy"}});
  made.add({.ip = kA, .amounts = {3 * kMillisecond, 18}}, 50);
  made.add({.ip = kB, .amounts = {kMillisecond, 0}}, 50);
  const std::string path = made.write({.counts = {{}, counted_for(1000, 100), {}},
                                       .cpu_time = 200 * kMillisecond,
                                       .kernel_time = 90 * kMillisecond});
  const JsonValue report = report_json(path, {"--weight=faults"});
  CHECK(report["weight"].text() == "page-faults:u");
  CHECK(report["attribution"].text() == "delta");
  CHECK(report["weight_total"].integer() == 1000);
  CHECK(report["events"].size() == 3);
  CHECK(report["events"][0]["total"].integer() == 200 * kMillisecond);
  CHECK(report["events"][1]["samples"].integer() == 50);
  CHECK(report["events"][1]["total"].integer() == 900);
  CHECK(report["rows"][0]["percent"].number() == Approx(90));
  CHECK(report["rows"][0]["time_percent"].number() == Approx(50));
  CHECK(report["rows"][0]["symbol"].is_null());
  CHECK(report["rows"][1]["unattributed"].boolean());
  CHECK(report["rows"][1]["comm"].is_null());
  CHECK(report["rows"][1]["weights"][1].integer() == 100);
  CHECK(report["coverage"]["sampled_ns"].integer() == 100 * kMillisecond);
  CHECK(report["coverage"]["unseen_kernel_ns"].integer() == 90 * kMillisecond);
  CHECK(dso_row(report_json(path), "b.so")["percent"].number() == Approx(50));
  CHECK_FALSE(contains(pmuprof({"report", "-i", path}).out, "dummy"));
}

TEST_CASE("a delta across lost records is charged to no function", "[report]") {
  MadeRecording made({{"cpu-clock", "page-faults"}});
  made.add({.ip = kA, .amounts = {kMillisecond, 10}}, 5);
  made.lose(7);
  made.add({.ip = kB, .amounts = {kMillisecond, 900}});
  made.add({.ip = kB, .amounts = {kMillisecond, 50}});
  const JsonValue report = report_json(made.write(), {"--weight=page-faults"});
  CHECK(report["lost"].integer() == 7);
  CHECK(dso_row(report, "b.so")["weight"].integer() == 50);
  CHECK(report["rows"][0]["unattributed"].boolean());
  CHECK(report["rows"][0]["weight"].integer() == 900);
}

TEST_CASE("multiplexed groups are scaled, and their time is counted once", "[report]") {
  MadeRecording made(
      {{"cpu-clock", "cycles"}, {"cpu-clock", "instructions"}, {"cpu-clock", "branches"}});
  made.add({.event = 0, .amounts = {kMillisecond, 100}}, 25);
  made.add({.event = 2, .amounts = {kMillisecond, 200}}, 75);
  const std::string path =
      made.write({.counts = {counted_for(0, 25), counted_for(2500, 25), counted_for(0, 75),
                             counted_for(15000, 75), counted_for(0, 0), counted_for(0, 0)}});
  CHECK(report_json(path)["weight_total"].number() == Approx(100 * kMillisecond));
  const JsonValue report = report_json(path, {"--weight=cycles"});
  CHECK(report["weight_total"].number() == Approx(10000));
  CHECK(report["events"][1]["ratio"].number() == Approx(0.25));
  CHECK(report["rows"][0]["ratios"]["IPC"].number() == Approx(2));
  CHECK(report["rows"][0]["weights"][5].is_null());
  CHECK(report.warns("multiplexed"));
  CHECK(report.warns("never-ran"));
  CHECK(report_json(path, {"--weight=branches"})["rows"][0]["percent"].is_null());
  CHECK_CONTAINS(pmuprof({"report", "-i", path}).out, "branches never ran");
}

TEST_CASE("the core types of a hybrid CPU are summed", "[report]") {
  MadeRecording made({{"cpu-clock:u", "cpu_core/cache-misses/u", "page-faults:u"},
                      {"cpu-clock:u", "cpu_atom/cache-misses/u", "page-faults:u"}});
  made.add({.event = 0, .ip = kA, .amounts = {kMillisecond, 10, 1}}, 30);
  made.add({.event = 3, .ip = kB, .amounts = {kMillisecond, 10, 1}}, 10);
  const std::string path = made.write();
  CHECK(report_json(path)["weight_total"].number() == Approx(40 * kMillisecond));
  CHECK(report_json(path, {"--weight=cache-misses"})["weight_total"].integer() == 400);
  CHECK(report_json(path, {"--weight=page-faults"})["weight_total"].integer() == 40);
  CHECK(report_json(path, {"--weight=cpu_atom/cache-misses/"})["weight_total"].integer() == 100);
}

TEST_CASE("a weight that is ambiguous, missing or misspelt is explained", "[report]") {
  MadeRecording made({{"cycles:u"}, {"cycles:k"}, {"branches"}, {"branches"}});
  for (std::size_t event = 1; event < 4; ++event) made.add({.event = event, .amounts = {event}});
  const std::string path = made.write();
  const auto weigh = [&](const std::string& name) {
    return pmuprof({"report", "-i", path, "--weight", name});
  };
  CHECK(report_json(path)["weight"].text() == "cycles:k");
  CHECK(report_json(path)["rows"][0]["time_percent"].is_null());
  CHECK(report_json(path, {"--weight=branches#2"})["weight_total"].integer() == 3);
  CHECK(weigh("cycles").code == 2);
  CHECK_CONTAINS(weigh("cycles").err, "cycles:u, cycles:k");
  CHECK_CONTAINS(weigh("branches#3").err, "branches#1, branches#2");
  CHECK_CONTAINS(weigh("cylces").err, "Did you mean cycles?");
  const Outcome missing = weigh("cache-misses");
  CHECK(missing.code == 1);
  CHECK_CONTAINS(missing.err, "it has cycles:u, cycles:k, branches#1");
  CHECK_CONTAINS(missing.err, "pmuprof record --weight cache-misses -- ./app 'a b'");
}

TEST_CASE("filters pick rows and leave the base of percentages alone", "[report]") {
  MadeRecording made({{"cycles"}});
  made.name_thread(Tid{101}, "worker");
  made.add({.ip = kA, .amounts = {1}}, 60);
  made.add({.ip = kB, .amounts = {1}, .tid = Tid{101}, .cpu = Cpu{3}}, 40);
  const std::string path = made.write();
  const auto kept = [&](const std::vector<std::string>& flags) {
    return rows_sum(report_json(path, flags), "percent");
  };
  CHECK(kept({"-c", "worker"}) == Approx(40));
  CHECK(kept({"--dsos", "/nowhere/a.so,c.so"}) == Approx(60));
  CHECK(kept({"--tid", "101"}) == Approx(40));
  CHECK(kept({"--pid", "100"}) == Approx(100));
  CHECK(kept({"--time", "1.011,1.020"}) == Approx(10));
  CHECK(kept({"--time", ",1.005 1.096,"}) == Approx(10));
  CHECK(kept({"--time", "50%/2"}) == Approx(50));
  CHECK(kept({"--time", "0%-10%,80%-100%"}) == Approx(30));
  CHECK(kept({"--percent-limit", "50"}) == Approx(60));
  CHECK(report_json(path, {"--pid", "7"}).warns("no-match"));
  CHECK(report_json(path, {"--sort", "pid"})["rows"].size() == 1);
  const JsonValue second = report_json(path, {"--sort", "tid,cpu"})["rows"][1];
  CHECK(second["tid"].integer() == 101);
  CHECK(second["cpu"].integer() == 3);
  for (const char* const flag : {"--time=2,1", "--time=50%/3", "--sort=colour", "--pid=x"}) {
    CHECK(pmuprof({"report", "-i", path, flag}).code == 2);
  }
}

TEST_CASE("children count recursion once, and a caller is found before its return", "[report]") {
  MadeRecording made({{"cycles"}}, PERF_SAMPLE_CALLCHAIN);
  made.add({.ip = kB, .amounts = {3}, .chain = {PERF_CONTEXT_USER, kB, kC, kB, kC, kA}});
  made.add({.ip = kC, .amounts = {1}, .chain = {PERF_CONTEXT_USER, kC, MadeRecording::kStartOfB}});
  const std::string path = made.write();
  const JsonValue report = report_json(path);
  CHECK(dso_row(report, "a.so")["children_percent"].number() == Approx(100));
  CHECK(dso_row(report, "a.so")["percent"].number() == 0);
  CHECK(dso_row(report, "b.so")["children_percent"].number() == Approx(75));
  CHECK(dso_row(report, "c.so")["children_percent"].number() == Approx(100));
  CHECK_FALSE(report_json(path, {"--no-children"})["rows"][0].has("children_percent"));
  CHECK(pmuprof({"report", "-i", path, "--format=folded"}).out ==
        "app;[a.so];[c.so] 1\napp;[a.so];[c.so];[b.so];[c.so];[b.so] 3\n");
  const std::string text = pmuprof({"report", "-i", path}).out;
  CHECK_CONTAINS(text, "└ [a.so]");
  CHECK(text.ends_with("25.0%    [c.so]\n 75.0%  75.0%    [b.so]\n"));
  CHECK_CONTAINS(pmuprof({"report", "-i", path, "-g", "callee"}).out, "75.0% └ [c.so]");
  CHECK_FALSE(contains(pmuprof({"report", "-i", path, "-g", "none"}).out, "└"));
}

TEST_CASE("kernel work is folded into the user code that caused it", "[report]") {
  const std::uint64_t fields =
      GENERATE(as<std::uint64_t>(), 0, PERF_SAMPLE_CALLCHAIN, PERF_SAMPLE_REGS_USER);
  MadeRecording made({{"cycles"}}, fields);
  made.add({.ip = kKernel,
            .amounts = {9},
            .chain = {PERF_CONTEXT_KERNEL, kKernel, PERF_CONTEXT_USER, kB, kA},
            .user_ip = kB});
  made.add({.ip = kKernel, .amounts = {1}, .chain = {PERF_CONTEXT_KERNEL, kKernel}});
  const std::string path = made.write();
  CHECK(dso_row(report_json(path), "[kernel.kallsyms]")["weight"].integer() == 10);
  const JsonValue folded = report_json(path, {"--fold-kernel"});
  CHECK(folded.warns("cannot-fold-kernel") == (fields == 0));
  CHECK(folded["rows"][0]["dso"].text() == (fields == 0 ? "[kernel.kallsyms]" : "b.so"));
  CHECK(dso_row(folded, "[kernel.kallsyms]")["weight"].integer() == (fields == 0 ? 10 : 1));
}

TEST_CASE("the stated error holds the truth about 95 times in 100", "[report]") {
  constexpr int kRuns = 2000;
  const double truth = GENERATE(0.01, 0.3);
  std::mt19937 random(7);
  std::exponential_distribution<double> amount(0.01);
  std::bernoulli_distribution in_row(truth);
  int held = 0;
  for (int run = 0; run < kRuns; ++run) {
    Measure measure;
    EventTally row;
    for (int sample = 0; sample < 500; ++sample) {
      const double weight = amount(random);
      measure.attributed.add_sample(weight);
      if (in_row(random)) row.add_sample(weight);
    }
    held += std::abs(measure.percent(row.weight) - 100 * truth) <= measure.error(row) ? 1 : 0;
  }
  CHECK(held > kRuns * 0.93);
  if (truth > 0.1) CHECK(held < kRuns * 0.98);
}

TEST_CASE("an arm64 recording of three events is weighed by periods", "[report]") {
  const auto path = corpus_file("arm64-three-events-4.0.data");
  SKIP_UNLESS(path, kNoCorpus);
  const JsonValue report = report_json(*path, {"--weight=cache-misses"});
  CHECK(report["attribution"].text() == "direct");
  CHECK(report["events"].find("name", "cache-misses")["samples"].integer() == 225);
  CHECK(report["weight_total"].integer() == 33054);
  CHECK(rows_sum(report, "samples") == 225);
  CHECK(rows_sum(report, "weight") == 33054);
}

}  // namespace
}  // namespace pmuprof::test
