// Attaching to processes with many threads, new threads and earlier children.
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {

TEST_CASE("threads that start during an attach are counted once", "[attach]") {
  SKIP_WITHOUT_PROFILING();
  const bool records = GENERATE(false, true);
  const ScratchDir scratch;
  const std::string how =
      records ? "record -e page-faults:u -c 200" : "stat --format json -o counts -e page-faults:u";
  const Outcome outcome =
      shell(
          scratch.path(), R"(
      mkfifo lines; crowd 300 spawn >lines & pid=$!
      { read _; pmuprof )" + how +
                              R"( -p $pid sh -c "kill -USR2 $pid; exec sleep 60"; cat; } <lines)");
  INFO(outcome.err);
  const double workers = parse_json(outcome.out).number();
  const JsonValue result = records ? report_json(scratch / "perf.data")
                                   : parse_json(read_whole_file(scratch / "counts"));
  const double faults = result["events"][0][records ? "counted" : "value"].number();
  CHECK(faults >= 200 * workers);
  CHECK(faults <= (204 * workers) + 50);
  CHECK(!result.warns("threads-raced-attach"));
}

TEST_CASE("one descriptor for each thread and CPU is enough to record", "[attach]") {
  SKIP_WITHOUT_PROFILING();
  const std::string flags = GENERATE("", "-g", "-e cpu-clock");
  const ScratchDir scratch;
  const Outcome outcome = shell(scratch.path(), R"(
      mkfifo lines; crowd 100 spin >lines & pid=$!; trap 'kill $pid' EXIT
      read _ <lines
      ulimit -n $((102 * $(getconf _NPROCESSORS_ONLN) + 40))
      pmuprof record -p $pid )" + flags + R"( sh -c \
        'until grep -qsaF last_spin perf.data; do sleep 0.05; done')");
  INFO(outcome.err);
  REQUIRE(outcome.code == 0);
  CHECK(contains(outcome.err, "ulimit -n") == (flags != "-e cpu-clock"));
  const JsonValue report = report_json(scratch / "perf.data");
  CHECK(symbol_sum(report, "last_spin", "samples") > report["samples"].number() / 2);
  CHECK(report["coverage"]["cpu_time_ns"].number() > 0);
}

TEST_CASE("busy children from before an attach are named", "[attach]") {
  SKIP_WITHOUT_PROFILING();
  const bool names_child = GENERATE(false, true);
  const ScratchDir scratch;
  write_whole_file(scratch / "await_work.sh", R"(
      ticks() { local fields=($(</proc/$(<child)/stat)); echo $((fields[13] + fields[14])); }
      start=$(ticks); until (($(ticks) > start + 8)); do sleep 0.05; done)");
  const Outcome outcome = shell(scratch.path(), std::string(R"(
      sh -c 'lifecycle threads 60000 & echo $! >child; wait' & pid=$!
      await test -s child; trap 'kill $(<child)' EXIT
      printf %s $(<child)
      pmuprof record -p $pid)") + (names_child ? ",$(<child)" : "") +
                                                    " bash await_work.sh");
  REQUIRE(outcome.code == 0);
  const JsonValue report = report_json(scratch / "perf.data");
  REQUIRE(report.warns("children-not-watched") == !names_child);
  if (!names_child) CHECK_CONTAINS(outcome.err, outcome.out);
}

}  // namespace pmuprof::test
