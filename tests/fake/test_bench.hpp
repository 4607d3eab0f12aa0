// The least that the fake's own tests need to open events and read rings, without a session.
#pragma once

#include <memory>
#include <vector>

#include "core/perfdata/records/sample.hpp"
#include "core/perfdata/records/side_records.hpp"
#include "tests/fake/fake_kernel.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test::bench {

using Handle = std::unique_ptr<EventHandle>;

inline constexpr std::uint64_t kWholeGroup = PERF_FORMAT_GROUP | PERF_FORMAT_ID | kFormatLost |
                                             PERF_FORMAT_TOTAL_TIME_ENABLED |
                                             PERF_FORMAT_TOTAL_TIME_RUNNING;

/// User mode only. With a period it samples, and reads its group.
inline perf_event_attr make_attr(std::uint32_t type, std::uint64_t config, std::uint64_t period) {
  perf_event_attr attr{};
  attr.type = type;
  attr.config = config;
  attr.sample_period = period;
  attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                     PERF_SAMPLE_CPU | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_PERIOD;
  if (period != 0) attr.sample_type |= PERF_SAMPLE_READ;
  attr.read_format = kWholeGroup;
  attr.exclude_kernel = 1;
  attr.sample_id_all = 1;
  return attr;
}

inline perf_event_attr hardware(std::uint64_t config, std::uint64_t period = 0) {
  return make_attr(PERF_TYPE_HARDWARE, config, period);
}

inline perf_event_attr software(std::uint64_t config, std::uint64_t period = 0) {
  return make_attr(PERF_TYPE_SOFTWARE, config, period);
}

inline perf_event_attr timer(Nanos period) { return software(PERF_COUNT_SW_TASK_CLOCK, period); }

inline Handle must_open(Kernel& kernel, const perf_event_attr& attr, const EventScope& scope,
                        EventHandle* leader = nullptr) {
  OpenResult result = kernel.open_event(attr, scope, leader);
  REQUIRE(result.error == 0);
  return std::move(result.handle);
}

struct GroupReading {
  double enabled = 0;
  double running = 0;
  std::vector<double> values;
  std::uint64_t lost = 0;
};

inline GroupReading read_group(EventHandle& event) {
  std::vector<std::uint64_t> words(64);
  words.resize(event.read(words));
  const std::optional<ReadBlock> block = ReadBlock::parse(kWholeGroup, words);
  REQUIRE(block);
  GroupReading reading{static_cast<double>(block->enabled()),
                       static_cast<double>(block->running())};
  for (std::size_t i = 0; i < block->size(); ++i) {
    reading.values.push_back(static_cast<double>((*block)[i].value));
    reading.lost += (*block)[i].lost;
  }
  return reading;
}

/// A ring, and all that has been taken from it.
class Tap {
 public:
  Tap(EventHandle& event, std::size_t pages) : event_(&event), ring_(event.map_ring(pages)) {
    REQUIRE(!ring_.empty());
  }

  void drain() {
    auto& control = *reinterpret_cast<perf_event_mmap_page*>(ring_.data());
    while (control.data_tail < control.data_head) {
      const std::size_t at = control.data_tail % control.data_size;
      const std::size_t size =
          std::min(control.data_head - control.data_tail, control.data_size - at);
      append(taken_, ring_.subspan(control.data_offset + at, size));
      control.data_tail += size;
    }
  }

  void follow_to_hang_up(Kernel& kernel) {
    for (WaitEntry entry{event_}; !entry.hung_up; drain()) kernel.wait({&entry, 1}, kSecond);
  }

  [[nodiscard]] std::vector<Record> records(std::uint32_t type) const {
    std::vector<Record> found;
    for_each_record(taken_, [&](Record record) {
      if (record.type() == type) found.push_back(record);
    });
    return found;
  }

  [[nodiscard]] std::vector<Sample> samples(const perf_event_attr& attr) const {
    std::vector<Sample> found;
    for (const Record record : records(PERF_RECORD_SAMPLE)) {
      if (!parse_sample(attr, record, found.emplace_back())) FAIL("a sample does not parse");
    }
    return found;
  }

 private:
  EventHandle* event_;
  std::span<std::byte> ring_;
  ByteBuffer taken_;
};

/// A fake with its command spawned and held.
struct Bench {
  explicit Bench(const Machine& machine, Program program = {}, std::uint64_t seed = 1)
      : kernel(machine, std::move(program), seed), child(kernel.spawn({})) {}

  [[nodiscard]] EventScope scope(Cpu cpu = kAnyCpu) const {
    return {.tid = main_thread(child->pid()), .cpu = cpu};
  }

  Handle open(const perf_event_attr& attr, EventHandle* leader = nullptr) {
    return must_open(kernel, attr, scope(), leader);
  }

  int refusal(const perf_event_attr& attr, EventHandle* leader = nullptr) {
    return kernel.open_event(attr, scope(), leader).error;
  }

  ExitStatus run() {
    child->start();
    WaitEntry entry{child.get()};
    kernel.wait({&entry, 1}, kForever);
    return child->poll_exit().value();
  }

  void run_into(Tap& tap) {
    child->start();
    tap.follow_to_hang_up(kernel);
  }

  FakeKernel kernel;
  std::unique_ptr<ChildProcess> child;
};

}  // namespace pmuprof::test::bench
