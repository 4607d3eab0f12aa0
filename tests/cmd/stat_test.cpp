// stat on the host's kernel, with the events that every machine has.
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

JsonValue host_counts(const std::string& arguments) {
  const ScratchDir scratch;
  const Outcome outcome = shell(scratch.path(), "pmuprof stat --format json " + arguments);
  INFO(outcome.err);
  REQUIRE(outcome.code == 0);
  return parse_json(outcome.err);
}

}  // namespace

TEST_CASE("stat counts the faults and breakpoint hits of all threads and children", "[stat]") {
  SKIP_WITHOUT_PROFILING();
  const std::string program = std::string("known_counts ") + GENERATE("threads", "fork");
  const auto faults = [&](const std::string& pages) {
    return host_counts("-e page-faults:u " + program + pages)["events"][0]["value"].number();
  };
  // What the program's start takes varies by a few with the layout of its memory.
  CHECK(faults(" 2000 0") - faults(" 0 0") == Approx(4 * 2000).margin(20));

  SKIP_UNLESS(host_has_breakpoints(), kNoBreakpoints);
  const JsonValue hits = host_counts("-e mem:0x10000000/8:w:u " + program + " 0 250")["events"][0];
  CHECK(hits["value"].number() == 4 * 250);
}

TEST_CASE("stat exits as the command did", "[stat]") {
  SKIP_WITHOUT_PROFILING();
  const Outcome crashed = pmuprof({"stat", "sh", "-c", "ulimit -c 0; kill -SEGV $$"});
  CHECK(crashed.code == 139);
  CHECK_CONTAINS(crashed.err, "SIGSEGV");
  CHECK(pmuprof({"stat", "sh", "-c", "exit 7"}).code == 7);
  CHECK(pmuprof({"stat", "/dev/null"}).code == 126);
  CHECK(pmuprof({"stat", "-o", "/dev/full", "true"}).code == 125);
  const ScratchDir scratch;
  const Outcome left =
      shell(scratch.path(), "pmuprof stat sh -c 'sleep 60 & echo $! >pid' && kill $(<pid)");
  CHECK_CONTAINS(left.err, "still running");
}

TEST_CASE("stat keeps an earlier output when it cannot start, and can append", "[stat]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const std::string file = scratch / "counts";
  write_whole_file(file, "earlier\n");
  CHECK(pmuprof({"stat", "-o", file, "no-such-program"}).code == 127);
  CHECK(pmuprof({"stat", "-o", file, "-e", "page-fualts", "true"}).code == 2);
  CHECK(pmuprof({"stat", "-o", file, "--append", "-x,", "-e", "page-faults", "true"}).code == 0);
  CHECK(read_whole_file(file).starts_with("earlier\n"));
  CHECK_CONTAINS(read_whole_file(file), ",page-faults");
  CHECK(pmuprof({"stat", "-o", file, "true"}).code == 0);
  CHECK(!contains(read_whole_file(file), "earlier"));
}

TEST_CASE("a command under stat has its own input, descriptors, limits and signal mask", "[stat]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const std::string probe =
      "sh -c 'cat; ls /proc/self/fd; ulimit -a; grep SigBlk /proc/self/status'";
  CHECK(shell(scratch.path(), "echo input | pmuprof stat -r 1 -o counts " + probe).out ==
        shell(scratch.path(), "echo input | " + probe).out);
}

TEST_CASE("an unprivileged user never sees 0 context switches", "[stat]") {
  SKIP_UNLESS(can_test_unprivileged(), kNoUnprivilegedUser);
  const ScratchDir scratch;
  const JsonValue counts =
      parse_json(shell_unprivileged(scratch.path(), "pmuprof stat --format json sleep 0.01").err);
  CHECK(counts["events"].find("name", "context-switches")["value"].is_null());
  CHECK(counts["events"].find("name", "page-faults:u")["value"].number() > 0);
  CHECK(counts.warns("user-only"));
}

TEST_CASE("--compare warms up and then lets the commands take turns", "[stat]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const Outcome outcome =
      shell(scratch.path(), "pmuprof stat -r 3 --compare 'printf a >>order' 'printf b >>order'");
  CHECK(outcome.code == 0);
  CHECK(read_whole_file(scratch / "order") == "abbabaab");
  CHECK(pmuprof({"stat", "--compare", "true", "false"}).code == 1);
}

TEST_CASE("each run reads the same input", "[stat]") {
  SKIP_WITHOUT_PROFILING();
  const auto [script, expected] =
      GENERATE(std::pair{"seq 9 >in; { read _; pmuprof stat -r 3 wc -l; } <in", "8\n8\n8\n"},
               std::pair{"seq 99999 | pmuprof stat -r 3 wc -l", "99999\n99999\n99999\n"},
               std::pair{"yes | pmuprof stat -r 2 head -n 1", "y\ny\n"},
               std::pair{"seq 2 | { pmuprof stat -r 2 true; cat; }", "1\n2\n"},
               std::pair{"mkfifo idle; pmuprof stat -r 2 echo ran <>idle", "ran\nran\n"},
               std::pair{"echo x | pmuprof stat -r 2 --compare 'cat >>a' 'cat >>b'; cat a b",
                         "x\nx\nx\nx\nx\nx\n"});
  const ScratchDir scratch;
  CAPTURE(script);
  CHECK(shell(scratch.path(), script).out == expected);
}

TEST_CASE("--compare gives a shell to both commands or to neither", "[stat]") {
  SKIP_WITHOUT_PROFILING();
  const std::string other = GENERATE(R"("env true \"7\"")", R"('env true \7')",
                                     "'env true 7 </dev/null'", "'A=1 env true 7'");
  const JsonValue row =
      host_counts("-r 6 -e page-faults:u --compare 'env true 7' " + other)["comparison"][1];
  CHECK(row["b"].number() == Approx(row["a"].number()).epsilon(0.1));
}

TEST_CASE("--compare splits words as a shell does", "[stat]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  write_whole_file(scratch / "words", R"(printf '<%s>' "$@" >>got; echo >>got)");
  write_whole_file(scratch / "text", R"(sh words 'a  b'"c" "" d\ e "\"\n\\" '$x' f#g)");
  CHECK(shell(scratch.path(),
              R"sh(sh text; pmuprof stat -r 2 --compare "$(<text)" true; uniq -c got)sh")
            .out == "      4 <a  bc><><d e><\"\\n\\><$x><f#g>\n");
}

TEST_CASE("stat says when its times and counts cover different children", "[stat]") {
  SKIP_WITHOUT_PROFILING();
  CHECK(host_counts("-e page-faults:u unwaited").warns("unwaited-child"));
  CHECK(!host_counts("-e page-faults:u unwaited wait").warns("unwaited-child"));
  CHECK(host_counts("--no-inherit unwaited wait").warns("children-not-watched"));
}

TEST_CASE("no value of an option is passed over", "[stat]") {
  const std::string arguments =
      GENERATE("stat -o ''", "stat -x ''", "stat -G ,", "stat --compare true true true",
               "record -m ''", "record -j ,", "trace -o ''", "trace --function a --function b");
  const ScratchDir scratch;
  CAPTURE(arguments);
  CHECK(shell(scratch.path(), "pmuprof " + arguments + " true").code == 2);
}

TEST_CASE("stat gives the times of a run as events, or alone", "[stat]") {
  SKIP_WITHOUT_PROFILING();
  const JsonValue counts = host_counts("-e duration_time,page-faults:u,user_time,system_time true");
  CHECK(counts["events"][0]["value"].number() == counts["elapsed_ns"].number());
  CHECK(counts["events"][1]["value"].number() > 0);
  CHECK(counts["events"][2]["value"].number() == counts["user_ns"].number());
  CHECK(counts["events"][3]["value"].number() == counts["system_ns"].number());
  CHECK(host_counts("-n true")["events"].items().empty());
  CHECK_CONTAINS(pmuprof({"record", "-o", "/dev/null", "-e", "duration_time", "true"}).err,
                 "only stat");
}

TEST_CASE("stat writes to a descriptor, with or without commas", "[stat]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const auto counts = [&](const std::string& flag) {
    return shell(scratch.path(),
                 "pmuprof stat --log-fd 3 -e page-faults:u " + flag +
                     " known_counts threads 2000 0 3>&1 >/dev/null | grep ' page-faults'")
        .out;
  };
  CHECK_CONTAINS(counts("-B"), " 8,");
  CHECK_CONTAINS(counts("--no-big-num"), "page-faults");
  CHECK_FALSE(contains(counts("--no-big-num"), ","));
  CHECK(shell(scratch.path(), "pmuprof stat --log-fd 9 true 9</dev/null").code == 125);
}

TEST_CASE("stat ends a command when the time to count is up", "[stat]") {
  SKIP_WITHOUT_PROFILING();
  CHECK(host_counts("--timeout 20 sleep 100").warns("command-cut-off"));
  CHECK(host_counts("--timeout 500 sh -c 'sleep 60 & echo $! >pid; wait' && kill $(<pid)")
            .warns("children-still-running"));
  CHECK_CONTAINS(pmuprof({"stat", "-n", "-x,", "true"}).err, ",ns,duration_time,");
  CHECK(host_counts("-I 10 --interval-count 3 sleep 100")["intervals"].items().size() == 3);
}

TEST_CASE("stat refuses options that contradict each other", "[stat]") {
  const Outcome outcome = pmuprof(
      GENERATE(values<std::vector<std::string>>({{"stat"},
                                                 {"stat", "--exact", "-a"},
                                                 {"stat", "-r", "2", "-I", "100", "true"},
                                                 {"stat", "--compare", "true"},
                                                 {"stat", "-D", "9", "--compare", "true", "true"},
                                                 {"stat", "--append", "true"},
                                                 {"stat", "--interval-count", "2", "true"},
                                                 {"stat", "-n", "-e", "cycles", "true"},
                                                 {"stat", "-i", "perf.data", "true"}})));
  INFO(outcome.err);
  CHECK(outcome.code == 2);
}

}  // namespace pmuprof::test
