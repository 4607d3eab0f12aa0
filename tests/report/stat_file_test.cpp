// perf itself is the reference, for its files and for its layouts.
#include "report/counts/stat_file.hpp"

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "core/perfdata/records/record.hpp"
#include "report/counts/stat_formats.hpp"
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

bool can_run_perf_stat() { return has_program("perf") && host_allows_profiling(); }
constexpr std::string_view kNoPerfStat = "perf is missing, or this user may not open perf events";

/// Each line up to its metric, which perf derives from other times than we do.
std::vector<std::string> lines_before_metrics(std::string_view text) {
  std::vector<std::string> lines;
  for (std::string_view line : split(text, '\n')) {
    if (line.starts_with('{')) {
      lines.emplace_back(line.substr(0, line.find("\"metric-value\"")));
    } else if (line.find(';') != std::string_view::npos) {
      line = line.substr(0, line.rfind(';'));
      lines.emplace_back(line.substr(0, line.rfind(';')));
    }
  }
  return lines;
}

/// The lines with each number as one 9.
std::vector<std::string> layout_of_lines(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    if (line.find("page-faults") == std::string_view::npos &&
        line.find("task-clock") == std::string_view::npos) {
      continue;
    }
    std::string& layout = lines.emplace_back();
    for (const char c : line) {
      const bool digit = c >= '0' && c <= '9';
      if (!digit || !layout.ends_with('9')) layout += digit ? '9' : c;
    }
    if (const std::size_t rate = layout.find("/sec"); rate != std::string::npos) {
      if (layout[rate - 1] == 'K' || layout[rate - 1] == 'M') layout.erase(rate - 1, 1);
    }
  }
  return lines;
}

/// Keeps a CPU busy, so that perf has a count for every interval.
constexpr std::string_view kBusyCommand = " -- bash -c 'for ((i = 0; i < 60000; i++)); do :; done'";

struct MadeReading {
  std::uint64_t event = 0;
  Cpu cpu = kAnyCpu;
  std::uint64_t value = 0;
  Nanos enabled = 0;
  Nanos running = 0;
};

/// A stat file in pipe mode. With `cpus` it counts those, and otherwise one thread.
StatResult read_made_counts(const std::vector<std::string>& names,
                            const std::vector<MadeReading>& readings,
                            const std::vector<std::int16_t>& cpus = {}) {
  using Word = std::uint64_t;
  ByteBuffer bytes;
  append(bytes, std::as_bytes(std::span(std::string_view("PERFILE2"))));
  append(bytes, bytes_of(Word{16}));
  const auto add = [&](std::uint32_t type, const auto&... fields) {
    RecordBuilder record(bytes, type, 0);
    record.put(fields...);
    record.finish();
  };
  for (Word i = 0; i < names.size(); ++i) {
    std::array<char, 32> name{};
    names[i].copy(name.data(), name.size() - 1);
    add(user_record::kAttr, perf_event_attr{.size = sizeof(perf_event_attr)}, i + 1);
    add(user_record::kEventUpdate, Word{2}, i + 1, name);
  }
  add(user_record::kThreadMap, Word{1}, cpus.empty() ? Word{7} : ~Word{0}, Word{0}, Word{0});
  std::array<std::int16_t, 4> listed{};
  std::ranges::copy(cpus, listed.begin());
  add(user_record::kCpuMap, std::uint16_t{0}, static_cast<std::uint16_t>(cpus.size()), listed);
  for (const MadeReading& r : readings)
    add(user_record::kStat, r.event + 1, r.cpu, std::uint32_t{0}, r.value, r.enabled, r.running);
  add(user_record::kStatRound, Word{1}, kSecond);

  const ScratchDir dir;
  write_whole_file(dir / "made", {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  return read_stat_file(dir / "made", {.per_cpu = !cpus.empty()});
}

}  // namespace

TEST_CASE("a stat file's counts are scaled for multiplexing alone", "[statview]") {
  const StatResult result = read_made_counts(
      {"cpu_core/cycles/", "cpu_atom/cycles/", "branches", "instructions", "bus-cycles"},
      {{0, kAnyCpu, 900, 1000, 750},
       {1, kAnyCpu, 100, 1000, 250},
       {2, kAnyCpu, 50, 1000, 250},
       {3, kAnyCpu, 0, 1000, 0}});
  CHECK(result.events[0].total.value == 900);
  CHECK(result.events[1].total.status == CountStatus::kExact);
  CHECK(result.events[2].total.status == CountStatus::kScaled);
  CHECK(result.events[2].total.value == 200);
  CHECK(result.events[3].total.status == CountStatus::kNotCounted);
  CHECK_FALSE(result.events[3].total.value);
  CHECK(result.events[4].total.status == CountStatus::kNotSupported);
}

TEST_CASE("a stat file's CPUs may be numbers or positions", "[statview]") {
  const int first = GENERATE(0, 2);
  const StatResult result = read_made_counts(
      {"cycles"}, {{0, Cpu{first}, 5, 9, 9}, {0, Cpu{first + 1}, 6, 9, 9}}, {2, 3});
  REQUIRE(result.parts.size() == 2);
  CHECK(result.parts[1].cpu == Cpu{3});
  CHECK(result.parts[1].counts[0].value == 6);
  CHECK(result.events[0].total.value == 11);
}

TEST_CASE("a stat file shows what perf showed while recording it", "[statview]") {
  SKIP_UNLESS(can_run_perf_stat(), kNoPerfStat);
  const std::string layout = GENERATE("-x ';'", "-j");
  const std::string mode = GENERATE("", "-I 50");
  const ScratchDir dir;
  const Outcome perf = shell(dir.path(), "perf stat " + layout + " record " + mode +
                                             " -e task-clock,page-faults" + kBusyCommand.data());
  SKIP_UNLESS(perf.code == 0, "this perf cannot record counts in that layout");
  const StatResult result = read_stat_file(dir / "perf.data");
  const StatRenderOptions options = {layout == "-j" ? StatFormat::kPerfJson : StatFormat::kPerfCsv,
                                     ";"};
  const std::vector<std::string> ours =
      lines_before_metrics(render_stat_intervals(result, options) + render_stat(result, options));
  const std::vector<std::string> theirs = lines_before_metrics(perf.err);
  CAPTURE(layout, mode, ours);
  REQUIRE(ours.size() == theirs.size());
  REQUIRE(ours.size() >= 2);
  for (std::size_t i = 0; i < ours.size(); ++i) {
    // Where the command was off the CPU throughout, we know that the count is 0.
    if (!contains(theirs[i], "<not counted>")) CHECK(ours[i] == theirs[i]);
  }
}

TEST_CASE("a piped stat file has the counts that perf reports", "[statview]") {
  SKIP_UNLESS(can_run_perf_stat(), kNoPerfStat);
  const ScratchDir dir;
  const Outcome perf = shell(dir.path(),
                             "perf stat record -o - -e page-faults,task-clock true 2>&- | cat >p"
                             " && LC_ALL=C perf stat report -i p");
  REQUIRE(perf.code == 0);
  const StatResult result = read_stat_file(dir / "p");
  REQUIRE(result.events.size() == 2);
  CHECK(result.events[0].total.status == CountStatus::kExact);
  CHECK_CONTAINS(perf.err, " " + std::to_string(result.events[0].total.raw) + "      page-faults");
  CHECK(result.events[1].unit == "ns");

  const std::string whole = read_whole_file(dir / "p");
  for (std::size_t size = 0; size < whole.size(); size += 3) {
    write_whole_file(dir / "cut", whole.substr(0, size));
    CHECK_THROWS_AS(read_stat_file(dir / "cut"), Error);
  }
}

TEST_CASE("our -x and -j lines are laid out as perf's are", "[statview]") {
  SKIP_UNLESS(can_run_perf_stat(), kNoPerfStat);
  const std::string flags = GENERATE("-x,", "-x, -r 2", "-j", "-j -r 2");
  const std::string arguments = " stat " + flags + " -e task-clock,page-faults true";
  const ScratchDir dir;
  const Outcome perf = shell(dir.path(), "LC_ALL=C perf" + arguments);
  SKIP_UNLESS(perf.code == 0, "this perf lacks that layout");
  const std::vector<std::string> theirs = layout_of_lines(perf.err);
  REQUIRE(theirs.size() == 2);
  CHECK(layout_of_lines(shell(dir.path(), "pmuprof" + arguments).err) == theirs);
}

TEST_CASE("stat --compare tells a real change from none", "[statview]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  const auto faults = [&](const std::string& a, const std::string& b) {
    const Outcome outcome = shell(
        dir.path(), "pmuprof stat --format json -o out -e page-faults --compare " + a + " " + b);
    REQUIRE(outcome.code == 0);
    return parse_json(read_whole_file(dir / "out"))["comparison"].find("name", "page-faults");
  };
  const std::string small = "'dd if=/dev/zero of=/dev/null count=1 bs=1000k'";
  const std::string large = "'dd if=/dev/zero of=/dev/null count=1 bs=1300k'";
  CHECK(faults(small, small)["verdict"].text() == "no difference");
  CHECK(faults(small, large)["verdict"].text() == "higher");
}

}  // namespace pmuprof::test
