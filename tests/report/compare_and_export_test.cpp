// Several recordings at once, added or compared, and what other viewers get.
#include <sstream>

#include "cmd/cli.hpp"
#include "tests/fake/fake_kernel.hpp"
#include "tests/report/made_recording.hpp"
#include "tests/support/host.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

/// Three functions take 100 turns each on a simulated machine.
class SimulatedRun {
 public:
  explicit SimulatedRun(std::uint64_t seed, Nanos alpha_turn = 5 * kMillisecond) {
    constexpr Nanos kTurn = 5 * kMillisecond;
    const std::vector<Turn> turns = {{.function = "alpha", .length = alpha_turn},
                                     {.function = "beta", .length = kTurn},
                                     {.function = "zeta", .length = kTurn}};
    FakeKernel kernel(skylake_server(),
                      {.threads = {{.turns = turns, .work = 100 * (alpha_turn + (2 * kTurn))}}},
                      seed);
    const Outcome outcome =
        pmuprof_on(kernel, {"record", "--call-graph", "fp", "-o", path(), "--", "simulated"});
    INFO(outcome.err);
    REQUIRE(outcome.code == 0);
  }

  [[nodiscard]] std::string path() const { return scratch_ / "perf.data"; }

 private:
  ScratchDir scratch_;
};

std::string output_of(const std::vector<std::string>& arguments) {
  const Outcome outcome = pmuprof(arguments);
  INFO(outcome.err);
  REQUIRE(outcome.code == 0);
  return outcome.out;
}

JsonValue diff_json(const std::string& before, const std::string& after,
                    const std::string& weight) {
  return parse_json(output_of({"diff", before, after, "--weight", weight, "--format", "json"}));
}

double sum_of_numbers(const JsonValue& numbers) {
  double sum = 0;
  for (const JsonValue& number : numbers.items()) sum += number.number();
  return sum;
}

TEST_CASE("diff finds the function whose work doubled, and no other", "[diff][slow]") {
  const std::uint64_t seed = GENERATE(1U, 2U, 3U);
  const SimulatedRun before(seed);
  const SimulatedRun after(seed + 10, 10 * kMillisecond);
  for (const char* const weight : {"time", "instructions"}) {
    const JsonValue diff = diff_json(before.path(), after.path(), weight);
    INFO(diff.dump());
    CHECK(diff["rows"][0]["symbol"].text() == "alpha");
    CHECK(diff["rows"][0]["change_percent"].number() == Approx(100).margin(10));
    for (const JsonValue& row : diff["rows"].items()) {
      CHECK(row["significant"].boolean() ==
            (row["symbol"].dump() == diff["rows"][0]["symbol"].dump()));
    }
  }
  CHECK_CONTAINS(output_of({"diff", before.path(), after.path()}), "1 of 3 functions");
  CHECK_CONTAINS(output_of({"diff", before.path(), after.path(), "-S", "beta"}), "0 of 1 function");
  const std::string svg = output_of({"diff", before.path(), after.path(), "--format", "svg"});
  CHECK_CONTAINS(svg, "alpha +");
  CHECK_FALSE(contains(svg, "beta +"));
}

TEST_CASE("what a coarse recording missed is no change", "[diff]") {
  MadeRecording coarse({{"cycles"}});
  coarse.add({.amounts = {10'000}}, 10);
  MadeRecording fine({{"cycles"}});
  fine.add({.amounts = {100}}, 1000);
  fine.add({.ip = MadeRecording::kInB, .amounts = {100}}, 50);
  fine.add({.ip = MadeRecording::kInC, .amounts = {100}}, 2000);
  const JsonValue rows = diff_json(coarse.write(), fine.write(), "cycles")["rows"];
  CHECK_FALSE(rows.find("dso", "a.so")["significant"].boolean());
  CHECK_FALSE(rows.find("dso", "b.so")["significant"].boolean());
  CHECK(rows.find("dso", "c.so")["significant"].boolean());
  CHECK(rows.find("dso", "c.so")["change_percent"].is_null());
}

TEST_CASE("diff refuses what it cannot compare", "[diff]") {
  MadeRecording cycles({{"cycles"}});
  cycles.add({.amounts = {5}});
  MadeRecording faults({{"page-faults"}});
  faults.add({.amounts = {5}});
  const std::string path = cycles.write();
  CHECK_CONTAINS(pmuprof({"diff", path, faults.write()}).err, "has no event 'cycles'");
  CHECK(pmuprof({"diff", path}).code == 2);
  CHECK(pmuprof({"diff", path, path + ".absent"}).code == 1);
}

TEST_CASE("a merged report has the sum of its files' totals", "[merge]") {
  const SimulatedRun first(1);
  const SimulatedRun second(2, 10 * kMillisecond);
  const SimulatedRun third(3);
  for (const char* const weight : {"time", "instructions"}) {
    const JsonValue merged =
        report_json(first.path(), {"-i", second.path(), third.path(), "--weight", weight});
    const JsonValue by_file = report_json(
        first.path(), {second.path(), third.path(), "--weight", weight, "--sort", "host,file"});
    double total = 0;
    double alpha = 0;
    std::uint64_t samples = 0;
    for (const std::string& path : {first.path(), second.path(), third.path()}) {
      const JsonValue own = report_json(path, {"--weight", weight});
      total += own["weight_total"].number();
      alpha += symbol_sum(own, "alpha", "weight");
      samples += own["samples"].integer();
      CHECK(by_file["rows"].find("file", path)["weight"].number() ==
            Approx(own["weight_total"].number()).epsilon(0.01));
    }
    CHECK(merged["weight_total"].number() == Approx(total));
    CHECK(merged["samples"].integer() == samples);
    CHECK(merged["rows"].find("symbol", "alpha")["weight"].number() == Approx(alpha));
  }
  CHECK_CONTAINS(pmuprof({"report", first.path(), first.path()}).err, "given twice");
}

TEST_CASE("each merged file is scaled for itself, and its gaps are named", "[merge]") {
  MadeRecording shared({{"cycles"}, {"page-faults"}});
  shared.add({.amounts = {100}});
  shared.add({.event = 1, .amounts = {7}});
  const std::string first = shared.write({.counts = {FinalCount{100, 4000, 1000}, std::nullopt}});
  MadeRecording whole({{"cpu-cycles"}});
  whole.add({.ip = MadeRecording::kInB, .amounts = {100}});
  const std::string second = whole.write({.counts = {FinalCount{100, 1000, 1000}}});
  const JsonValue merged = report_json(first, {second});
  CHECK(merged["rows"].find("dso", "a.so")["weight"].number() == Approx(400));
  CHECK(merged["rows"].find("dso", "b.so")["weight"].number() == Approx(100));
  CHECK(merged["events"][0]["total"].integer() == 200);
  CHECK(merged.warns("multiplexed"));
  CHECK_CONTAINS(merged["warnings"].find("code", "event-missing")["message"].text(),
                 "page-faults was not counted in " + second);

  const std::string bytes = read_whole_file(second);
  write_whole_file(second, bytes.substr(0, bytes.size() - 8));
  const JsonValue partial = report_json(first, {second});
  CHECK_FALSE(partial["complete"].boolean());
  CHECK_CONTAINS(partial["warnings"].find("code", "partial-file")["message"].text(), second);
}

TEST_CASE("Go's pprof reads the export, with our total for each event", "[export]") {
  SKIP_UNLESS(has_program("go"), "Go is not installed");
  const SimulatedRun recording(1, 10 * kMillisecond);
  const std::string exported = recording.path() + ".pb.gz";
  output_of({"report", recording.path(), "--format", "pprof", "-o", exported});
  for (const JsonValue& event : report_json(recording.path())["events"].items()) {
    const std::string name = event["name"].text();
    const JsonValue ours = report_json(recording.path(), {"--weight", name});
    if (ours["weight_total"].number() == 0) continue;
    const Outcome top =
        run({"go", "tool", "pprof", "-top", "-unit=ns", "-sample_index=" + name, exported});
    INFO(name << top.out << top.err);
    REQUIRE(top.code == 0);
    constexpr std::string_view kBeforeTotal = "% of ";
    REQUIRE(contains(top.out, kBeforeTotal));
    CHECK(std::stod(top.out.substr(top.out.find(kBeforeTotal) + kBeforeTotal.size())) ==
          Approx(ours["weight_total"].number()).epsilon(0).margin(1));
    CHECK_CONTAINS(top.out, "alpha");
  }
  const std::string dump = run({"go", "tool", "pprof", "-raw", exported}).out;
  CHECK_CONTAINS(dump, "comm:[simulated]");
  CHECK_CONTAINS(dump, workload("simulated"));
}

TEST_CASE("pprof's binary format is not written to a terminal", "[export]") {
  FakeKernel kernel(skylake_server());
  std::ostringstream out;
  std::ostringstream err;
  const std::vector<std::string> words = {"pmuprof", "report", "--format", "pprof"};
  CHECK(run_cli({&kernel, {.out = &out, .err = &err, .out_is_terminal = true}, words}) == 2);
  CHECK(out.str().empty());
  CHECK_CONTAINS(err.str(), "terminal");
}

TEST_CASE("the Firefox export has a track for each thread, with its samples' times", "[export]") {
  MadeRecording made({{"cycles"}});
  made.name_thread(Tid{101}, "a\"<b>\n");
  made.add({.amounts = {5}}, 2);
  made.add({.ip = MadeRecording::kInB, .amounts = {7}, .tid = Tid{101}});
  made.add({.amounts = {5}});
  const std::string path = made.write();
  const JsonValue threads =
      parse_json(output_of({"report", path, "--format", "firefox"}))["threads"];
  REQUIRE(threads.size() == 2);
  CHECK(threads[0]["isMainThread"].boolean());
  CHECK(threads[0]["samples"]["time"][2].number() == Approx(3));
  CHECK(sum_of_numbers(threads[0]["samples"]["weight"]) == Approx(15));

  const JsonValue other = threads.find("tid", "101");
  const auto follow = [&](std::string_view table, std::string_view column, std::size_t row) {
    return other[table][column][row].integer();
  };
  const auto frame = follow("stackTable", "frame", follow("samples", "stack", 0));
  const auto name = follow("funcTable", "name", follow("frameTable", "func", frame));
  CHECK(other["stringArray"][name].text() == "[b.so]");
  CHECK(other["name"].text() == "a\"<b>\n");
  CHECK(parse_json(output_of({"report", path, "--format", "firefox", "--tid", "101"}))["threads"]
            .size() == 1);
}

}  // namespace
}  // namespace pmuprof::test
