// Code that is not where a loader would have put it, and the perf maps that name it.
#include "tests/symbolize/spin_bench.hpp"

namespace pmuprof::test {
namespace {

std::string build_placed_library(const std::string& flags = "") {
  return "gcc -O2 -shared -fPIC -DLIBRARY -Wl,--build-id " + flags + " -o lib.so " +
         source_path("tests/workloads/placed_code.c") + ";";
}

/// `input` ends when the program may.
void record_placed(const SpinBench& bench, const std::string& input, const std::string& words) {
  bench.sh("rm -f perf.data; pid=$({ " + input + "; } | record placed_code " + words +
           "); rm -f /tmp/perf-$pid.map");
}

TEST_CASE("code that is copied to its own address keeps its names and callers", "[placed-code]") {
  SKIP_WITHOUT_PROFILING();
  const std::string how = GENERATE("program", "library ./lib.so");
  SpinBench bench;
  bench.sh(build_placed_library() + "until_stored moved_loop | record -g placed_code " + how);
  CHECK(bench.top("symbol") == "moved_loop");
  CHECK_CONTAINS(bench.sh("pmuprof report --format folded"), "main;run;moved_loop ");
}

TEST_CASE("code that was copied before attaching is named", "[placed-code]") {
  SKIP_WITHOUT_PROFILING();
  SpinBench bench;
  bench.sh(R"(ENDLESS=1 placed_code program </dev/null >/dev/null & trap 'rm -f placed' EXIT
    await test -e placed; until_stored moved_loop | record -p $! -- cat)");
  CHECK(bench.top("symbol") == "moved_loop");
}

TEST_CASE("new code does not get the names of what it replaced", "[placed-code]") {
  SKIP_WITHOUT_PROFILING();
  const std::string how = GENERATE("overwritten", "unloaded ./lib.so");
  SpinBench bench;
  bench.sh(build_placed_library());
  record_placed(bench, "until_stored //anon", how);
  CHECK(bench.top("dso") == "[anon]");
}

TEST_CASE("a library in a memfd is named without privileges", "[placed-code]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(can_test_unprivileged(), kNoUnprivilegedUser);
  const std::string flags = GENERATE("", "-Wl,--build-id=none");
  SpinBench bench;
  bench.sh(build_placed_library(flags));
  const Outcome outcome = shell_unprivileged(bench.dir.path(), R"(
    until grep -qsaF moved_loop perf.data || ((SECONDS > 20)); do sleep 0.05; done |
      pmuprof record -q -e cpu-clock:u placed_code memfd lib.so)");
  REQUIRE(outcome.code == 0);
  CHECK(bench.top("symbol") == "moved_loop");
}

TEST_CASE("a library inside another file is named", "[placed-code]") {
  SKIP_WITHOUT_PROFILING();
  SpinBench bench;
  bench.sh(build_placed_library() + R"sh(head -c 65536 /dev/zero | cat - lib.so >archive
    offset=$(objdump -h lib.so | awk '$2 == "moved" { print $6 }')
    record placed_code archive archive $((65536 + 0x$offset)))sh");
  CHECK(bench.top("symbol") == "moved_loop");
  CHECK(bench.top("dso") == "archive!0x10000");
}

TEST_CASE("generated code in a file is named by the perf map", "[placed-code]") {
  SKIP_WITHOUT_PROFILING();
  const std::string how = GENERATE("deleted", "shared", "private");
  SpinBench bench;
  record_placed(bench, "true", "file " + how);
  CHECK(bench.top("symbol") == "generated");
}

TEST_CASE("a perf map's lines are read however they end, or are counted", "[placed-code]") {
  SKIP_WITHOUT_PROFILING();
  SpinBench bench;
  for (const std::string map :
       {"%lx 40 hot", R"(\xef\xbb\xbf%lx 40 hot\r\n\r\n)", R"(1 1 a\r%lx 40 hot\r)"}) {
    record_placed(bench, "true", "maps $'" + map + "'");
    CHECK(bench.top("symbol") == "hot");
    CHECK_FALSE(bench.report().warns("jit-lines-unread"));
  }
  record_placed(bench, "true", R"(maps $'nonsense\n%lx 40 hot\n10 20\n')");
  CHECK(bench.top("symbol") == "hot");
  CHECK_CONTAINS(bench.report()["warnings"].dump(), "could not read 2 lines of /tmp/perf-");
}

TEST_CASE("a perf map that is written afresh gives both sets of names", "[placed-code]") {
  SKIP_WITHOUT_PROFILING();
  const std::string second =
      GENERATE(R"(%lx 40 later\n)", R"(%lx 40 later\n1 1 more\n)", R"(!%lx 40 later\n)");
  SpinBench bench;
  // The file holds the command line too, so the name must not appear there as it is.
  record_placed(bench, "until_stored fir%st", R"(maps $'%lx 40 fir%%st\n' $')" + second + "'");
  const JsonValue report = bench.report();
  CHECK(symbol_sum(report, "fir%st", "samples") > 0);
  CHECK(symbol_sum(report, "later", "samples") > 0);
}

TEST_CASE("a running JVM gets advice that works, and its names outlive its map", "[placed-code]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("javac"), "no JDK is installed");
  const bool keeps_frames = GENERATE(false, true);
  SpinBench bench;
  write_whole_file(bench.dir / "Hot.java", R"(
    public class Hot {
      static int sum;
      static int hotLoop(int n) { int x = 0; for (int i = 0; i < n; i++) x = x * x + i; return x; }
      public static void main(String[] words) throws Exception {
        java.io.File running = new java.io.File("running");
        for (int round = 0; round < 2000; round++) sum += hotLoop(1000);
        for (running.createNewFile(); running.exists();) sum += hotLoop(1000000);
      }
    })");
  const std::string before = bench.sh(std::string("flag=") + (keeps_frames ? "+" : "-") + R"(
    javac -J-XX:TieredStopAtLevel=1 Hot.java
    java -XX:TieredStopAtLevel=1 -XX:${flag}PreserveFramePointer Hot >/dev/null & pid=$!
    trap 'rm -f running /tmp/perf-$pid.map' EXIT; await test -e running
    has_samples() { pmuprof report --format json 2>/dev/null | grep -q jit-unnamed; }
    await has_samples | record -g -p $pid -- cat
    pmuprof report --format json | sed "s/jcmd $pid /jcmd PID /"
    jcmd $pid Compiler.perfmap >/dev/null; pmuprof report >/dev/null)");
  CHECK_CONTAINS(before, "jcmd PID Compiler.perfmap");
  CHECK_FALSE(contains(before, "DumpPerfMapAtExit"));
  CHECK(contains(before, "-XX:+PreserveFramePointer") != keeps_frames);
  CHECK_CONTAINS(bench.report()["rows"].dump(), "Hot.hotLoop");
}

TEST_CASE("a stripped Go program is named", "[placed-code]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("go"), "go is not installed");
  SpinBench bench;
  write_whole_file(bench.dir / "p.go", R"(package main
var sink int
//go:noinline
func spin() { for i := 0; i < 100000000; i++ { sink += i } }
func main() { spin() })");
  bench.sh("GOCACHE=$PWD/cache go build -ldflags='-s -w' -o p p.go; record ./p");
  CHECK(bench.top("symbol") == "main.spin");
}

}  // namespace
}  // namespace pmuprof::test
