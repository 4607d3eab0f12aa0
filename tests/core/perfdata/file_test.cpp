#include <sys/resource.h>
#include <sys/stat.h>

#include <array>
#include <random>
#include <thread>

#include <nlohmann/json.hpp>

#include "core/perfdata/read/amounts.hpp"
#include "core/perfdata/read/reader.hpp"
#include "core/perfdata/records/note_records.hpp"
#include "core/probe/host.hpp"
#include "core/process/synthesis.hpp"
#include "core/sys/output_file.hpp"
#include "tests/support/file_writer.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/run.hpp"
#include "tests/support/test.hpp"

namespace pmuprof {
namespace {

struct FileContents {
  RecordingInfo info;
  ReadSummary summary;
  Warnings warnings;
  std::vector<std::uint64_t> samples;
  std::vector<std::uint64_t> amounts;
};

FileContents read_contents(const std::string& path) {
  Reader reader(path);
  AmountTracker tracker(reader.info().events);
  std::vector<std::uint64_t> samples(reader.info().events.size());
  std::vector<std::uint64_t> amounts(samples.size());
  while (const DecodedRecord* item = reader.next()) {
    if (!item->record.is_sample()) continue;
    for (const Amount& amount : tracker.take(item->event, item->sample).amounts) {
      ++samples.at(amount.event);
      amounts.at(amount.event) += amount.value;
    }
  }
  return {reader.info(), reader.summary(), reader.warnings(), samples, amounts};
}

template <typename Action>
std::string error_from(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

RecordingInfo timer_group_info() {
  perf_event_attr attr{};
  attr.type = PERF_TYPE_SOFTWARE;
  attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                     PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ;
  attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
  attr.sample_id_all = 1;
  RecordingInfo info{
      .events = {{.attr = attr, .ids = {EventId{1}}, .name = "tick", .unit = "ms", .scale = 1e-6},
                 {.attr = attr, .ids = {EventId{2}}, .name = "faults"}},
      .host = {.hostname = "here", .branch_stack_depth = 16},
      .plan = RecordingSettings{.command = {"make", "\xff"}, .timer_periods = {{1000, 1300}, {}}}};
  info.events[1].attr.config = PERF_COUNT_SW_PAGE_FAULTS;
  return info;
}

/// Each sample is worth 1000 of the timer and 3 faults.
void write_group_samples(test::FileWriter& writer, std::uint64_t count, Sample sample = {}) {
  const perf_event_attr& attr = writer.info.events[0].attr;
  std::vector<std::uint64_t> storage;
  for (std::uint64_t n = 1; n <= count; ++n) {
    const std::array<ReadValue, 2> values{{{n * 1000, EventId{1}}, {n * 3, EventId{2}}}};
    sample.id = EventId{1};
    sample.time = n;
    sample.read = ReadBlock::build(attr.read_format, 0, 0, values, storage);
    ByteBuffer record;
    encode_sample(attr, sample, record);
    writer.write(record);
    if (n % 4 == 0) writer.end_round();
  }
}

std::string small_recording(const std::string& path) {
  test::FileWriter writer(path, timer_group_info());
  write_group_samples(writer, 10);
  writer.finish({});
  return test::read_whole_file(path);
}

TEST_CASE("a recording reads before and after it is finished", "[perfdata]") {
  const test::ScratchDir dir;
  RecordingInfo info = timer_group_info();
  info.plan->warnings = {{WarningCode::kOther, std::string(200'000, 'x')}};
  test::FileWriter writer(dir / "a", info);
  writer.publish();
  ByteBuffer unknown;
  encode_note(NoteKind{999}, bytes_of(1), unknown);
  writer.write(unknown);
  write_group_samples(writer, 10);
  writer.flush();

  const FileContents early = read_contents(dir / "a");
  CHECK(early.amounts == std::vector<std::uint64_t>{10'000, 30});
  CHECK(early.info.events[0].unit == "ms");
  CHECK(early.info.events[1].name == "faults");
  CHECK(early.info.events[1].leader == 0);
  CHECK(early.info.host.hostname == "here");
  CHECK((early.info.plan.value().warnings == info.plan->warnings));
  CHECK(early.info.plan.value().timer_periods == info.plan->timer_periods);
  CHECK(early.warnings.at(0).code == WarningCode::kPartialFile);

  writer.finish({.counts = {std::nullopt, FinalCount{31, 5, 4}}, .cpu_time = 9});
  const FileContents late = read_contents(dir / "a");
  CHECK(late.warnings.empty());
  CHECK(late.info.host.branch_stack_depth == 16);
  CHECK(late.info.totals.value().counts[1].value().running == 4);
  CHECK_FALSE(late.info.totals.value().counts[0]);
  CHECK(late.info.totals.value().cpu_time == Nanos{9});
  CHECK(writer.bytes_written() == test::read_whole_file(dir / "a").size());
  CHECK(test::shell(dir.path(), "stat -c %a a").out == "600\n");
}

TEST_CASE("older recordings move only when the new one is published", "[perfdata]") {
  const test::ScratchDir dir;
  test::write_whole_file(dir / "a", "previous");
  test::write_whole_file(dir / "a.old", "ancient");
  {
    const test::FileWriter abandoned(dir / "a", timer_group_info());
  }
  CHECK(test::shell(dir.path(), "ls -A; cat a a.old").out == "a\na.old\npreviousancient");
  small_recording(dir / "a");
  CHECK(test::read_whole_file(dir / "a.old") == "previous");
  CHECK_CONTAINS(error_from([&] { OutputFile(dir / "no/a").publish(); }), "No such file");
  CHECK_CONTAINS(error_from([&] { OutputFile(dir.path()).publish(); }), "directory");
}

TEST_CASE("only a trusted symbolic link is followed", "[perfdata]") {
  const test::ScratchDir dir;
  REQUIRE(symlink("target", (dir / "link").c_str()) == 0);
  const std::string bytes = small_recording(dir / "link");
  CHECK((test::read_whole_file(dir / "target") == bytes));
  SKIP_UNLESS(lchown((dir / "link").c_str(), 12345, 12345) == 0,
              "only root can give a file to another user");
  CHECK_CONTAINS(error_from([&] { small_recording(dir / "link"); }), "another user's");
}

TEST_CASE("a device keeps its name and mode", "[perfdata]") {
  const test::ScratchDir dir;
  SKIP_UNLESS(test::shell(dir.path(), "mknod -m 666 null c 1 3 && echo >null").code == 0,
              "this user may not make devices");
  small_recording(dir / "null");
  CHECK(test::shell(dir.path(), "ls -A; stat -c %A null").out == "null\ncrw-rw-rw-\n");
}

TEST_CASE("what was written before the size limit still reads", "[perfdata]") {
  const test::ScratchDir dir;
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit low{.rlim_cur = 10'001, .rlim_max = usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &low);
  const std::string error = error_from([&] {
    test::FileWriter writer(dir / "a", timer_group_info());
    write_group_samples(writer, 1000);
    writer.finish({});
  });
  setrlimit(RLIMIT_FSIZE, &usual);
  CHECK_CONTAINS(error, "File too large");
  const ReadSummary summary = read_contents(dir / "a").summary;
  CHECK(summary.samples > 80);
  CHECK_FALSE(summary.complete);
}

TEST_CASE("a file cut at any byte yields its whole records and is partial", "[perfdata]") {
  const test::ScratchDir dir;
  const std::string whole = small_recording(dir / "a");
  std::uint64_t samples = 10;
  for (std::size_t size = whole.size(); size-- > 0;) {
    REQUIRE(truncate((dir / "a").c_str(), static_cast<off_t>(size)) == 0);
    ReadSummary summary{.complete = false};
    error_from([&] { summary = read_contents(dir / "a").summary; });
    REQUIRE_FALSE(summary.complete);
    REQUIRE(samples - summary.samples <= 1);
    samples = summary.samples;
  }
  CHECK(samples == 0);
}

TEST_CASE("damage ends in a result or an Error", "[perfdata]") {
  const test::ScratchDir dir;
  const std::string whole = small_recording(dir / "a");
  std::mt19937_64 random(2);
  for (int trial = 0; trial < 1000; ++trial) {
    std::string damaged = whole;
    for (int i = 0; i < 4; ++i) damaged[random() % damaged.size()] = static_cast<char>(random());
    test::write_whole_file(dir / "b", damaged);
    REQUIRE_NOTHROW(error_from([&] { read_contents(dir / "b"); }));
  }
}

TEST_CASE("a file that is no recording is named for what it is", "[perfdata]") {
  const test::ScratchDir dir;
  test::write_whole_file(dir / "text", "main;spin 12\n");
  test::write_whole_file(dir / "empty", "");
  CHECK_CONTAINS(error_from([&] { read_contents(dir / "text"); }), "looks like text");
  CHECK_CONTAINS(error_from([&] { read_contents(dir / "empty"); }), "is empty");
  CHECK_CONTAINS(error_from([&] { read_contents("/proc/self/exe"); }), "ELF");
  CHECK_CONTAINS(error_from([&] { read_contents(dir.path()); }), "directory");
}

TEST_CASE("perf reads our names, deltas and maps, finished or not", "[perfdata]") {
  SKIP_UNLESS(test::has_program("perf"), "perf is not installed");
  const test::ScratchDir dir;
  const std::unique_ptr<Kernel> kernel = make_linux_kernel();
  RecordingInfo info = timer_group_info();
  info.host = describe_host(*kernel);
  info.clock = read_clock_reference(*kernel);
  test::FileWriter writer(dir / "perf.data", info);
  writer.publish();
  const Pid pid{getpid()};
  ByteBuffer records;
  Synthesizer synthesizer(*kernel, info.events[0].attr);
  synthesizer.add_kernel(records);
  REQUIRE(synthesizer.add_process(pid, records) == Synthesized::kWhole);
  writer.write(records);
  write_group_samples(writer, 5,
                      {.misc = PERF_RECORD_MISC_USER,
                       .ip = Address{reinterpret_cast<std::uintptr_t>(&make_linux_kernel)},
                       .pid = pid,
                       .tid = main_thread(pid)});
  const std::string script =
      "perf script -F period,event,ip,sym | grep -c '  3 *faults:.*make_linux_kernel'";
  writer.flush();
  CHECK(test::shell(dir.path(), script).out == "5\n");
  writer.finish({});
  CHECK(test::shell(dir.path(), script).out == "5\n");
  CHECK_CONTAINS(test::shell(dir.path(), "perf evlist -g").out, "{tick,faults}");
  CHECK_CONTAINS(test::shell(dir.path(), "perf buildid-list").out, "pmuprof_tests");
  CHECK_CONTAINS(test::shell(dir.path(), "perf report --header-only").out,
                 "os release : " + info.host.os_release);
}

/// A tracefs that holds the one tracepoint demo:ping, whose id is 7.
class OneTracepoint final : public SystemFiles {
 public:
  [[nodiscard]] std::optional<std::string> read_file(const std::string& path) const override {
    if (path.ends_with("/header_page") || path.ends_with("/header_event")) {
      return "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
             "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n";
    }
    if (path.ends_with("/demo/ping/id")) return "7\n";
    if (!path.ends_with("/demo/ping/format")) return std::nullopt;
    return "name: ping\nID: 7\nformat:\n"
           "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
           "\tfield:int count;\toffset:4;\tsize:4;\tsigned:1;\n\n"
           "print fmt: \"count=%d\", REC->count\n";
  }
  [[nodiscard]] std::vector<std::string> list_directory(
      const std::string& /*path*/) const override {
    return {};
  }
};

TEST_CASE("perf decodes a tracepoint by the format that we store", "[perfdata]") {
  SKIP_UNLESS(test::has_program("perf"), "perf is not installed");
  const test::ScratchDir dir;
  perf_event_attr attr{};
  attr.type = PERF_TYPE_TRACEPOINT;
  attr.config = 7;
  attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_RAW;
  RecordingInfo info{.events = {{.attr = attr, .ids = {EventId{1}}, .name = "demo:ping"}}};
  info.tracing_data = collect_tracing_data(OneTracepoint(), info.events);
  const std::array<std::int32_t, 2> fields{7, 42};
  ByteBuffer record;
  encode_sample(attr, {.raw = bytes_of(fields)}, record);
  test::FileWriter writer(dir / "perf.data", info);
  writer.write(record);
  writer.finish({});
  CHECK_CONTAINS(test::shell(dir.path(), "perf script -F trace 2>&1").out, "count=42");

  info.events[0].attr.config = 8;
  CHECK_THROWS_AS(collect_tracing_data(OneTracepoint(), info.events), Error);
}

TEST_CASE("every public recording gives its known totals", "[perfdata]") {
  const std::optional<std::string> listing = test::corpus_file("expected.json");
  SKIP_UNLESS(listing, test::kNoCorpus);
  const nlohmann::json files = nlohmann::json::parse(test::read_whole_file(*listing));
  for (const auto& [name, expected] : files.items()) {
    INFO(name);
    const FileContents contents = read_contents(test::corpus_file(name).value());
    CHECK(contents.summary.samples == expected["samples"].get<std::uint64_t>());
    CHECK(contents.summary.complete == !test::contains(name, "trailing-text"));
    for (const Warning& warning : contents.warnings) {
      INFO(warning.message);
      CHECK((warning.code == WarningCode::kLostRecords ||
             warning.code == WarningCode::kPartialFile ||
             warning.code == WarningCode::kUndecodedTrace));
    }
    REQUIRE(contents.info.events.size() == expected["events"].size());
    for (std::size_t i = 0; i < contents.info.events.size(); ++i) {
      CHECK(contents.samples[i] == expected["events"][i]["samples"].get<std::uint64_t>());
      CHECK(contents.amounts[i] == expected["events"][i]["period"].get<std::uint64_t>());
    }
  }
}

TEST_CASE("a recording reads the same through a pipe", "[perfdata]") {
  const char* const name = GENERATE("zstd2-pipe-dwarf-6.16.data", "intel-pt-pipe-4.14.data",
                                    "pipe-throttled-no-names-3.4.data", "throttle-3.8.data");
  const std::optional<std::string> path = test::corpus_file(name);
  SKIP_UNLESS(path, test::kNoCorpus);
  const test::ScratchDir dir;
  REQUIRE(mkfifo((dir / "pipe").c_str(), 0600) == 0);
  const std::jthread feeder(
      [&] { test::write_whole_file(dir / "pipe", test::read_whole_file(*path)); });
  CHECK(read_contents(dir / "pipe").amounts == read_contents(*path).amounts);
}

TEST_CASE("events without names get their usual ones", "[perfdata]") {
  const std::optional<std::string> path = test::corpus_file("pipe-throttled-no-names-3.4.data");
  SKIP_UNLESS(path, test::kNoCorpus);
  const Reader reader(*path);
  CHECK(reader.info().events.at(0).name == "cycles");
  CHECK(reader.info().events.at(2).name == "cpu-clock");
}

}  // namespace
}  // namespace pmuprof
