// record on the emulated PMU, with the real Arm driver of both kernels.
#include "tests/lab/lab.hpp"
#include "tests/support/host.hpp"

namespace pmuprof::test {
namespace {

constexpr std::string_view kRecordScript = R"sh(
profile() {
  name=$1; shift
  "$@" 2>"$name.said"; echo "$name exited $?"
  pmuprof report --format json $flags >"$name.json"; rm -f perf.data
}
flags=--weight=instructions
profile weighted pmuprof record --weight instructions lifecycle threads 20
profile unprivileged as-user pmuprof record --weight instructions sh -c 'lifecycle fork 20; true'
profile sampled as-user pmuprof record two_threads 40 3
profile unshared pmuprof record --weight instructions:u two_threads 40
twelve=$(yes instructions:u | head -n 12 | tr '\n' ,)
flags=--weight=instructions:u#1
profile twelve pmuprof record --weight "${twelve%,}" two_threads 40
pmuprof record -e '{cpu-clock,'"${twelve%,}"'}:S' true 2>oversized.said; echo "oversized exited $?"
flags=
profile direct pmuprof record -e cycles lifecycle main-exits 20
profile default pmuprof record lifecycle threads 10
profile stacks as-user pmuprof record -g -F 1000 stacks signal 60
profile everything pmuprof record -a lifecycle threads 10
profile one-cpu pmuprof record -C 0 -e cycles lifecycle threads 10

echo +pids >/sys/fs/cgroup/cgroup.subtree_control; mkdir /sys/fs/cgroup/job
profile cgroup pmuprof record -G job sh -c \
  'phases 1000 0.01; echo $$ >/sys/fs/cgroup/job/cgroup.procs; exec lifecycle threads 10'

lifecycle threads 1000 &
until [ "$(ls /proc/$!/task | wc -l)" = 2 ]; do sleep 0.01; done
profile attached pmuprof record -p $! sleep 0.04
kill $!

pmuprof record -e sched:sched_process_exec -o trace.data sh -c 'lifecycle fork 1; true'
perf script -i trace.data >trace.txt 2>&1

as-user pmuprof record -a true 2>all-cpus.said
echo 3 >/proc/sys/kernel/perf_event_paranoid
as-user pmuprof record true 2>paranoid.said; echo "paranoid exited $?"
)sh";

void check_twelve_weights(const JsonValue& report, double truth) {
  CHECK(symbol_sum(report, "main_work", "percent") > 35);
  CHECK(symbol_sum(report, "other_work", "percent") > 35);
  CHECK(report.warns("multiplexed"));
  const std::vector<JsonValue> weights = report["events"].where("name", "instructions:u");
  CHECK(weights.size() == 12);
  for (const JsonValue& event : weights) {
    CHECK(event["ratio"].number() == Approx(0.5).margin(0.15));
    CHECK(event["counted"].number() / event["ratio"].number() == Approx(truth).epsilon(0.15));
  }
  CHECK(report["weight_total"].number() == Approx(truth).epsilon(0.15));
  const JsonValue coverage = report["coverage"];
  CHECK(coverage["sampled_ns"].number() == Approx(coverage["cpu_time_ns"].number()).epsilon(0.1));
}

}  // namespace

TEST_CASE("record follows threads and children on a real PMU driver", "[lab]") {
  SKIP_WITHOUT_LAB();
  const std::string kernel = GENERATE("6.1", "6.12");
  const LabRun lab = run_in_lab(kernel, kRecordScript);
  INFO("Linux " << kernel << '\n' << lab.output);
  const auto report = [&](const std::string& name) { return parse_json(lab.read(name + ".json")); };

  for (const std::string name :
       {"weighted", "unprivileged", "default", "everything", "one-cpu", "cgroup", "attached"}) {
    INFO(name << '\n' << lab.read(name + ".said"));
    CHECK_CONTAINS(lab.output, name + " exited 0");
    CHECK(symbol_sum(report(name), "first_spin", "percent") > 20);
    CHECK(symbol_sum(report(name), "second_spin", "percent") > 20);
    CHECK(!report(name).warns("multiplexed"));
  }
  CHECK(report("weighted")["weight"].text() == "instructions");
  CHECK(report("default")["events"].find("name", "cycles")["evidence"].text() == "overflow");
  CHECK(symbol_sum(report("sampled"), "main_work", "percent") == Approx(25).margin(5));
  CHECK(symbol_sum(report("sampled"), "other_work", "percent") == Approx(75).margin(5));
  CHECK(report("sampled")["weight_total"].number() ==
        Approx(2 * report("unshared")["weight_total"].number()).epsilon(0.02));
  CHECK(report("direct")["rows"][0]["symbol"].text() == "second_spin");
  CHECK(symbol_sum(report("stacks"), "handler", "children_percent") > 50);
  CHECK(symbol_sum(report("stacks"), "main", "children_percent") >=
        symbol_sum(report("stacks"), "handler", "children_percent"));
  CHECK(report("cgroup")["rows"].where("comm", "phases").empty());
  check_twelve_weights(report("twelve"), report("unshared")["weight_total"].number());
  CHECK_CONTAINS(lab.output, "oversized exited 125");
  CHECK_CONTAINS(lab.read("oversized.said"), "only its first 7 of 13 events fit");
  CHECK_CONTAINS(lab.read("trace.txt"), "filename=/job/lifecycle");

  CHECK_CONTAINS(lab.read("all-cpus.said"), "perf_event_paranoid=0");
  CHECK_CONTAINS(lab.output, "paranoid exited 125");
  CHECK_CONTAINS(lab.read("paranoid.said"), "sysctl kernel.perf_event_paranoid=");
}

}  // namespace pmuprof::test
