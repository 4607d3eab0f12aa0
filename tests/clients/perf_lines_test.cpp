// Command lines written for perf, and what they mean.
#include "tests/clients/perf_lines.hpp"

#include "tests/clients/branch_recording.hpp"
#include "tests/lab/lab.hpp"
#include "tests/support/host.hpp"

namespace pmuprof::test {
namespace {

Outcome succeeds(const ScratchDir& scratch, const std::string& script) {
  Outcome outcome = shell(scratch.path(), "set -e -o pipefail\n" + script);
  INFO(script << '\n' << outcome.err);
  CHECK(outcome.code == 0);
  return outcome;
}

TEST_CASE("perf's usual command lines run", "[perf-lines][slow]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(host_allows_kernel_profiling(), "this user may not profile the kernel");
  const ScratchDir scratch;
  record_branches(scratch / "lbr.data");
  succeeds(scratch, "pmuprof record -g -o first.data steps 30000");
  const std::vector<std::string> lines = perf_lines("none");
  REQUIRE(lines.size() >= 80);
  for (std::string line : lines) {
    line = with_word_replaced(with_word_replaced(line, "CMD", "steps 10000"), "PROG",
                              workload("steps"));
    line = with_word_replaced(line, "annotate hot", "annotate job::inner");
    if (line.starts_with("buildid-cache")) line = "buildid-cache --add " + workload("steps");
    const bool attaches = contains(line, "PID");
    const Outcome outcome = succeeds(
        scratch,
        std::string("export HOME=$PWD; cp first.data perf.data\n") +
            (attaches ? "timeout 1 steps 9000000 & await pgrep -P $! -x steps >pid\n" : "") +
            "pmuprof " + with_word_replaced(line, "PID", "$(<pid)"));
    INFO(line << '\n' << outcome.err);
    if (line.starts_with("record")) {
      const std::string file = contains(line, "out.data") ? "out.data" : "perf.data";
      CHECK(report_json(scratch / file)["complete"].boolean());
      CHECK(read_whole_file(scratch / file) != read_whole_file(scratch / "first.data"));
    } else if (!line.starts_with("inject") && !line.starts_with("buildid-cache")) {
      CHECK(!(line.starts_with("stat") ? outcome.err : outcome.out).empty());
    }
  }
}

TEST_CASE("perf's command lines for the whole machine and for tracepoints run", "[lab]") {
  SKIP_WITHOUT_LAB();
  std::string script = R"sh(
echo +pids >/sys/fs/cgroup/cgroup.subtree_control; mkdir -p /sys/fs/cgroup/docker/1d567f
sh -c 'while true; do sleep 0.01; done' & sleeper=$!
echo $sleeper >/sys/fs/cgroup/docker/1d567f/cgroup.procs
pmuprof record -o filtered.data -e syscalls:sys_enter_write --filter 'count == 3' sh -c 'echo ab; echo abc; echo ab'
)sh";
  std::size_t count = 0;
  for (const char* need : {"system-wide", "tracefs"}) {
    for (std::string line : perf_lines(need)) {
      if (line.starts_with("probe") || line.starts_with("c2c")) continue;
      // One that has no command runs until it is stopped.
      if (line.starts_with("top")) line += " sleep 1";
      line = contains(line, "sleep") ? line.substr(0, line.rfind(' ')) + " 0.1"
                                     : line + " --duration 100ms";
      script += "pmuprof " + with_word_replaced(line, "PID", "$sleeper") + " && echo line ran\n";
      ++count;
    }
  }
  const LabRun run = run_in_lab("6.12", script + "kill $sleeper");
  INFO(run.output);
  CHECK(count == 9);
  CHECK(static_cast<std::size_t>(std::ranges::count(split(run.output, '\n'), "line ran")) == count);
  CHECK_CONTAINS(run.output, "sched:sched_switch");
  CHECK(report_json(run.path("filtered.data"))["samples"].integer() == 2);
}

TEST_CASE("tools that expect one event get time", "[perf-lines][record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  succeeds(scratch,
           "ln -s \"$(type -P pmuprof)\" perf; ./perf record -g -o one.data steps 30000\n"
           "pmuprof record -g steps 30000");
  CHECK(report_json(scratch / "one.data")["events"].size() == 1);
  const std::string text = succeeds(scratch, "pmuprof script").out;
  CHECK_CONTAINS(text.substr(0, text.find('\n')), "cpu-clock");
  CHECK_CONTAINS(text, "page-faults");
  const auto count = [&](const std::string& flags) {
    return *parse_unsigned(
        trim(succeeds(scratch, "pmuprof script " + flags + " | grep -c '^steps'").out));
  };
  CHECK(count("") == report_json(scratch / "perf.data")["samples"].integer());
  CHECK(count("--event page-faults") ==
        report_json(scratch / "perf.data")["events"].items().back()["samples"].integer());
}

TEST_CASE("perf's flags for stacks keep their meaning", "[perf-lines][record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  succeeds(scratch,
           "pmuprof record -g -e cpu-clock:u steps 200000\n"
           "pmuprof record -g -o two.data -e cpu-clock/max-stack=2/u steps 50000");
  const std::string file = scratch / "perf.data";
  const JsonValue parents = report_json(file, {"-p", "^main$", "-x", "-s", "parent"})["rows"];
  REQUIRE(parents.size() == 1);
  CHECK(parents[0]["parent"].text() == "main");
  CHECK(parents[0]["percent"].number() > 90);
  for (const char* flags : {"--max-stack 2", "-i two.data"}) {
    const std::string folded =
        succeeds(scratch, std::string("pmuprof report --format folded ") + flags).out;
    CHECK_CONTAINS(folded, "job::outer;job::inner ");
    CHECK(!contains(folded, "main;job::outer;job::inner"));
  }
  const std::string csv =
      succeeds(scratch, "pmuprof report -t, -F sample,symbol --no-children -g none").out;
  const auto samples =
      std::to_string(report_json(file)["rows"].find("symbol", "job::inner")["samples"].integer());
  CHECK_CONTAINS(csv, samples + ",[.] job::inner");
}

TEST_CASE("perf's layout has perf's rows, order and shares", "[perf-lines][record]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("perf"), "perf is not installed");
  const ScratchDir scratch;
  succeeds(scratch,
           "perf record -N -e cpu-clock:u --call-graph fp two_threads 200\n"
           "printf 'main_work\\nother_work\\n' >names");
  for (const std::string flags : {"-F overhead,sym", "--no-children -F overhead,pid",
                                  "--no-children -F overhead,sym --time 0%-30%",
                                  "--no-children -F overhead,sym -S file://names"}) {
    const std::string rest = " report --stdio -q -g none -t, " + flags +
                             " | tr -d ' ' | grep -E '^[1-9][0-9]+\\.' | cut -d, -f1,2";
    INFO(flags);
    const std::string ours = succeeds(scratch, "pmuprof --no-pager" + rest + " | sort").out;
    CHECK(ours == succeeds(scratch, "perf" + rest + " | sort").out);
  }
  CHECK(
      !contains(succeeds(scratch, "pmuprof report -q -F overhead,sym | sed -n 1p").out, " 0.00%"));
  CHECK_CONTAINS(succeeds(scratch,
                          "pmuprof record -g steps 30000; pmuprof annotate _ZN3job5innerEm; "
                          "pmuprof annotate 'job::outer(unsigned long)'")
                     .out,
                 "Function job::outer");
}

TEST_CASE("the small subcommands serve the next line of their recipes", "[perf-lines][record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  succeeds(scratch,
           "cp \"$(type -P steps)\" app; pmuprof record -k 1 -e cpu-clock:u -F 999 ./app 50000\n"
           "pmuprof inject --jit -i perf.data -o jitted.data");
  CHECK(report_json(scratch / "jitted.data")["rows"].dump() ==
        report_json(scratch / "perf.data")["rows"].dump());
  CHECK(succeeds(scratch, "pmuprof evlist -F").out == "cpu-clock:u: sample_freq=999\n");
  const std::string id(trim(succeeds(scratch, "readelf -n app | sed -n 's/.*Build ID: //p'").out));
  CHECK_CONTAINS(succeeds(scratch, "pmuprof buildid-list -H").out,
                 id + ' ' + (scratch / "app") + '\n');
  CHECK(succeeds(scratch, "pmuprof buildid-list -i app").out == id + '\n');
  CHECK_CONTAINS(succeeds(scratch,
                          "export HOME=$PWD; pmuprof buildid-cache --add app; rm app\n"
                          "pmuprof annotate job::inner")
                     .out,
                 "x *= x + 3");
}

TEST_CASE("stat record saves what it counted, for both readers", "[perf-lines][record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const auto count_in = [](const std::string& csv) { return csv.substr(0, csv.find(',')); };
  const std::string counted = count_in(succeeds(scratch,
                                                "pmuprof stat -x, -e page-faults:u --pre 'echo a "
                                                ">log' --post 'echo b >>log' record steps 1")
                                           .err);
  CHECK(parse_unsigned(counted).value_or(0) > 10);
  CHECK(read_whole_file(scratch / "log") == "a\nb\n");
  CHECK(count_in(succeeds(scratch, "pmuprof stat -x, report").err) == counted);
  SKIP_UNLESS(has_program("perf"), "perf is not installed");
  CHECK(count_in(succeeds(scratch, "perf stat -x, report").err) == counted);
}

}  // namespace
}  // namespace pmuprof::test
