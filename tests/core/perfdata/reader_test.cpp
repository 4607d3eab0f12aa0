// Every layout that the reader knows, written and read back.
#include "core/perfdata/read/reader.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <random>

#include "core/base/unique_fd.hpp"
#include "core/perfdata/read/amounts.hpp"
#include "core/perfdata/records/aux_records.hpp"
#include "core/perfdata/records/file_format.hpp"
#include "core/perfdata/records/limits.hpp"
#include "core/perfdata/records/side_records.hpp"
#include "core/perfdata/write/writer.hpp"
#include "tests/core/perfdata/big_endian_file.hpp"
#include "tests/support/json.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

using Words = std::vector<std::uint64_t>;

constexpr std::uint64_t kOrderedFields =
    PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
constexpr auto kDeferredMarker = static_cast<std::uint64_t>(-640);

Bytes as_recording(const std::string& text) { return std::as_bytes(std::span(text)); }
std::string as_string(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// scripts/fuzz starts from the small recordings that these tests make.
Bytes kept_as_seed(const std::string& recording) {
  if (const char* folder = std::getenv("PMUPROF_KEEP_SEEDS")) {
    write_whole_file(folder + ("/" + std::to_string(std::hash<std::string>()(recording))),
                     recording);
  }
  return as_recording(recording);
}

RecordedEvent event_with(std::uint64_t fields, std::uint64_t id = 1) {
  RecordedEvent event{.ids = {EventId{id}}, .name = "event" + std::to_string(id), .leader = id - 1};
  event.attr.type = PERF_TYPE_SOFTWARE;
  event.attr.config = PERF_COUNT_SW_PAGE_FAULTS;
  event.attr.sample_type = kOrderedFields | fields;
  event.attr.sample_period = 1;
  event.attr.sample_id_all = 1;
  return event;
}

/// A pipe-mode stream of one event, with nothing of pmuprof's in it.
std::string bare_stream(const RecordedEvent& event, const ByteBuffer& records) {
  ByteBuffer stream;
  append(stream, bytes_of(std::array{kFileMagic, kPipeHeaderSize}));
  ByteBuffer attr;
  append_stored_attr(attr, event.attr);
  RecordBuilder record(stream, user_record::kAttr, 0);
  record.put_bytes(attr);
  record.put(event.ids.at(0));
  record.finish();
  return as_string(stream) + as_string(records);
}

Words sample_times(Reader& reader) {
  Words times;
  while (const DecodedRecord* item = reader.next()) {
    if (item->record.is_sample()) times.push_back(item->time);
  }
  return times;
}

std::string codes_of(const Warnings& warnings) {
  std::string codes;
  for (const Warning& warning : warnings) codes.append(name_of(warning.code)).append(" ");
  return codes;
}

std::string refusal_of(const std::string& recording) {
  try {
    Reader reader(as_recording(recording));
    sample_times(reader);
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

/// Writes `records` as a file or a stream, compressed or not.
std::string written_as(bool is_stream, bool is_compressed, const RecordingInfo& info,
                       const std::vector<ByteBuffer>& rounds) {
  const ScratchDir dir;
  const UniqueFd fd(open((dir / "a").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  std::unique_ptr<Container> sink =
      is_stream ? make_pipe_container(fd.get()) : make_file_container(dir / "a");
  Writer writer(is_compressed ? make_compressing_container(std::move(sink), 1) : std::move(sink));
  writer.begin(info);
  for (const ByteBuffer& round : rounds) {
    writer.write(round);
    writer.end_round();
  }
  writer.finish({});
  return read_whole_file(dir / "a");
}

RecordedEvent random_event(std::mt19937_64& random, std::uint64_t id) {
  const std::uint64_t every_field = (PERF_SAMPLE_WEIGHT_STRUCT - 1);
  RecordedEvent event = event_with(random() & every_field, id);
  event.attr.read_format = random() % 32;
  event.attr.sample_regs_user = random() % 256;
  event.attr.sample_regs_intr = random() % 256;
  event.attr.branch_sample_type = random() & (PERF_SAMPLE_BRANCH_HW_INDEX | kBranchCountersBit);
  return event;
}

void add_random_record(std::mt19937_64& random, const RecordedEvent& event, Nanos time,
                       ByteBuffer& out) {
  const SampleId id{.pid = Pid{5}, .tid = Tid{5}, .time = time, .id = event.ids[0]};
  Words words(random() % 12);
  for (std::uint64_t& word : words) word = random() >> 8U;
  const std::vector<BranchEntry> branches(random() % 3, {Address{random()}, Address{random()}, 1});
  const Bytes blob = std::as_bytes(std::span(words));
  switch (random() % 8) {
    case 0:
      return encode_record(event.attr, CommRecord{id.pid, id.tid, "name", time % 2 == 0}, id, out);
    case 1:
      return encode_record(event.attr, MmapRecord{id.pid, id.tid, {}, random(), {}, "/a"}, id, out);
    case 2:
      return encode_record(event.attr, TaskRecord{time % 2 == 0, id.pid, {}, id.tid}, id, out);
    default:
      return encode_sample(event.attr,
                           {.misc = static_cast<std::uint16_t>(1 + (random() % 2)),
                            .id = id.id,
                            .ip = Address{random()},
                            .pid = id.pid,
                            .tid = id.tid,
                            .time = time,
                            .period = random(),
                            .callchain = words,
                            .raw = blob,
                            .branches = branches,
                            .user_registers = {random() % 3, words},
                            .user_stack = blob,
                            .weight = random(),
                            .aux = blob},
                           out);
  }
}

TEST_CASE("whatever is written comes back whole and in time order", "[reading][seeds]") {
  for (unsigned seed = 0; seed < 80; ++seed) {
    INFO("seed " << seed);
    std::mt19937_64 random(seed);
    RecordingInfo info;
    for (std::uint64_t id = 1; id <= 1 + (seed % 3); ++id)
      info.events.push_back(random_event(random, id));
    // The last few are long enough for records to straddle compressed frames.
    std::vector<ByteBuffer> rounds(seed < 76 ? 2 : 400);
    std::vector<std::string> expected;
    for (ByteBuffer& round : rounds) {
      const auto first = static_cast<std::ptrdiff_t>(expected.size());
      for (int i = 0; i < 5; ++i) {
        ByteBuffer record;
        add_random_record(random, info.events[random() % info.events.size()], expected.size() + 1,
                          record);
        expected.push_back(as_string(record));
      }
      std::vector<std::string> shuffled(expected.begin() + first, expected.end());
      std::shuffle(shuffled.begin(), shuffled.end(), random);
      for (const std::string& record : shuffled) append(round, as_recording(record));
    }
    const std::string recording = written_as((seed & 1U) != 0, (seed & 2U) != 0, info, rounds);

    Reader reader(seed < 76 ? kept_as_seed(recording) : as_recording(recording));
    std::vector<std::string> found;
    while (const DecodedRecord* item = reader.next()) {
      ByteBuffer again(item->record.bytes().begin(), item->record.bytes().end());
      if (item->record.is_sample()) {
        again.clear();
        encode_sample(reader.info().events[item->event].attr, item->sample, again);
      }
      found.push_back(as_string(again));
    }
    REQUIRE((found == expected));
    REQUIRE(codes_of(reader.warnings()).empty());
    REQUIRE(reader.info().events.back().name == info.events.back().name);
    REQUIRE(reader.storage().is_compressed == ((seed & 2U) != 0));
  }
}

TEST_CASE("a big-endian recording reads like any other", "[reading][seeds]") {
  const std::string recording = big_endian_recording(
      GENERATE(BigEndianLayout::kFile, BigEndianLayout::kFileOf32Bits, BigEndianLayout::kPipe));
  Reader reader(kept_as_seed(recording));
  CHECK(reader.info().host.hostname == "mainframe");
  CHECK(reader.info().events.at(0).name == "cycles:upp");
  CHECK(reader.info().events.at(1).name == "faults");
  CHECK(parse_comm(reader.next()->record).value().tid == Tid{8});
  const MmapRecord map = parse_mmap(reader.next()->record).value();
  CHECK((map.start == Address{0x10000} && map.inode.inode == 99 && map.path == "/bin/app"));
  CHECK(parse_lost(reader.next()->record).value().count == 6);
  CHECK(reader.next()->event == 1);

  const Sample sample = reader.next()->sample;
  CHECK((sample.pid == Pid{7} && sample.tid == Tid{8} && sample.cpu == Cpu{3}));
  CHECK(sample.read[0].value == 555);
  CHECK(Words(sample.callchain.begin(), sample.callchain.end()) == Words{0x10010, 0x10020});
  CHECK(as_string(sample.raw) + as_string(sample.user_stack) == "raw!a stack.");
  CHECK(sample.branches[0].to == Address{0x10040});
  CHECK(sample.branches[0].flags == (1U | (9U << 4U)));
  CHECK(sample.user_registers.values[1] == 42);
  CHECK(sample.weight == 77);
  CHECK(reader.next() == nullptr);
  CHECK(codes_of(reader.warnings()) == "lost-records ");
}

TEST_CASE("a deferred call chain joins the samples of its thread", "[reading][seeds]") {
  const RecordedEvent event = event_with(PERF_SAMPLE_CALLCHAIN);
  ByteBuffer records;
  const Words chain{PERF_CONTEXT_KERNEL, 50, kDeferredMarker, 1234};
  for (const auto& [tid, time] : {std::pair{1, 1U}, {2, 2U}, {1, 3U}})
    encode_sample(event.attr, {.tid = Tid{tid}, .time = time, .callchain = chain}, records);
  RecordBuilder frames(records, kDeferredCallchainRecord, 0);
  frames.put(std::array<std::uint64_t, 4>{1234, 2, 60, 70});
  encode_sample_id(event.attr, {.tid = Tid{1}, .time = 4}, frames);
  frames.finish();

  const std::string recording = bare_stream(event, records);
  Reader reader(kept_as_seed(recording));
  std::vector<Words> chains;
  while (const DecodedRecord* item = reader.next())
    chains.emplace_back(item->sample.callchain.begin(), item->sample.callchain.end());
  const Words whole{PERF_CONTEXT_KERNEL, 50, PERF_CONTEXT_USER, 60, 70};
  CHECK(chains == std::vector<Words>{whole, {PERF_CONTEXT_KERNEL, 50}, whole});
  CHECK(codes_of(reader.warnings()) == "missing-user-frames ");
}

TEST_CASE("a hardware trace stays whole among compressed records", "[reading][seeds]") {
  const RecordingInfo info{.events = {event_with(0)}};
  ByteBuffer records;
  encode_aux_format(intel_bts_format(8), records);
  encode_sample(info.events[0].attr, {.time = 1}, records);
  encode_aux_trace(intel_bts_format(8), {}, as_recording(std::string(48, 't')), records);
  encode_sample(info.events[0].attr, {.time = 2}, records);
  const std::string recording = written_as(false, true, info, {records});
  Reader reader(kept_as_seed(recording));
  CHECK(sample_times(reader) == Words{1, 2});
  CHECK(reader.storage().trace_bytes >= 48);
  const std::uint64_t place = recording.find(std::string(48, 't')) - 48;
  CHECK(contains(recording, as_string(bytes_of(FileSection{place, 48}))));
}

TEST_CASE("the files of a directory are merged in time order", "[reading]") {
  const RecordedEvent event = event_with(0);
  std::string head = written_as(false, false, {.events = {event}}, {});
  auto header = load<FileHeader>(as_recording(head).data());
  header.features = {std::uint64_t{1} << 24U};
  head.replace(0, sizeof header, as_string(bytes_of(header)));
  const ScratchDir dir;
  write_whole_file(dir / "data", head);
  CHECK_FALSE(report_json(dir.path())["complete"].boolean());

  // Each file holds two rings, drained in turn; the last is empty.
  constexpr Nanos kEach = 3000;
  for (Nanos file = 0; file < 4; ++file) {
    ByteBuffer records;
    for (Nanos i = 0; i < 2 * kEach && file < 3; ++i) {
      const Nanos turn = (i / 1000 * 500) + (i % 500);
      encode_sample(event.attr, {.time = 1 + (turn * 6) + (file * 2) + (i / 500 % 2)}, records);
    }
    write_whole_file(dir / ("data." + std::to_string(file)), as_string(records));
  }
  Reader reader(GENERATE(true, false) ? dir.path() : dir / "data");
  const Words times = sample_times(reader);
  CHECK(times.size() == 6 * kEach);
  CHECK(std::is_sorted(times.begin(), times.end()));
  CHECK(codes_of(reader.warnings()).empty());
}

TEST_CASE("a long file without rounds is released early, and still in order", "[reading]") {
  const RecordedEvent event = event_with(PERF_SAMPLE_RAW);
  const ByteBuffer bulk(16'000);
  constexpr Nanos kSamples = 4000;
  ByteBuffer records;
  for (Nanos time = 1; time <= kSamples; ++time)
    encode_sample(event.attr, {.time = 2 * time, .raw = bulk}, records);
  encode_sample(event.attr, {.time = 1001}, records);
  // It has no time, so it is delivered the moment that it is read.
  encode_record(event.attr, CommRecord{.name = "end"}, {}, records);
  const std::string recording = bare_stream(event, records);

  Reader reader(as_recording(recording));
  CHECK(reader.next()->time == 2);
  CHECK(sample_times(reader).size() == kSamples);
  CHECK(codes_of(reader.warnings()).empty());
}

TEST_CASE("a recording past a limit is refused", "[reading]") {
  const RecordedEvent event = event_with(0);
  const std::string opening = bare_stream(event, {});
  std::string many = opening;
  for (std::uint64_t i = 0; i < kEventLimit.most; ++i) many += opening.substr(kPipeHeaderSize);
  CHECK_CONTAINS(refusal_of(many), "more than 65,536 events");

  ByteBuffer nested;
  RecordBuilder(nested, user_record::kCompressed, 0).finish();
  CHECK_CONTAINS(refusal_of(written_as(true, true, {.events = {event}}, {nested})),
                 "more than 1 layer of compression");

  // A zstd frame whose blocks each repeat one byte 128K times, which reads as unknown records.
  ByteBuffer bomb;
  RecordBuilder frame(bomb, user_record::kCompressed, 0);
  frame.put(std::uint32_t{0xfd2fb528}, std::uint16_t{0x3800});
  for (int block = 0; block < 16'000; ++block) frame.put(std::uint32_t{0x50100002});
  frame.finish();
  CHECK_CONTAINS(refusal_of(bare_stream(event, bomb)), "past a limit");
}

TEST_CASE("other formats are recognised", "[reading]") {
  CHECK_CONTAINS(refusal_of(std::string(257, 'a') + "ustar"), "a tar archive");
  CHECK_CONTAINS(refusal_of("hello\n" + bare_stream(event_with(0), {})), "other output ahead");
  CHECK_CONTAINS(refusal_of(std::string(4096, '\0')), "zeros");
  CHECK_CONTAINS(refusal_of("{\"schema\": 1}"), "JSON");
}

TEST_CASE("a counter that runs backwards yields nothing, with a warning", "[reading]") {
  const RecordedEvent event = event_with(PERF_SAMPLE_READ);
  ByteBuffer records;
  Words storage;
  for (const auto& [time, value] : {std::pair{1U, 10U}, {2U, 4U}, {3U, 9U}}) {
    const ReadBlock read = ReadBlock::build(0, 0, 0, std::array{ReadValue{value}}, storage);
    encode_sample(event.attr, {.time = time, .read = read}, records);
  }
  const ScratchDir dir;
  write_whole_file(dir / "a", bare_stream(event, records));
  const JsonValue report = report_json(dir / "a");
  CHECK(report["events"][0]["total"].integer() == 15);
  CHECK(report.warns("counter-went-back"));
}

TEST_CASE("a guest's samples never take the host's names", "[reading]") {
  const RecordedEvent event = event_with(0);
  ByteBuffer records;
  encode_record(event.attr, MmapRecord{.pid = Pid{5}, .length = 4096, .path = "/qemu"}, {},
                records);
  for (std::uint16_t mode = PERF_RECORD_MISC_USER; mode <= PERF_RECORD_MISC_GUEST_USER; ++mode)
    encode_sample(event.attr, {.misc = mode, .ip = Address{16}, .pid = Pid{5}}, records);
  const ScratchDir dir;
  write_whole_file(dir / "a", bare_stream(event, records));
  const JsonValue report = report_json(dir / "a");
  for (const char* dso : {"qemu", "[hypervisor]", "[guest.kernel]", "[guest.user]"})
    CHECK(report["rows"].find("dso", dso)["samples"].integer() == 1);
  CHECK(report.warns("guest-samples"));
}

TEST_CASE("a tracepoint without a name takes it from the tracing data", "[reading][seeds]") {
  RecordedEvent event = event_with(0);
  event.attr.type = PERF_TYPE_TRACEPOINT;
  event.attr.config = 7;
  const auto sized = [](const std::string& text) {
    return as_string(bytes_of(text.size())) + text;
  };
  const auto count = [](std::uint32_t number) { return as_string(bytes_of(number)); };
  const std::string data = std::string("\x17\x08\x44tracing0.6") + '\0' + '\0' + '\10' +
                           count(4096) + "header_page" + '\0' + sized("") + "header_event" + '\0' +
                           sized("") + count(0) + count(1) + "demo" + '\0' + count(2) +
                           sized("name: pong\nID: 70\n") + sized("name: ping\nID: 7\n");
  ByteBuffer records;
  RecordBuilder record(records, user_record::kTracingData, 0);
  record.put(static_cast<std::uint32_t>(data.size()));
  record.finish();
  const std::string recording = bare_stream(event, records) + data;
  CHECK(Reader(kept_as_seed(recording)).info().events[0].name == "demo:ping");

  // simpleperf has the data inside a record of perf's type or of its own, and splits a long one.
  const auto inside = [&](std::uint32_t type, const std::string& body) {
    const auto size = static_cast<std::uint16_t>(kRecordHeaderSize + body.size());
    return as_string(bytes_of(perf_event_header{type, 0, size})) + body;
  };
  const std::string body = count(static_cast<std::uint32_t>(data.size())) + data;
  const std::string own = inside(32777, body);
  for (const std::string& form :
       {inside(user_record::kTracingData, body), own,
        inside(32772, own.substr(0, 50)) + inside(32772, own.substr(50)) + inside(32773, "")}) {
    const std::string stream = bare_stream(event, {}) + form;
    Reader reader(kept_as_seed(stream));
    CHECK(reader.info().events[0].name == "demo:ping");
    CHECK(reader.next() == nullptr);
    CHECK(reader.summary().complete);
  }
}

}  // namespace
}  // namespace pmuprof::test
