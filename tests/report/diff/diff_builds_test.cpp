// Comparisons of real programs that were built apart.
#include "tests/support/host.hpp"
#include "tests/support/json.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/run.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

TEST_CASE("diff follows a program that was renamed and inlined", "[diff][slow]") {
  SKIP_UNLESS(has_program("cc"), "it needs a compiler");
  SKIP_WITHOUT_QEMU();
  const ScratchDir dir;
  const Outcome made = shell(dir.path(), "set -e; cp " + workload("steps") + " old\n" +
                                             "cc -O2 -g -fno-omit-frame-pointer -DINLINED -o new " +
                                             source_path("tests/workloads/steps.cpp") + R"(
      # Simulated instructions do not depend on the machine's load.
      for p in old new; do pmuprof record --simulate -e instructions -g -o $p.data ./$p 2000; done)");
  INFO(made.err);
  REQUIRE(made.code == 0);
  const auto diff = [&](const std::string& flags) {
    return shell(dir.path(), "pmuprof diff old.data new.data --by share " + flags).out;
  };
  const auto json = [&](const std::string& flags) {
    return parse_json(diff("--format json " + flags));
  };
  const auto on_both_sides = [](const JsonValue& row) {
    return row["before"].number() > 0 && row["after"].number() > 0;
  };

  CHECK(json("")["rows"].find("symbol", "job::inner")["after"].number() == 0);
  CHECK(on_both_sides(json("--inline")["rows"].find("symbol", "job::inner")));
  CHECK(contains(diff("--format svg"), "job::inner gone"));
  CHECK(!contains(diff("--format svg --inline"), "job::inner gone"));
  // What is inlined into a function is not its own weight.
  const JsonValue own = json("--inline -S job::outer");
  CHECK(own["rows"].size() == 1);
  CHECK(own["total"]["after"].number() == Approx(own["rows"][0]["after"].number()));

  const JsonValue inclusive = json("--children -S job::outer");
  REQUIRE(inclusive["rows"].size() == 1);
  CHECK(inclusive["rows"][0]["before"].number() >
        json("-S job::outer")["total"]["before"].number());
  CHECK(inclusive["total"]["before"].number() == Approx(inclusive["rows"][0]["before"].number()));

  for (const std::string key : {"dso", "comm"}) {
    const JsonValue row = json("--sort " + key)["rows"].find(key, "new");
    CHECK(row["before_" + key].text() == "old");
    CHECK(on_both_sides(row));
  }
  CHECK(on_both_sides(json("--sort srcline")["rows"].find("srcline", "steps.cpp:16")));
}

TEST_CASE("diff's CI recipe runs as written", "[diff][slow]") {
  const std::string manual = read_whole_file(source_path("man/pmuprof-diff.1.md"));
  const std::size_t start = manual.find("\n    ", manual.find("# IN CI"));
  REQUIRE(start != std::string::npos);
  const ScratchDir dir;
  write_whole_file(dir / "recipe", manual.substr(start, manual.find("\n\n", start) - start));
  const auto run_with = [&](const std::string& base, const std::string& head) {
    return shell(dir.path(), "mkdir -p base head; echo -e '#!/bin/sh\\nexec steps " + base +
                                 "' >base/bench; echo -e '#!/bin/sh\\nexec steps " + head +
                                 "' >head/bench; chmod +x */bench; sh recipe");
  };
  // So far apart that no load on the machine changes the verdict.
  const Outcome slower = run_with("1000", "40000");
  INFO(slower.err);
  CHECK(slower.code == 3);
  CHECK(read_whole_file(dir / "comment.md").starts_with("**Fail: "));
  CHECK(run_with("40000", "1000").code == 0);
  CHECK(read_whole_file(dir / "comment.md").starts_with("**Pass: "));
}

}  // namespace
}  // namespace pmuprof::test
