// The HTML and SVG reports. web/page_test.js uses the pages in a browser.
#include "report/export/flame_svg.hpp"
#include "report/profile/build/time_slices.hpp"
#include "tests/report/made_recording.hpp"
#include "tests/report/web/in_browser.hpp"
#include "tests/report/weighed_run.hpp"
#include "tests/support/run.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

using Made = MadeRecording;

/// One thread is in b.so for 300 ms with few faults, then another in c.so for 100 ms with many.
std::string write_two_phases(MadeRecording& made) {
  made.add({.ip = Made::kInB, .amounts = {kMillisecond, 1}, .chain = {Made::kInB, Made::kInA}},
           300);
  made.name_thread(Tid{101}, "app");
  made.add({.ip = Made::kInC,
            .amounts = {kMillisecond, 9},
            .chain = {Made::kInC, Made::kInA},
            .tid = Tid{101}},
           100);
  return made.write();
}

std::string write_hostile_names(MadeRecording& made) {
  std::int32_t tid = 100;
  for (const char* const name :
       {"</script><b>\"'&", "<!--<script>", "a\nb\xff@data@", "]]>\xef\xbf\xbf"}) {
    made.name_thread(Tid{tid}, name);
    made.add({.amounts = {5}, .tid = Tid{tid++}});
  }
  return made.write();
}

/// Each chain spells the sample's number in base 3.
std::string write_distinct_stacks(MadeRecording& made, std::uint64_t count) {
  for (std::uint64_t number = 0; number < count; ++number) {
    std::vector<std::uint64_t> chain;
    for (std::uint64_t rest = number; chain.size() < 12; rest /= 3) {
      chain.push_back(Made::kInA + ((rest % 3) * (Made::kInB - Made::kInA)));
    }
    made.add({.ip = chain.front(), .amounts = {1000}, .chain = chain});
  }
  return made.write();
}

/// c.so has two boxes, both far too narrow to see. The heavier is 60 levels down.
std::string write_needles(MadeRecording& made) {
  std::vector<std::uint64_t> deep(60, Made::kInB);
  deep.front() = Made::kInC;
  deep.back() = Made::kInA;
  made.add({.ip = Made::kInB, .amounts = {999'970}, .chain = {Made::kInB, Made::kInA}});
  made.add({.ip = Made::kInC, .amounts = {20}, .chain = deep});
  made.add({.ip = Made::kInC, .amounts = {10}, .chain = {Made::kInC, Made::kInA}});
  return made.write();
}

/// Two threads with different names run the same functions, which fault only in their middle third.
Program program_with_a_faulting_phase() {
  std::vector<Turn> turns;
  for (const double rate : {0.0, 0.1, 0.0}) {
    for (int i = 0; i < 500; ++i) {
      turns.push_back({.function = "alpha", .length = 200 * kUs, .rates = {{"page-faults", rate}}});
      turns.push_back({.function = "beta", .length = 200 * kUs, .rates = {{"page-faults", 0.01}}});
    }
  }
  return {.threads = {{.turns = turns, .work = 600 * kMillisecond},
                      {.turns = turns, .work = 500 * kMillisecond, .name = "other"}}};
}

TEST_CASE("a flame graph puts siblings in order of name under their parent", "[flame]") {
  const std::string svg =
      render_flame_svg({.boxes = {{.name = "all", .value = 4},
                                  {.name = "b", .value = 3},
                                  {.name = "a", .value = 1},
                                  {.parent = 1, .name = "c", .value = 2},
                                  {.parent = 2, .name = "dust", .value = 1e-5}}});
  CHECK_CONTAINS(svg, R"(<title>a</title><rect x="12.00" y="58" width="293.40")");
  CHECK_CONTAINS(svg, R"(<title>b</title><rect x="306.00" y="58" width="881.40")");
  CHECK_CONTAINS(svg, R"(<title>c</title><rect x="306.00" y="76" width="587.40")");
  CHECK_FALSE(contains(svg, "dust"));
}

/// Stacks of equal weight that share only the root.
FlameGraph towers(std::size_t count, std::size_t height) {
  FlameGraph graph{.boxes = {{.name = "all", .value = static_cast<double>(count)}}};
  for (std::size_t i = 0; i < count * height; ++i) {
    graph.boxes.push_back(
        {.parent = static_cast<std::uint32_t>(i % height == 0 ? 0 : i), .name = "f", .value = 1});
  }
  return graph;
}

TEST_CASE("a deep flame graph is cut, and says so", "[flame]") {
  const std::string deep = render_flame_svg(towers(1, 560));
  CHECK_CONTAINS(deep, R"(width="1200" height="1507")");
  CHECK_CONTAINS(deep, "Only the top 80 of 561 levels are drawn.");
  CHECK_FALSE(contains(render_flame_svg(towers(1, 79)), "levels"));
}

TEST_CASE("a flame graph of many deep stacks stays small", "[flame]") {
  const std::string crowded = render_flame_svg(towers(1000, 100));
  CHECK(crowded.size() < 1'500'000);
  CHECK_CONTAINS(crowded, "Only the top 10 of 101 levels are drawn.");
  const std::string too_narrow = render_flame_svg(towers(2000, 100));
  CHECK(too_narrow.size() < 1000);
  CHECK_FALSE(contains(too_narrow, "levels"));
}

TEST_CASE("a name too long for its box loses its scopes and template arguments", "[flame]") {
  const std::string name = "std::map<ns::" + std::string(200, 'K') + ">::at<long>";
  CHECK_CONTAINS(render_flame_svg({.boxes = {{.name = name, .value = 1}}}), ">at</text>");
}

TEST_CASE("the SVG report follows the weight and the filters", "[flame]") {
  MadeRecording made({{"cpu-clock", "page-faults"}}, PERF_SAMPLE_CALLCHAIN);
  const std::string path = write_two_phases(made);
  CHECK_CONTAINS(pmuprof({"report", "-i", path, "--format=svg"}).out, "[c.so]: 25.0%, 100");
  const Outcome faults =
      pmuprof({"report", "-i", path, "--format=svg", "--weight=page-faults", "--tid=101"});
  CHECK_CONTAINS(faults.out, "[c.so]: 75.0%, 900");
  CHECK_FALSE(contains(faults.out, "[b.so]"));
}

TEST_CASE("time slices stay few, and share out exactly each cell's weight", "[flame]") {
  Profile profile{.events = {{.role = EventRole::kTimer}, {.role = EventRole::kRead}},
                  .cells = {{}},
                  .tallies = TallyTable(2)};
  TimeSlices slices;
  for (Nanos tick = 0; tick < 1024; ++tick) {
    const std::vector<Amount> deltas = {{.event = 1, .value = tick < 512 ? 1U : 3U}};
    slices.add(std::array{EventRole::kTimer, EventRole::kRead}, CellId{0},
               kSecond + (tick * kMillisecond), 0, deltas);
  }
  profile.tallies.row(0)[1].weight = 512;  // An estimate, far below the deltas.
  slices.finish(profile);
  REQUIRE(slices.count() == TimeSlices::kMostSlices);
  CHECK(slices.length() == 4 * kMillisecond);
  for (std::size_t i = 0; i < slices.pieces().size(); ++i) {
    CHECK(slices.tallies()[i][1].weight == (slices.pieces()[i].slice < 128 ? 1 : 3));
  }
}

TEST_CASE("the HTML report works in a browser, offline and without an error", "[flame][browser]") {
  SKIP_UNLESS(has_browser(), kNoBrowser);
  const ScratchDir dir;
  const auto write_report = [&](const std::string& path, const std::string& name,
                                std::vector<std::string> words = {}) {
    words.insert(words.begin(), {"report", "-i", path, "-o", dir / name, "--format",
                                 name.substr(name.find('.') + 1)});
    REQUIRE(pmuprof(words).code == 0);
  };
  MadeRecording known({{"cpu-clock", "page-faults"}}, PERF_SAMPLE_CALLCHAIN);
  const std::string known_path = write_two_phases(known);
  write_report(known_path, "known.html");
  write_report(known_path, "known.json", {"--weight=page-faults"});
  write_report(known_path, "filtered.html", {"--weight=page-faults", "--tid=101"});
  MadeRecording names({{"cycles"}});
  const std::string names_path = write_hostile_names(names);
  write_report(names_path, "names.html");
  write_report(names_path, "names.svg");
  MadeRecording empty({{"cpu-clock", "page-faults"}});
  write_report(empty.write(), "empty.html");
  MadeRecording needles({{"cycles"}}, PERF_SAMPLE_CALLCHAIN);
  write_report(write_needles(needles), "needles.html");
  MadeRecording deep({{"cycles"}}, PERF_SAMPLE_CALLCHAIN);
  deep.add({.amounts = {1}, .chain = std::vector(560, Made::kInA)});
  write_report(deep.write(), "deep.svg");
  MadeRecording large({{"cycles"}}, PERF_SAMPLE_CALLCHAIN);
  write_report(write_distinct_stacks(large, 100'000), "large.html");

  for (const std::string name : {"sampled", "read"}) {
    const WeighedRun phases(skylake_server(), program_with_a_faulting_phase(),
                            name == "read" ? Words{"--weight=page-faults"} : Words{});
    write_whole_file(dir / (name + ".data"), read_whole_file(phases.path()));
    write_report(dir / (name + ".data"), name + ".html", {"--weight=page-faults"});
  }

  check_in_browser("page_test.js", dir);
}

}  // namespace
}  // namespace pmuprof::test
