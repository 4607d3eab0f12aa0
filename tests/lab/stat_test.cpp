// stat on the emulated PMU, with the real Arm driver of both kernels.
#include "tests/lab/lab.hpp"
#include "tests/support/json.hpp"

namespace pmuprof::test {
namespace {

constexpr std::string_view kStatScript = R"sh(
count() { name=$1; shift; pmuprof stat --format json -o "$name.json" "$@" 2>"$name.said"; }
i=instructions:u; six=$i,$i,$i,$i,$i,$i; many=$six,$six,$six

for seed in 1 2 3; do
  count truth-$seed -e $i bursts 10 $seed
  count shared-$seed -e $many bursts 10 $seed
done
count short-truth -e $i bursts 0 1
count short -e $many bursts 0 1
count short-exact --exact -e $many bursts 0 1
count eight -e "{$six,$i,$i}" true; echo "eight exited $?"
count weak -e "{$six,$i,$i}:W" lifecycle threads 10
count pinned -e "{$six}:D,${i}D" bursts 0 1
count exclusive -e ${i}e bursts 0 1
count everything -a -A lifecycle threads 5
# The kernel gives cgroups their implicit perf_event controller only once some other is enabled.
echo +pids >/sys/fs/cgroup/cgroup.subtree_control; mkdir /sys/fs/cgroup/job
count cgroup -G job -e cpu-clock,$i sh -c \
  'lifecycle threads 10; echo $$ >/sys/fs/cgroup/job/cgroup.procs; exec lifecycle threads 5'
)sh";

}  // namespace

TEST_CASE("stat reports multiplexing on a real PMU driver", "[lab][stat-lab]") {
  SKIP_WITHOUT_LAB();
  const std::string kernel = GENERATE("6.1", "6.12");
  const LabRun lab = run_in_lab(kernel, kStatScript);
  INFO("Linux " << kernel << '\n' << lab.output);
  const auto events = [&](const std::string& name) {
    return parse_json(lab.read(name + ".json"))["events"];
  };

  std::size_t held = 0;
  for (const std::string seed : {"1", "2", "3"}) {
    const double truth = events("truth-" + seed)[0]["value"].number();
    for (const JsonValue& event : events("shared-" + seed).where("status", "scaled")) {
      held += event["low"].number() <= truth && truth <= event["high"].number();
    }
  }
  // The events of one run miss the same bursts, so a few seeds can show only a gross fault.
  CHECK(held >= 3 * 18 * 3 / 4);

  const double short_truth = events("short-truth")[0]["value"].number();
  // Rotations keep to a clock of their own, so one may fall within even the shortest run.
  const bool rotated = events("short")[0]["status"].text() == "scaled";
  CHECK(events("short").where("status", "not-counted").size() == (rotated ? 6 : 12));
  CHECK(events("short")[17]["value"].is_null());
  REQUIRE(events("short-exact").where("status", "exact").size() == 18);
  for (const JsonValue& event : events("short-exact").items()) {
    CHECK(event["value"].number() == Approx(short_truth).epsilon(0.001));
  }

  CHECK_CONTAINS(lab.output, "eight exited 125");
  CHECK_CONTAINS(lab.read("eight.said"), "6 of 8");
  CHECK(events("weak").where("status", "scaled").size() == 8);
  CHECK(events("pinned").where("status", "exact").size() == 6);
  CHECK_CONTAINS(events("pinned")[6]["reason"].text(), "pinned");
  CHECK(events("exclusive")[0]["value"].number() == Approx(short_truth).epsilon(0.001));
  CHECK(events("everything").find("name", "cycles")["status"].text() == "exact");
  CHECK(events("cgroup")[0]["value"].number() == Approx(12e6).epsilon(0.4));
}

}  // namespace pmuprof::test
