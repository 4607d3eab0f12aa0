// Several recordings a side, and the verdict on them.
#include <list>

#include "tests/report/made_recording.hpp"
#include "tests/support/json.hpp"
#include "tests/support/run.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

using DiffWords = std::vector<std::string>;

/// Recordings with a given number of samples in a.so, and 100 in b.so.
class MadeRuns {
 public:
  explicit MadeRuns(std::string event = "cycles") : event_(std::move(event)) {}

  std::string one(int samples) {
    MadeRecording& made = made_.emplace_back(std::initializer_list<DiffWords>{{event_}});
    made.add({.amounts = {10}}, samples);
    made.add({.ip = MadeRecording::kInB, .amounts = {10}}, 100);
    return made.write();
  }

  Outcome diff(const std::vector<int>& before, const std::vector<int>& after, DiffWords words) {
    words.insert(words.begin(), "diff");
    words.emplace_back("--before");
    for (const int samples : before) words.push_back(one(samples));
    words.emplace_back("--after");
    for (const int samples : after) words.push_back(one(samples));
    return pmuprof(words);
  }

 private:
  std::string event_;
  std::list<MadeRecording> made_;
};

TEST_CASE("several recordings a side give the noise between runs", "[diff]") {
  MadeRuns runs;
  const DiffWords flags{"--by=amount", "--format=json"};
  const JsonValue lone = parse_json(runs.diff({4000}, {5000}, flags).out);
  CHECK(lone["total"]["significant"].boolean());
  CHECK(!lone["includes_run_to_run_variation"].boolean());
  CHECK(lone["gate"].is_null());

  const JsonValue noisy = parse_json(runs.diff({3000, 4000, 5000}, {4000, 5000, 6000}, flags).out);
  CHECK(noisy["includes_run_to_run_variation"].boolean());
  CHECK(noisy["total"]["delta"].number() == Approx(10'000));
  // t(0.975, 4) * 10,000 * sqrt(2 / 3)
  CHECK(noisy["total"]["error"].number() == Approx(22'670).epsilon(0.001));
  CHECK(!noisy["rows"].find("dso", "a.so")["significant"].boolean());

  const JsonValue steady = parse_json(runs.diff({3999, 4001}, {4009, 4011}, flags).out);
  // 1.96 * 10 * sqrt((4100 + 4110) / 2)
  CHECK(steady["total"]["error"].number() == Approx(1256).epsilon(0.001));
}

TEST_CASE("a recording that is given twice counts once", "[diff]") {
  MadeRuns runs;
  const std::string before = runs.one(4000);
  const std::string after = runs.one(5000);
  const Outcome outcome =
      pmuprof({"diff", "--before", before, before, "--after", after, runs.one(5000), "--by=amount",
               "--format=json", "--fail-above=5"});
  CHECK(outcome.code == 4);
  CHECK(!parse_json(outcome.out)["includes_run_to_run_variation"].boolean());
  CHECK_CONTAINS(outcome.out, "counts once");
  CHECK_CONTAINS(runs.diff({4000, 4001}, {4001, 4002}, {"--by=amount", "--fail-above=50"}).err,
                 "is on both sides");
}

TEST_CASE("the gate of diff passes, fails, or cannot tell", "[diff]") {
  MadeRuns runs;
  const ScratchDir dir;
  const DiffWords flags{"--by=amount", "--fail-above=5", "-q", "--format=json", "-o", dir / "out"};
  const auto check = [&](const std::vector<int>& after, int code, const std::string& sentence,
                         const std::string& name) {
    const Outcome outcome = runs.diff({3990, 4000, 4010}, after, flags);
    CHECK(outcome.code == code);
    CHECK_CONTAINS(outcome.err, sentence);
    CHECK(parse_json(read_whole_file(dir / "out"))["gate"]["outcome"].text() == name);
  };
  check({3991, 4001, 4011}, 0, "Pass: ", "pass");
  check({4990, 5000, 5010}, 3, "Fail: ", "fail");
  check({3000, 5000, 7000}, 4, "Too noisy to tell: ", "too-noisy");
  check({5000}, 3, "Fail: ", "fail");
  CHECK(runs.diff({3990, 4010}, {4990, 5010}, {"--by=amount", "--fail-above=50", "-d", "b.so"})
            .code == 0);
}

TEST_CASE("one recording a side allows for a busy machine", "[diff]") {
  const DiffWords flags{"--by=amount", "--fail-above=10"};
  MadeRuns cycles;
  CHECK(cycles.diff({4000}, {4001}, flags).code == 4);
  CHECK(cycles.diff({4000}, {6000}, flags).code == 4);
  CHECK(cycles.diff({4000}, {12'000}, flags).code == 3);
  MadeRuns instructions("instructions");
  CHECK(instructions.diff({4000}, {4001}, flags).code == 0);
  CHECK(instructions.diff({4000}, {6000}, flags).code == 3);
}

TEST_CASE("a share that cannot grow never passes", "[diff]") {
  MadeRuns runs;
  const auto code = [&](const DiffWords& flags) {
    return runs.diff({3990, 4010}, {7990, 8010}, flags).code;
  };
  CHECK(code({"--fail-above=5", "--by=share"}) == 4);
  CHECK(code({"--fail-above=5", "--by=share", "-d", "a.so"}) == 4);
  CHECK(code({"--fail-above=5", "--by=share", "-d", "b.so"}) == 0);

  MadeRecording attached({{"cycles"}});
  attached.info().plan->command.clear();
  attached.add({.amounts = {10}}, 1000);
  const Outcome outcome = pmuprof({"diff", runs.one(4000), attached.write(), "--fail-above=5"});
  CHECK(outcome.code == 4);
  CHECK_CONTAINS(outcome.err, "did not run a command to its end");
}

TEST_CASE("diff compares per unit of work", "[diff]") {
  MadeRuns runs;
  const auto total = [&](const std::string& work) {
    return parse_json(
        runs.diff({900, 1900}, {2900, 3900}, {"--format=json", "--work", work}).out)["total"];
  };
  CHECK(total("100,200")["before"].number() == Approx(150));
  CHECK(total("100,200")["after"].number() == Approx(175));
  CHECK(total("1,2,3,4")["before"].number() == Approx(10'000));
  CHECK(total("1,2,3,4")["delta"].number() == Approx(0).margin(1e-6));
  for (const char* const bad : {"", "1", "1,2,3", "0,1", "1,,2", "nan,1", "-1,1"}) {
    INFO(bad);
    CHECK(runs.diff({1, 2}, {3, 4}, {std::string("--work=") + bad}).code == 2);
  }
  CHECK(runs.diff({1}, {2}, {"--work=1,2", "--by=share"}).code == 2);
  CHECK(runs.diff({1}, {2}, {"stray.data"}).code == 2);
  CHECK(pmuprof({"diff", "--before", runs.one(1)}).code == 2);
}

TEST_CASE("a comparison in Markdown is bounded, and its names stay text", "[diff]") {
  MadeRecording before({{"cycles"}});
  MadeRecording after({{"cycles"}});
  before.add({.amounts = {1}}, 100);
  for (int i = 0; i < 50; ++i) {
    after.name_thread(Tid{200 + i}, "<b>|@x" + std::to_string(i));
    after.add({.amounts = {1}, .tid = Tid{200 + i}}, 100);
  }
  const Outcome outcome = pmuprof({"diff", before.write(), after.write(), "--sort=comm",
                                   "--by=amount", "--format=markdown", "--fail-above=5"});
  CHECK(outcome.out.starts_with("**Fail: "));
  CHECK_CONTAINS(outcome.out, "| \\<b\\>\\|@&#8203;x1 |");
  CHECK_CONTAINS(outcome.out, "Not shown: 21 rows, of which 21 changed.");
}

}  // namespace
}  // namespace pmuprof::test
