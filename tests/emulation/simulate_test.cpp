// record --simulate and stat --simulate, on programs whose counts are known.
#include <unistd.h>

#include "tests/support/host.hpp"
#include "tests/support/json.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/run.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

JsonValue simulated_counts(const ScratchDir& scratch, const std::string& arguments) {
  const Outcome outcome =
      shell(scratch.path(), "pmuprof stat --simulate --format json -o - " + arguments);
  INFO(outcome.err);
  return parse_json(outcome.out);
}

double count_in(const JsonValue& counts, const std::string& event) {
  return counts["events"].find("name", event)["value"].number();
}

/// A walk of this many bytes has 16,384 lines.
constexpr double kLinesInMegabyte = 16384;

}  // namespace

TEST_CASE("simulated caches miss exactly as their model says", "[simulate]") {
  SKIP_WITHOUT_QEMU();
  const ScratchDir scratch;
  const auto [model, bytes, first_level, last_level] = GENERATE(table<std::string, int, int, int>({
      {"line=64", 16 << 10, 0, 0},
      {"line=64", 1 << 20, 16384, 0},
      {"'LLC = 512 KiB/8, l1d=48k/12'", 1 << 20, 16384, 16384},
      {"l1d=3M/16", 1 << 20, 0, 0},
      {"line=128", 1 << 20, 8192, 0},
  }));
  const std::string walk = "--cache-model " + model + " cache_walk " + std::to_string(bytes);
  const JsonValue fewer = simulated_counts(scratch, walk + " 2");
  const JsonValue more = simulated_counts(scratch, walk + " 7");
  const auto per_round = [&](const std::string& event) {
    return (count_in(more, event) - count_in(fewer, event)) / 5;
  };
  CAPTURE(model, bytes);
  CHECK(per_round("L1-dcache-loads") == Approx(bytes / 64).margin(3));
  CHECK(per_round("L1-dcache-load-misses") == Approx(first_level).margin(3));
  CHECK(per_round("cache-misses") == Approx(last_level).margin(3));
  CHECK(per_round("branches") == Approx(bytes / 64).margin(3));
  CHECK(per_round("branch-misses") <= 3);
  CHECK(more["simulated"].boolean());
}

TEST_CASE("simulation follows threads, scripts and processes that are killed", "[simulate]") {
  SKIP_WITHOUT_QEMU();
  const ScratchDir scratch;
  REQUIRE(shell(scratch.path(),
                "printf '#!/usr/bin/env  sh \\ncache_walk 1048576 $1\\n' >'a,b'; chmod +x a,b;"
                "echo 'exec cache_walk 1048576 $1' >bare; chmod +x bare")
              .code == 0);
  const auto [command, walks] = GENERATE(table<std::string, double>({
      {"cache_walk 1048576 100 threads", 3},
      {"cache_walk 1048576 100 kill", 1},
      {"./bare 100", 1},
      {"sh -c './a,b 100 | ./bare 100; missing; cache_walk 1048576 100 kill; true'", 3},
  }));
  const JsonValue counts = simulated_counts(scratch, command);
  CAPTURE(command);
  CHECK(count_in(counts, "L1-dcache-load-misses") ==
        Approx(walks * 100 * kLinesInMegabyte).epsilon(0.01));
  CHECK_FALSE(counts.warns("not-emulated"));
}

TEST_CASE("a simulated command has its own arguments, streams and status", "[simulate]") {
  SKIP_WITHOUT_QEMU();
  const ScratchDir scratch;
  const std::string probe =
      R"sh( bash -c 'cat; echo "$0|$1|$LD_LIBRARY_PATH|$(cat /proc/$$/comm)"; ls /proc/self/fd;)sh"
      R"sh( (exec -a other sh -c "echo \$0"); exit 7' -zero '')sh";
  const std::string start = "echo in | LD_LIBRARY_PATH=/a=b ";
  const Outcome plain = shell(scratch.path(), start + probe);
  const Outcome simulated = shell(scratch.path(), start + "pmuprof stat --simulate" + probe);
  CHECK(simulated.out == plain.out);
  CHECK(simulated.code == 7);
  CHECK(shell(scratch.path(), "pmuprof stat --simulate cache_walk 4096 1 signals").code == 0);
  CHECK(pmuprof({"stat", "--simulate", "no-such-program"}).code == 127);
}

TEST_CASE("simulated instructions repeat, and are cachegrind's", "[simulate]") {
  SKIP_WITHOUT_QEMU();
  SKIP_UNLESS(has_program("valgrind"), "valgrind is not installed");
  const ScratchDir scratch;
  const Outcome peer = shell(scratch.path(),
                             "seq 50000 >in; valgrind --tool=cachegrind --cachegrind-out-file=out "
                             "gzip -fk in; awk '/^summary/ {print $2}' out");
  const JsonValue counts = simulated_counts(scratch, "gzip -fk in");
  CHECK(count_in(counts, "instructions") == Approx(std::stod(peer.out)).epsilon(0.01));
  const JsonValue again = simulated_counts(scratch, "gzip -fk in");
  for (const std::string event : {"instructions", "cache-misses", "branch-misses"})
    CHECK(count_in(again, event) == Approx(count_in(counts, event)).epsilon(0.001));
}

TEST_CASE("the example's simulated misses are on the right functions, in every view",
          "[simulate]") {
  SKIP_WITHOUT_QEMU();
  const ScratchDir scratch;
  const std::string file = scratch / "perf.data";
  REQUIRE(pmuprof({"record", "--simulate", "-g", "-o", file, build_path("example")}).code == 0);
  for (const auto& [event, function] :
       {std::pair{"cache-misses", "miss_caches"}, std::pair{"branch-misses", "miss_branches"}}) {
    const JsonValue report = report_json(file, {"--weight", event});
    CHECK(report["rows"].find("symbol", function)["percent"].number() >= 90);
    CHECK(report["rows"].find("symbol", "main")["children_percent"].number() >= 90);
    const JsonValue counted = report["events"].find("name", event);
    CHECK(counted["evidence"].text() == "simulated");
    CHECK(report["weight_total"].number() == Approx(counted["counted"].number()));
  }
  for (const std::string view :
       {"report", "report -s srcline", "report --format json", "report --format csv",
        "report --format folded", "report --format html -o -", "report --format svg -o -",
        "report --format firefox -o -", "report --header", "annotate miss_caches", "script -S main",
        "diff perf.data perf.data"}) {
    const Outcome shown = shell(scratch.path(), "pmuprof " + view + " 2>&1 | grep -a 'llc=8M/16'");
    CAPTURE(view);
    CHECK(shown.code == 0);
  }
}

TEST_CASE("simulated callers are right after longjmp out of a handler", "[simulate]") {
  SKIP_WITHOUT_QEMU();
  const ScratchDir scratch;
  const Outcome folded = shell(scratch.path(),
                               "pmuprof record -q --simulate -g cache_walk 1048576 5 throw && "
                               "pmuprof report --format folded --no-inline | grep ';walk ' | sed "
                               "'s/.*;main;/main;/; s/ .*//'");
  CHECK(folded.out == "main;walk\n");
  CHECK(shell(scratch.path(),
              "pmuprof record -q --simulate -g cache_walk 1048576 1 land && "
              "pmuprof report --format folded | grep ';land ' | sed 's/.*;main;//; s/ .*//'")
            .out == "land\n");
}

TEST_CASE("the gates see 2% of simulated work, and refuse another CPU", "[simulate]") {
  SKIP_WITHOUT_QEMU();
  const ScratchDir scratch;
  const auto status = [&](const std::string& script) { return shell(scratch.path(), script).code; };
  const std::string gate = "pmuprof stat --simulate --fail-above 1 ";
  CHECK(status(gate + "--compare 'cache_walk 1048576 100' 'cache_walk 1048576 100'") == 0);
  CHECK(status(gate + "--compare 'cache_walk 1048576 100' 'cache_walk 1048576 102'") == 3);
  REQUIRE(status("pmuprof stat --simulate --format json -o old.json cache_walk 1048576 100") == 0);
  CHECK(status(gate + "--baseline old.json cache_walk 1048576 100") == 0);
  CHECK(status(gate + "--baseline old.json cache_walk 1048576 102") == 3);
  CHECK(status(gate + "--cache-model llc=4M --baseline old.json cache_walk 1048576 100") == 125);
  CHECK(status(gate + "--metric elapsed --compare true true") == 2);

  REQUIRE(status("for n in 100 102; do pmuprof record --simulate -o $n cache_walk 1048576 $n; done;"
                 "pmuprof record --simulate -o again cache_walk 1048576 100;"
                 "pmuprof record --cache-model llc=4M -o small cache_walk 1048576 100") == 0);
  CHECK(status("pmuprof diff --fail-above 1 100 again") == 0);
  CHECK(status("pmuprof diff --fail-above 1 100 102") == 3);
  CHECK(status("pmuprof diff 100 small") == 1);
  CHECK(
      status("pmuprof record --simulate -o failed false; pmuprof diff --fail-above 1 100 failed") ==
      4);
  // Runs that sampled the same places are no more evidence than one of them.
  const auto error_with = [&](const std::string& sides) {
    const std::string json = shell(scratch.path(), "pmuprof diff --format json " + sides).out;
    return parse_json(json)["rows"].find("symbol", "walk")["error"].number();
  };
  REQUIRE(
      status("for n in a b c d; do pmuprof record --simulate -o $n cache_walk 1048576 100; done") ==
      0);
  CHECK(error_with("--before 100 a b --after again c d") ==
        Approx(error_with("100 again")).epsilon(0.05));
  CHECK(status("pmuprof report -i 100 -i small") == 1);
}

TEST_CASE("what cannot be simulated is an error or a stated gap", "[simulate]") {
  SKIP_WITHOUT_QEMU();
  const ScratchDir scratch;
  const auto fails = [&](const std::string& script, int code, const std::string& cause) {
    const Outcome outcome = shell(scratch.path(), "ulimit -c 0; " + script);
    CAPTURE(script);
    CHECK(outcome.code == code);
    CHECK_CONTAINS(outcome.err, cause);
  };
  fails("PATH=/none $(which pmuprof) stat --simulate /bin/true", 125, "apt install qemu-user");
  fails("pmuprof stat --simulate cache_walk 4096 1 avx512", 125, "QEMU lacks");
  fails("pmuprof record --simulate sh -c 'cache_walk 4096 1 avx512; true'", 125, "cache_walk died");
  fails("pmuprof stat --simulate cache_walk 4096 1 reserve", 125, "would fill the memory");
  fails("echo 'int main() {}' | gcc -fsanitize=address -xc -; pmuprof stat --simulate ./a.out", 125,
        "sanitizer");
  fails("pmuprof record --simulate --max-size 100K cache_walk 1048576 100", 0, "--max-size");
  if (geteuid() == 0)
    fails("pmuprof stat --simulate setpriv --reuid=65534 /bin/true", 0, "other rights");
  fails("pmuprof stat --simulate -e cycles true", 2, "cannot be simulated");
  fails("pmuprof record --simulate -a true", 2, "from its start");
  fails("pmuprof stat --cache-model l1d=1000 true", 2, "whole number of sets");
  fails("pmuprof stat --cache-model llc=99999999999G true", 2, "from 1 to");

  REQUIRE(shell(scratch.path(), "echo 'int main() {}' | gcc -m32 -xc -o narrow -").code == 0);
  fails("pmuprof stat --simulate ./narrow", 125, "32-bit");
  CHECK(simulated_counts(scratch, "sh -c './narrow; true'").warns("not-emulated"));
  fails("pmuprof stat --simulate --fail-above 1 --compare './narrow;:' './narrow;:'", 4,
        "No verdict");
  // The child ends when this script lets it, after pmuprof has gone.
  const Outcome orphan =
      shell(scratch.path(),
            "mkfifo go; pmuprof stat --simulate sh -c '(: >begun; read x <go; touch done) & "
            "until [ -e begun ]; do :; done'; echo >go; await test -e done");
  CHECK(orphan.code == 0);
  CHECK_CONTAINS(orphan.err, "outlived");
}

}  // namespace pmuprof::test
