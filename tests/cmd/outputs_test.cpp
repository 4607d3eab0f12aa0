// What record, stat and trace write costs no earlier or concurrent output, and is not mixed.
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {

TEST_CASE("a recording that is being written keeps its name", "[outputs]") {
  SKIP_WITHOUT_PROFILING();
  const auto [live, other] =
      GENERATE(std::pair{"a", "record -o a"}, std::pair{"a", "record -o link"},
               std::pair{"a.old", "record -o a"}, std::pair{"a", "trace --source step -o a"});
  const ScratchDir scratch;
  const Outcome outcome =
      shell(scratch.path(), std::string("live=") + live + "; other='" + other + R"('
      echo earlier >a; ln -s a link
      { await grep -qsa PERFILE2 $live; pmuprof $other touch ran; echo $? >code; } |
        pmuprof record -q -o $live cat
      cat code; ls -A | grep -E 'ran|pmuprof')");
  CHECK(outcome.out == "125\n");
  CHECK_CONTAINS(outcome.err, "another recording is being written");
  CHECK(report_json(scratch / live)["complete"].boolean());
}

TEST_CASE("of recordings that start together, one gets the name", "[outputs]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const Outcome outcome = shell(scratch.path(), R"(
      three_failed() { (($(wc -l <failed) == 3)); }
      : >failed
      await three_failed | {
        for _ in 1 2 3 4; do pmuprof record -q cat <&0 || echo >>failed & done; wait
      }
      ls -A)");
  CHECK(outcome.out == "failed\nperf.data\n");
}

TEST_CASE("counts are not written over a recording", "[outputs]") {
  SKIP_WITHOUT_PROFILING();
  const std::string flags = GENERATE("", "--append", "-x, -I 10");
  const ScratchDir scratch;
  REQUIRE(shell(scratch.path(), "pmuprof record true; cp perf.data before").code == 0);
  CHECK(shell(scratch.path(), "pmuprof stat -o perf.data " + flags + " true").code == 2);
  CHECK(shell(scratch.path(), "cmp perf.data before").code == 0);
}

TEST_CASE("counts that cannot be written whole leave the earlier file", "[outputs]") {
  SKIP_WITHOUT_PROFILING();
  const std::string flags = GENERATE("", "--append");
  const ScratchDir scratch;
  write_whole_file(scratch / "counts", "earlier\n");
  const Outcome outcome =
      shell(scratch.path(), "ulimit -f 1; pmuprof stat --format json -o counts " + flags + " true");
  CHECK(outcome.code == 125);
  CHECK_CONTAINS(outcome.err, "cannot write counts");
  CHECK(shell(scratch.path(), "pmuprof stat -x, -o counts no-such-program").code == 127);
  CHECK(read_whole_file(scratch / "counts") == "earlier\n");
}

TEST_CASE("the command's output stays out of JSON on standard output", "[outputs]") {
  SKIP_WITHOUT_PROFILING();
  const std::string how = GENERATE("stat -o -", "stat -o /dev/stdout", "stat --log-fd 3",
                                   "trace --source step --max-branches 10");
  const ScratchDir scratch;
  const Outcome outcome =
      shell(scratch.path(), "pmuprof " + how + " --format json echo said 3>&1 | cat");
  CHECK(parse_json(outcome.out).has("schema"));
  CHECK_CONTAINS(outcome.err, "said\n");
}

}  // namespace pmuprof::test
