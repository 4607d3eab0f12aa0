#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "core/perfdata/read/amounts.hpp"
#include "core/perfdata/records/side_records.hpp"
#include "core/perfdata/records/time_order.hpp"
#include "tests/support/test.hpp"

namespace pmuprof {
namespace {

constexpr std::uint64_t kGroupWithIds = PERF_FORMAT_GROUP | PERF_FORMAT_ID |
                                        PERF_FORMAT_TOTAL_TIME_ENABLED |
                                        PERF_FORMAT_TOTAL_TIME_RUNNING;

perf_event_attr attr_selecting(std::uint64_t fields) {
  perf_event_attr attr{};
  attr.sample_type = fields;
  attr.sample_id_all = 1;
  return attr;
}

ByteBuffer record_of_words(std::uint32_t type, const std::vector<std::uint64_t>& words) {
  ByteBuffer bytes;
  RecordBuilder record(bytes, type, 0);
  record.put_bytes(std::as_bytes(std::span(words)));
  record.finish();
  return bytes;
}

TEST_CASE("a sample with every field parses in wire order and encodes back", "[perfdata]") {
  perf_event_attr attr = attr_selecting(PERF_SAMPLE_WEIGHT_STRUCT - 1);
  attr.read_format = kGroupWithIds;
  attr.branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX;
  attr.sample_regs_user = 0b101;
  attr.sample_regs_intr = 0b1;
  const std::vector<std::uint64_t> words{
      7,  0x400, 0x200000001, 99,   0x500, 7,  8, 3, 1000,  // up to the period
      2,  50,    40,          11,   7,     12, 9,           // two counters
      2,  0xa,   0xb,                                       // call chain
      4,                                                    // four raw bytes
      1,  5,     0x10,        0x20, 1,                      // one branch
      2,  21,    22,                                        // user registers
      16, 1,     2,           16,                           // stack
      31, 32,    33,          2,    23,                     // weight to interrupt registers
      34, 35,    36,          37,   8,     38};
  const ByteBuffer bytes = record_of_words(PERF_RECORD_SAMPLE, words);
  Sample sample;
  REQUIRE(parse_sample(attr, Record(bytes), sample));
  CHECK(sample.tid == Tid{2});
  CHECK(sample.period == 1000);
  CHECK(sample.read.running() == 40);
  CHECK(sample.read[1].value == 12);
  CHECK(sample.read[1].id == EventId{9});
  CHECK(sample.callchain[1] == 0xb);
  CHECK(sample.branches[0].to == Address{0x20});
  CHECK(sample.user_registers.values[1] == 22);
  CHECK(sample.data_source == 32);
  CHECK(sample.code_page_size == 37);
  CHECK(RecordLayout(attr).time(Record(bytes)) == 99);

  ByteBuffer again;
  encode_sample(attr, sample, again);
  CHECK(again == bytes);
  for (std::size_t size = kRecordHeaderSize; size < bytes.size(); ++size) {
    REQUIRE_FALSE(parse_sample(attr, Record(Bytes(bytes).first(size)), sample));
  }
}

TEST_CASE("counts inside a sample are not trusted", "[perfdata]") {
  const std::uint64_t field = GENERATE(PERF_SAMPLE_CALLCHAIN, PERF_SAMPLE_READ,
                                       PERF_SAMPLE_BRANCH_STACK, PERF_SAMPLE_STACK_USER);
  perf_event_attr attr = attr_selecting(field);
  attr.read_format = kGroupWithIds;
  Sample sample;
  CHECK_FALSE(parse_sample(attr, Record(record_of_words(PERF_RECORD_SAMPLE, {1ULL << 63, 0, 0, 0})),
                           sample));
}

TEST_CASE("an absent branch stack may come with or without its index", "[perfdata]") {
  perf_event_attr attr = attr_selecting(PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT);
  attr.branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX;
  for (const auto& words : {std::vector<std::uint64_t>{0, 42}, {0, 5, 42}}) {
    Sample sample;
    REQUIRE(parse_sample(attr, Record(record_of_words(PERF_RECORD_SAMPLE, words)), sample));
    CHECK(sample.weight == 42);
  }
}

TEST_CASE("a lone counter's value stands before its times", "[perfdata]") {
  const std::array<std::uint64_t, 5> words{100, 20, 10, 7, 3};
  const auto block =
      ReadBlock::parse((kGroupWithIds & ~std::uint64_t{PERF_FORMAT_GROUP}) | kFormatLost, words);
  REQUIRE(block);
  CHECK(block->enabled() == 20);
  CHECK((*block)[0].value == 100);
  CHECK((*block)[0].id == EventId{7});
  CHECK((*block)[0].lost == 3);
}

TEST_CASE("a record keeps its body when its trailer is replaced", "[perfdata]") {
  const perf_event_attr from = attr_selecting(PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CPU);
  const perf_event_attr to =
      attr_selecting(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_IDENTIFIER);
  const BuildId build_id(bytes_of(std::uint64_t{0xfeed}));
  ByteBuffer first;
  encode_record(from, MmapRecord{.path = "/bin/abc", .build_id = build_id},
                {.time = 5, .id = EventId{6}}, first);
  CHECK(RecordLayout(from).time(Record(first)) == 5);
  CHECK(RecordLayout(from).id(Record(first)) == EventId{6});

  ByteBuffer second;
  replace_sample_id(from, Record(first), to, {.tid = Tid{3}, .id = EventId{1}}, second);
  CHECK(parse_mmap(Record(second)).value().path == "/bin/abc");
  CHECK(parse_mmap(Record(second)).value().build_id.hex() == build_id.hex());
  CHECK(parse_sample_id(to, Record(second)).value().tid == Tid{3});
  CHECK(RecordLayout(to).id(Record(second)) == EventId{1});
}

TEST_CASE("time order equals a stable sort", "[perfdata]") {
  std::mt19937_64 random(1);
  std::vector<std::pair<Nanos, std::uint64_t>> pushed;
  std::vector<std::pair<Nanos, std::uint64_t>> released;
  const auto collect = [&](const TimedRecord& due) {
    released.emplace_back(due.time, load<std::uint64_t>(due.record.body().data()));
  };
  TimeOrder order;
  for (Nanos round = 1; round <= 100; ++round) {
    for (int ring = 0; ring < 5; ++ring) {
      for (Nanos time = round * 100; time < (round + 2) * 100; time += random() % 8) {
        order.push(time, Record(record_of_words(PERF_RECORD_SAMPLE,
                                                std::vector<std::uint64_t>(9, pushed.size()))));
        pushed.emplace_back(time, pushed.size());
      }
    }
    order.release(round * 100, collect);
    REQUIRE(released.back().first == round * 100);
  }
  order.release(kEndOfTime, collect);
  std::sort(pushed.begin(), pushed.end());
  CHECK((released == pushed));
}

TEST_CASE("deltas are kept by thread only for inherited events", "[perfdata]") {
  const bool inherited = GENERATE(false, true);
  std::vector<RecordedEvent> events{{.attr = attr_selecting(PERF_SAMPLE_TID), .ids = {EventId{1}}},
                                    {.ids = {EventId{2}}}};
  events[0].attr.inherit = inherited;
  AmountTracker tracker(events);
  const auto take = [&](int tid, Nanos time, std::uint64_t count) {
    std::vector<std::uint64_t> storage;
    const std::array<ReadValue, 2> values{{{time, EventId{1}}, {count, EventId{2}}}};
    return tracker.take(
        0, {.tid = Tid{tid}, .read = ReadBlock::build(kGroupWithIds, time, time, values, storage)});
  };
  CHECK(take(1, 100, 5).starts_stream);
  const SampleAmounts other = take(2, 150, 8);
  CHECK(other.amounts[1].value == (inherited ? 8 : 3));
  CHECK(other.running == (inherited ? 150 : 50));
  CHECK(other.stream == (inherited ? 1 : 0));
  CHECK(take(2, 160, 8).amounts.size() == 1);
  tracker.end_thread(Tid{2});
  CHECK(take(2, 170, 9).amounts[1].value == (inherited ? 9 : 1));
  CHECK(tracker.take(1, {.period = 77}).amounts[0].value == 77);
}

}  // namespace
}  // namespace pmuprof
