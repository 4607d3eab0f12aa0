// The parts of capture that work on plain memory.
#include <algorithm>
#include <array>
#include <future>
#include <numeric>

#include "core/capture/drain_pace.hpp"
#include "core/capture/fault_limiter.hpp"
#include "core/perfdata/records/side_records.hpp"
#include "core/rewrite/pipeline.hpp"
#include "core/sys/ring.hpp"
#include "tests/support/file_writer.hpp"
#include "tests/support/json.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

constexpr EventId kFastTimer{100};
constexpr EventId kSlowTimer{101};

/// Two timers and one counter in a group, which the file shows as two events.
RecordPlan timer_led_plan() {
  perf_event_attr attr{};
  attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_READ;
  attr.sample_id_all = 1;
  attr.use_clockid = 1;
  attr.read_format = PERF_FORMAT_GROUP;
  RecordPlan plan{.tracker = {.attr = attr}};
  plan.groups.push_back(
      {{.events = std::vector(3, Event{.attr = attr}), .sample_read = true, .timers = 2}});
  attr.read_format |= PERF_FORMAT_ID;
  plan.info.events = {{.attr = attr, .ids = {file_event_id(0)}},
                      {.attr = attr, .ids = {file_event_id(1)}}};
  plan.info.plan.emplace();
  return plan;
}

Batch batch_with_routes() {
  return {.opened = {{kFastTimer, kFastTimer, 0, 0}, {kSlowTimer, kFastTimer, 0, 1}}};
}

void add_tick(const RecordPlan& plan, Batch& batch, EventId timer, int tid, Nanos time,
              std::uint64_t count, Nanos period = 0) {
  const std::array values{ReadValue{time}, ReadValue{time}, ReadValue{count}};
  std::vector<std::uint64_t> storage;
  encode_sample(plan.tracker.attr,
                {.id = timer,
                 .pid = Pid{1},
                 .tid = Tid{tid},
                 .time = time,
                 .period = period,
                 .read = ReadBlock::build(PERF_FORMAT_GROUP, 0, 0, values, storage)},
                batch.records);
}

/// Holds the writing thread at its first write until `resume` is set.
class StalledSink final : public RecordSink {
 public:
  void begin(const RecordingInfo& /*info*/) override {}
  void write(Bytes /*records*/) override {
    if (!std::exchange(armed, false)) return;
    stalled.set_value();
    resume.get_future().wait();
  }
  void finish(const RecordingTotals& /*totals*/) override {}

  bool armed = true;
  std::promise<void> stalled;
  std::promise<void> resume;
};

/// Writes down the paths of maps: "+" as they leave a ring, and "=" in time order.
class MapLog final : public Stage {
 public:
  void on_early_mmap(const MmapRecord& map) override { text.append("+").append(map.path); }
  void on_record(Record record) override {
    text.append("=").append(parse_mmap(record).value().path);
  }

  std::string text;
};

class TimeLog final : public Stage {
 public:
  bool on_sample(const perf_event_attr& /*attr*/, Sample& sample, ByteBuffer& /*out*/) override {
    times.push_back(sample.time);
    return true;
  }

  std::vector<Nanos> times;
};

}  // namespace

TEST_CASE("a ring knows whether it can ever have been full", "[capture]") {
  constexpr std::size_t kPage = 4096;
  constexpr std::size_t kSize = 1 << 20;
  std::vector<std::uint64_t> memory((kPage + kSize) / 8);
  auto* const control = reinterpret_cast<perf_event_mmap_page*>(memory.data());
  Ring ring(std::as_writable_bytes(std::span(memory)), kPage);
  const auto has_had_room_after = [&](std::size_t bytes) {
    ByteBuffer taken;
    control->data_head += bytes;
    ring.drain(taken);
    return ring.never_filled();
  };
  CHECK(has_had_room_after(kSize / 2));
  CHECK(has_had_room_after(kSize / 2));
  CHECK(!has_had_room_after(kSize - 60'000));
  CHECK(!has_had_room_after(8));
}

TEST_CASE("a ring leaves out the unused part of stack copies, wherever it wraps", "[capture]") {
  constexpr std::size_t kPage = 4096;
  constexpr std::size_t kRoom = 1024;
  perf_event_attr attr{};
  attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_STACK_USER;
  std::vector<std::uint64_t> memory(2 * kPage / 8);
  auto* const control = reinterpret_cast<perf_event_mmap_page*>(memory.data());
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(memory));
  Ring ring(bytes, kPage, kRoom);
  ByteBuffer stack(kRoom);
  for (std::size_t i = 0; i < kRoom; ++i) stack[i] = static_cast<std::byte>(i % 251);

  for (std::uint64_t used = 0; used <= kRoom; ++used) {
    ByteBuffer written;
    encode_sample(attr, {.ip = Address{used}, .user_stack = stack}, written);
    store(&written[written.size() - sizeof used], used);
    encode_sample(attr, {.ip = Address{7}}, written);
    for (const std::byte byte : written) bytes[kPage + (control->data_head++ % kPage)] = byte;
    ByteBuffer taken;
    ring.drain(taken);

    Sample sample;
    const Record first = Record::first_of(taken).value();
    REQUIRE(first.size() <= used + 40);
    REQUIRE(parse_sample(attr, first, sample));
    REQUIRE(raw(sample.ip) == used);
    REQUIRE(std::ranges::equal(sample.user_stack, Bytes(stack).first(used)));
    REQUIRE(parse_sample(attr, Record(Bytes(taken).subspan(first.size())), sample));
    REQUIRE(raw(sample.ip) == 7);
  }
}

TEST_CASE("a ring hands over bytes that wrap around its end", "[capture]") {
  constexpr std::size_t kPage = 4096;
  std::vector<std::uint64_t> memory(2 * kPage / 8);
  std::iota(memory.begin() + (kPage / 8), memory.end(), 0);
  auto* control = reinterpret_cast<perf_event_mmap_page*>(memory.data());
  control->data_tail = (3 * kPage) - 8;
  control->data_head = (3 * kPage) + 16;

  Ring ring(std::as_writable_bytes(std::span(memory)), kPage);
  ByteBuffer out;
  ring.drain(out);
  REQUIRE(out.size() == 24);
  CHECK(load<std::array<std::uint64_t, 3>>(out.data()) == std::array<std::uint64_t, 3>{511, 0, 1});
  CHECK(control->data_tail == control->data_head);
  CHECK(!ring.was_full());
  control->data_head += kPage - 8;
  ring.drain(out);
  CHECK(ring.was_full());
}

TEST_CASE("threads' counts become one running total in time order", "[capture]") {
  const RecordPlan plan = timer_led_plan();
  Batch batch = batch_with_routes();
  add_tick(plan, batch, kFastTimer, 1, 10, 100);
  add_tick(plan, batch, kSlowTimer, 1, 30, 150);
  add_tick(plan, batch, kFastTimer, 2, 20, 7);
  encode_record(plan.tracker.attr, TaskRecord{.is_exit = true, .tid = Tid{2}}, {.time = 40},
                batch.records);
  add_tick(plan, batch, kFastTimer, 2, 50, 9);  // A new thread with the old id.

  RecordRewriter rewriter(plan);
  ByteBuffer out;
  rewriter.add(batch, out);
  rewriter.finish(out);
  std::vector<std::uint64_t> totals;
  for_each_record(out, [&](Record record) {
    Sample sample;
    if (!record.is_sample()) return;
    REQUIRE(parse_sample(plan.info.events[0].attr, record, sample));
    REQUIRE(sample.read.size() == 2);
    CHECK(sample.id == file_event_id(0));
    totals.push_back(sample.read[1].value);
  });
  CHECK(totals == std::vector<std::uint64_t>{100, 107, 157, 166});
}

TEST_CASE("a loss stays ahead of the sample that spans it", "[capture]") {
  const RecordPlan plan = timer_led_plan();
  Batch batch = batch_with_routes();
  encode_record(plan.tracker.attr, LostRecord{.count = 5}, {.time = 1001}, batch.records);
  add_tick(plan, batch, kFastTimer, 1, 1000, 100);
  RecordRewriter rewriter(plan);
  ByteBuffer out;
  rewriter.add(batch, out);
  rewriter.finish(out);
  const Record first = Record::first_of(out).value();
  CHECK(first.type() == PERF_RECORD_LOST);
  CHECK(RecordLayout(plan.tracker.attr).time(first) == 1000);
}

TEST_CASE("no sample is held back for anything like half a second", "[capture]") {
  const RecordPlan plan = timer_led_plan();
  RecordRewriter rewriter(plan);
  DrainPace pace(kSecond);
  Nanos ticks = 0;
  for (Nanos now = kSecond; now < 5 * kSecond; now += pace.interval()) {
    // A kill just before this drain would lose these.
    const Nanos written_until = kSecond + (rewriter.tally().samples * kMillisecond);
    REQUIRE(now - written_until <= 300 * kMillisecond);
    Batch batch = now == kSecond ? batch_with_routes() : Batch{};
    batch.started_at = now;
    for (; kSecond + (ticks * kMillisecond) < now; ++ticks) {
      add_tick(plan, batch, kFastTimer, 1, kSecond + (ticks * kMillisecond), 0);
    }
    pace.note(batch);
    ByteBuffer out;
    rewriter.add(batch, out);
  }
}

TEST_CASE("a batch's buffer comes back only after its last record", "[capture]") {
  const RecordPlan plan = timer_led_plan();
  RecordRewriter rewriter(plan);
  Batch batch = batch_with_routes();
  add_tick(plan, batch, kFastTimer, 1, kSecond, 0);
  add_tick(plan, batch, kFastTimer, 1, 3 * kSecond, 0);
  ByteBuffer out;
  for (const auto& [seconds, samples] : {std::pair{0U, 0U}, std::pair{2U, 1U}, std::pair{4U, 2U}}) {
    batch.started_at = seconds * kSecond;
    rewriter.add(batch, out);
    CHECK(rewriter.tally().samples == samples);
    CHECK(rewriter.take_spare().empty() == (samples < 2));
  }
}

TEST_CASE("a buffer that a burst enlarged is kept only while batches need it", "[capture]") {
  BatchQueue queue;
  ByteBuffer buffer(std::size_t{4} << 20);
  queue.recycle(std::move(buffer));
  buffer = queue.take_spare();
  REQUIRE(buffer.capacity() >= std::size_t{4} << 20);
  buffer.resize(100'000);
  queue.recycle(std::move(buffer));
  CHECK(queue.take_spare().capacity() == 0);
}

TEST_CASE("every fault is sampled at first, and later only while they are few", "[capture]") {
  const RecordPlan plan = timer_led_plan();
  const auto seconds_until_stopped = [&](int faults_per_second) {
    FaultLimiter limiter(plan, {.period = 13}, {.longest_burst = 4000, .group = 1});
    int tenths = 0;
    for (; tenths < 1000 && limiter.runs(); ++tenths) {
      Batch batch{.started_at = static_cast<Nanos>(tenths) * kSecond / 10,
                  .opened = {{.id = kFastTimer, .group = 1}}};
      for (int i = 0; i < faults_per_second / 10; ++i) add_tick(plan, batch, kFastTimer, 1, 0, 0);
      limiter.note(batch);
    }
    return tenths / 10;
  };
  CHECK(seconds_until_stopped(1500) == 100);
  CHECK(seconds_until_stopped(10'000) == 5);
  CHECK(seconds_until_stopped(100'000) == 0);
}

TEST_CASE("stages hear of a map ahead of the batches that wait before it", "[capture]") {
  const RecordPlan plan = timer_led_plan();
  StalledSink sink;
  MapLog log;
  Pipeline pipeline(plan, {&log}, sink);
  Nanos now = 0;
  for (const std::string_view path : {"a", "b", "c"}) {
    Batch batch{.started_at = now + kSecond};
    encode_record(plan.tracker.attr, MmapRecord{.path = path}, {.time = now}, batch.records);
    now += kSecond;
    pipeline.submit(std::move(batch));
    if (path == "a") sink.stalled.get_future().wait();
  }
  sink.resume.set_value();
  pipeline.finish(0);
  CHECK(log.text == "+a=a+b+c=b=c");
}

TEST_CASE("ticks that a late timer merged into a sample weigh with it, and are no loss",
          "[capture]") {
  RecordPlan plan = timer_led_plan();
  plan.tracker.attr.sample_type |= PERF_SAMPLE_PERIOD;
  plan.tracker.attr.type = PERF_TYPE_SOFTWARE;
  plan.tracker.attr.sample_period = 600;
  for (Event& event : plan.groups[0].events) event.attr = plan.tracker.attr;
  for (RecordedEvent& event : plan.info.events) {
    event.attr = plan.tracker.attr;
    event.attr.read_format |= PERF_FORMAT_ID;
  }
  plan.info.events[1].attr.config = PERF_COUNT_SW_PAGE_FAULTS;
  plan.info.events[1].attr.sample_period = 0;
  plan.info.plan->timer_periods = {{1000, 1500}, {}};
  const ScratchDir dir;
  FileWriter writer(dir / "a", plan.info);
  writer.publish();
  Pipeline pipeline(plan, {}, writer);
  Batch batch = batch_with_routes();
  add_tick(plan, batch, kFastTimer, 1, 1000, 0, 1000);
  add_tick(plan, batch, kSlowTimer, 1, 1500, 0, 1500);
  add_tick(plan, batch, kFastTimer, 1, 5000, 0, 4000);
  add_tick(plan, batch, kSlowTimer, 1, 6000, 0, 4500);
  pipeline.submit(std::move(batch));
  CHECK(pipeline.finish(3 + 2 + 1).lost == 1);
  writer.finish({});

  const JsonValue report = report_json(dir / "a");
  CHECK(report["lost"].integer() == 1);
  CHECK(report["weight_total"].number() == Approx(9 * 600));
  CHECK(report.warns("skipped-ticks"));
}

TEST_CASE("records that standby readers took keep their place in time", "[capture]") {
  const RecordPlan plan = timer_led_plan();
  TimeLog log;
  StalledSink sink;
  sink.armed = false;
  Pipeline pipeline(plan, {&log}, sink);
  pipeline.submit({.started_at = kSecond});
  Batch late = batch_with_routes();
  late.started_at = 3 * kSecond;
  late.closed = {kFastTimer};
  std::vector<Nanos> times;
  for (Nanos tick = 0; tick < 18; ++tick) times.push_back(kSecond + (tick * 100 * kMillisecond));
  for (std::size_t ring = 0; ring < 3; ++ring) {
    for (std::size_t tick = ring; tick < times.size(); tick += 3)
      add_tick(plan, late, kFastTimer, 1, times[tick], 0);
    if (ring < 2) late.set_aside.push_back(std::exchange(late.records, {}));
  }
  pipeline.submit(std::move(late));
  CHECK(pipeline.finish(0).lost == 0);
  CHECK(log.times == times);
}

TEST_CASE("a stalled disk never blocks the drain, and what is dropped counts as loss",
          "[capture]") {
  const RecordPlan plan = timer_led_plan();
  StalledSink sink;
  Pipeline pipeline(plan, {}, sink, 4096);

  constexpr std::uint64_t kBatches = 50;
  constexpr std::uint64_t kTicks = 20;
  for (std::uint64_t i = 0; i < kBatches; ++i) {
    Batch batch = i == 0 ? batch_with_routes() : Batch{};
    batch.started_at = kSecond;
    for (std::uint64_t tick = 0; tick < kTicks; ++tick) {
      add_tick(plan, batch, kFastTimer, 1, 1 + (i * kTicks) + tick, 0);
    }
    pipeline.submit(std::move(batch));
    if (i == 0) sink.stalled.get_future().wait();
  }
  sink.resume.set_value();
  const Tally tally = pipeline.finish(0);
  CHECK(tally.lost > kBatches * kTicks / 2);
  CHECK(tally.samples + tally.lost == kBatches * kTicks);
}

}  // namespace pmuprof::test
