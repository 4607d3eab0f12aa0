// Wall-clock profiles of programs that time themselves.
#include <map>
#include <sstream>

#include "core/base/text.hpp"
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

/// The weight of the folded stacks that have all these frames.
double weight_under(const std::string& folded, const std::vector<std::string>& frames) {
  double sum = 0;
  for (const std::string_view line : split(folded, '\n')) {
    const std::size_t space = line.rfind(' ');
    if (space == std::string_view::npos) continue;
    const std::string stack = std::string(line.substr(0, space)) + ';';
    if (std::ranges::all_of(
            frames, [&](const std::string& frame) { return contains(stack, ';' + frame + ';'); }))
      sum += std::stod(std::string(line.substr(space)));
  }
  return sum;
}

std::string folded(const ScratchDir& scratch, std::vector<std::string> flags = {}) {
  flags.insert(flags.begin(), {"report", "-f", "-i", scratch / "perf.data", "--format=folded"});
  return pmuprof(flags).out;
}

/// `printed` has a line for each function, with its nanoseconds.
void check_shares(const std::string& printed, const std::string& stacks) {
  std::map<std::string, double> truth;
  double total = 0;
  std::istringstream lines(printed);
  for (std::string name; lines >> name && lines >> truth[name];) total += truth[name];
  REQUIRE(truth.size() >= 4);
  for (const auto& [name, time] : truth) {
    INFO(name);
    CHECK(100 * weight_under(stacks, {name}) / total == Approx(100 * time / total).margin(5));
  }
}

/// Attaches to 40 threads that have long been blocked and one that works.
Outcome record_pool(const ScratchDir& scratch, const std::string& flags) {
  return shell(scratch.path(), R"(
      mkfifo in out; stalls pool 40 <in >out & exec 3>in; read _ <out
      pmuprof record --wall -p $! )" +
                                   flags);
}

}  // namespace

TEST_CASE("each function gets its wall-clock time", "[wall]") {
  SKIP_WITHOUT_PROFILING();
  const bool as_user = GENERATE(false, true);
  SKIP_UNLESS(!as_user || can_test_unprivileged(), kNoUnprivilegedUser);
  // From windows, a share has a standard deviation of up to 1.9 points in 6 s, and so 1.2 in 15 s.
  const std::string command = GENERATE("waits 600", "stalls mixed 2000", "stalls hectic 15000");
  const ScratchDir scratch;
  const Outcome outcome =
      (as_user ? shell_unprivileged : shell)(scratch.path(), "pmuprof record --wall " + command);
  INFO(command << (as_user ? " as a user\n" : "\n") << outcome.err);
  REQUIRE(outcome.code == 0);
  check_shares(outcome.out, folded(scratch));
}

TEST_CASE("waits have their callers in code that keeps frame pointers", "[wall]") {
  SKIP_UNLESS(can_test_unprivileged(), kNoUnprivilegedUser);
  const std::string flags = GENERATE("-O0", "-O2 -fno-omit-frame-pointer");
  const ScratchDir scratch;
  REQUIRE(shell(scratch.path(), "cc -pthread -fno-optimize-sibling-calls -o framed " + flags + " " +
                                    source_path("tests/workloads/stalls.c"))
              .code == 0);
  const Outcome outcome =
      shell_unprivileged(scratch.path(), "pmuprof record --wall ./framed mixed 2000");
  INFO(flags << outcome.err);
  const std::string stacks = folded(scratch);
  check_shares(outcome.out, stacks);
  CHECK(weight_under(stacks, {"run_client", "ask_server"}) >
        0.95 * weight_under(stacks, {"ask_server"}));
}

TEST_CASE("a burst of switches loses no record and tears no stack", "[wall]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  REQUIRE(shell(scratch.path(), "pmuprof record --wall stalls relay 1000 10000").code == 0);
  CHECK(report_json(scratch / "perf.data")["lost"].integer() == 0);
  const std::string stacks = folded(scratch);
  CHECK(weight_under(stacks, {"relay_back"}) == Approx(1e9).epsilon(0.1));
  CHECK(weight_under(stacks, {"put", "[syscall read]"}) == 0);
}

TEST_CASE("a wait that outlasts the recording counts, and names its system call", "[wall]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  REQUIRE(record_pool(scratch, "--duration 1").code == 0);
  const std::string stacks = folded(scratch, {"--idle"});
  const double one_thread = weight_under(stacks, {"main"});
  CHECK(one_thread >= 0.99e9);
  CHECK(weight_under(stacks, {"await_job", "[syscall read]"}) ==
        Approx(40 * one_thread).epsilon(0.01));
  CHECK(weight_under(stacks, {"nap", "[syscall clock_nanosleep]"}) > 0);
  CHECK(weight_under(folded(scratch, {"--idle", "--time", "0%-25%"}), {"await_job"}) <
        20 * one_thread);
  if (has_program("perf"))
    CHECK_CONTAINS(run({"perf", "script", "-f", "-i", scratch / "perf.data"}).out, "await_job");
}

TEST_CASE("an idle pool counts as one thread", "[wall]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  REQUIRE(record_pool(scratch, "--duration 1").code == 0);
  const std::string stacks = folded(scratch);
  CHECK(weight_under(stacks, {"await_job"}) ==
        Approx(weight_under(stacks, {"main"})).epsilon(0.02));
  const std::string text = pmuprof({"report", scratch / "perf.data"}).out;
  CHECK_CONTAINS(text, "such as the 40 in ");
  CHECK_CONTAINS(text, "% in nap");
}

TEST_CASE("waits that follow one another are no idle pool", "[wall]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  REQUIRE(shell(scratch.path(),
                "pmuprof record --wall sh -c 'for _ in 1 2 3 4 5 6; do sleep 0.1; done'")
              .code == 0);
  CHECK(weight_under(folded(scratch), {"[syscall clock_nanosleep]"}) > 0.5e9);
}

TEST_CASE("a thread without a sample takes no stack from a busy one", "[wall]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  REQUIRE(shell(scratch.path(), "sleep 1 | pmuprof record --wall stalls pool 200").code == 0);
  CHECK(report_json(scratch / "perf.data", {"--sort=tid", "--no-children", "-S", "crunch"})["rows"]
            .size() == 1);
}

TEST_CASE("pauses have no wall-clock time, and rotated files share it out", "[wall]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  REQUIRE(record_pool(scratch, "-D 300-700,1300-1900 --switch-output=250ms").code == 0);
  const std::string listed = shell(scratch.path(), "ls $PWD/perf.data.*").out;
  double waited = 0;
  double worked = 0;
  for (const std::string_view file : split(trim(listed), '\n')) {
    const std::string stacks =
        pmuprof({"report", "--idle", "--format=folded", std::string(file)}).out;
    waited += weight_under(stacks, {"await_job"});
    worked += weight_under(stacks, {"main"});
  }
  CHECK(split(trim(listed), '\n').size() >= 3);
  CHECK(waited / 40 == Approx(1e9).epsilon(0.25));
  CHECK(waited / 40 == Approx(worked).epsilon(0.05));
}

TEST_CASE("threads that wait for a CPU are runnable, in reports and in diffs", "[wall]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  REQUIRE(shell(scratch.path(), R"(
      cpu=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
      pmuprof record --wall -o asleep.data sleep 0.3
      pmuprof record --wall taskset -c $cpu bash -c \
        'for _ in 1 2 3 4; do (for ((i = 0; i < 60000; i++)); do :; done) & done; wait')")
              .code == 0);
  const JsonValue rows = report_json(scratch / "perf.data", {"--sort=state"})["rows"];
  const auto time_of = [&](std::string_view state) {
    return rows.find("state", state)["weight"].number();
  };
  CHECK(time_of("runnable") > 2 * time_of("running"));
  CHECK(report_json(scratch / "perf.data", {"--weight=off-cpu"})["weight_total"].number() ==
        Approx(time_of("runnable") + time_of("blocked")).epsilon(1e-6));
  const JsonValue change =
      parse_json(pmuprof({"diff", scratch / "asleep.data", scratch / "perf.data", "--sort=state",
                          "--format=json"})
                     .out)["rows"]
          .find("state", "runnable");
  CHECK(change["after"].number() == Approx(time_of("runnable")));
  CHECK(change["significant"].boolean());
  for (const char* const format : {"text", "csv", "svg", "html", "pprof", "firefox"}) {
    INFO(format);
    CHECK(pmuprof({"report", scratch / "perf.data", "--weight=off-cpu", "--format", format, "-o",
                   scratch / format})
              .code == 0);
  }
}

TEST_CASE("a recording without waits says how to get them", "[wall]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const Outcome outcome =
      shell(scratch.path(), "pmuprof record -q waits 10 && pmuprof report --weight=wall");
  CHECK(outcome.code == 1);
  CHECK_CONTAINS(outcome.err, "Record with --wall");
}

}  // namespace pmuprof::test
