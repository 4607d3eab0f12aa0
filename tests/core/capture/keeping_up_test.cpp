// What keeps a recording whole when its threads have to compete for the CPU.
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <set>
#include <thread>

#include "core/capture/standby_readers.hpp"
#include "core/perfdata/records/sample.hpp"
#include "core/sys/relay.hpp"
#include "core/sys/thread_priority.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

/// Plays the kernel, and writes numbered samples that use a part of their stack copies.
class StackRing {
 public:
  static constexpr std::size_t kPage = 4096;
  static constexpr std::size_t kBytes = 64 << 10;
  static constexpr std::size_t kCopyBytes = 1024;

  StackRing() { attr_.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_STACK_USER; }

  /// Until the ring is full.
  void fill() {
    auto* const control = reinterpret_cast<perf_event_mmap_page*>(memory_.data());
    while (true) {
      ByteBuffer record;
      const ByteBuffer stack(kCopyBytes, static_cast<std::byte>(written));
      encode_sample(attr_, {.ip = Address{written}, .user_stack = stack}, record);
      store(&record[record.size() - sizeof written], used_by(written));
      std::uint64_t head = control->data_head;
      if (head + record.size() - std::atomic_ref(control->data_tail).load() > kBytes) return;
      for (const std::byte byte : record) bytes()[kPage + (head++ % kBytes)] = byte;
      std::atomic_ref(control->data_head).store(head);
      ++written;
    }
  }

  /// Whether `pieces` hold each sample once, as it was written.
  [[nodiscard]] bool has_all_in(const std::vector<ByteBuffer>& pieces) const {
    std::multiset<std::uint64_t> found;
    bool are_intact = true;
    for (const ByteBuffer& piece : pieces) {
      for_each_record(piece, [&](Record record) {
        Sample sample;
        are_intact = are_intact && parse_sample(attr_, record, sample);
        const std::uint64_t number = raw(sample.ip);
        const ByteBuffer stack(used_by(number), static_cast<std::byte>(number));
        are_intact = are_intact && std::ranges::equal(sample.user_stack, stack);
        found.insert(number);
      });
    }
    std::vector<std::uint64_t> all(written);
    std::iota(all.begin(), all.end(), 0);
    return are_intact && std::ranges::equal(found, all);
  }

 private:
  static std::uint64_t used_by(std::uint64_t number) { return 8 * (1 + (number % 100)); }
  std::span<std::byte> bytes() { return std::as_writable_bytes(std::span(memory_)); }

  perf_event_attr attr_{};
  std::vector<std::uint64_t> memory_ = std::vector<std::uint64_t>((kPage + kBytes) / 8);

 public:
  Ring ring{bytes(), kPage, kCopyBytes};
  std::uint64_t written = 0;
};

void await_room_in(const Ring& ring) {
  while (ring.fill() > 0.5) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

StepResult slow_step(StepResult result) {
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return result;
}

}  // namespace

TEST_CASE("readers that race for a ring get each record once", "[capture]") {
  StackRing kernel;
  std::vector<ByteBuffer> pieces(1);
  std::vector<SetAsideBuffer> buffers(2);
  for (int round = 0; round < 200; ++round) {
    kernel.fill();
    const std::jthread first([&] { kernel.ring.set_aside(buffers[0]); });
    const std::jthread second([&] { kernel.ring.set_aside(buffers[1]); });
    kernel.ring.drain(pieces.front());
    if (round % 3 == 0) kernel.ring.take_set_aside(pieces);
  }
  kernel.ring.take_set_aside(pieces);
  CHECK(kernel.has_all_in(pieces));
}

TEST_CASE("a full buffer leaves records in the ring, and has room once it is taken", "[capture]") {
  StackRing kernel;
  SetAsideBuffer buffer;
  kernel.fill();
  for (int round = 0; round < 1000 && kernel.ring.set_aside(buffer) > 0; ++round) kernel.fill();
  CHECK(kernel.ring.fill() > 0.9);
  std::vector<ByteBuffer> pieces;
  buffer.trim();
  kernel.ring.take_set_aside(pieces);
  buffer.trim();
  CHECK(kernel.ring.set_aside(buffer) > 0);
  CHECK(kernel.ring.fill() == 0);
  kernel.ring.take_set_aside(pieces);
  CHECK(kernel.has_all_in(pieces));
}

TEST_CASE("standby readers empty a ring that nobody drains", "[capture]") {
  StackRing kernel;
  kernel.fill();
  StandbyReaders readers({&kernel.ring}, kMillisecond);
  await_room_in(kernel.ring);
  readers.stop();
  std::vector<ByteBuffer> pieces;
  readers.take(pieces);
  CHECK(kernel.has_all_in(pieces));
  CHECK(kernel.ring.was_full());
}

TEST_CASE("standby readers hold no more than they may", "[capture]") {
  StackRing kernel;
  kernel.fill();
  StandbyReaders readers({&kernel.ring}, kMillisecond, 0);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  readers.stop();
  CHECK(kernel.ring.fill() > 0.9);
}

TEST_CASE("a relay uses other threads only while its work is behind", "[capture]") {
  for (const StepResult pace : {StepResult::kOnTime, StepResult::kBehind}) {
    std::vector<std::thread::id> steps;
    run_in_relay(4, [&] {
      steps.push_back(std::this_thread::get_id());
      return slow_step(steps.size() == 10 ? StepResult::kDone : pace);
    });
    CHECK(steps.size() == 10);
    CHECK(steps.front() == std::this_thread::get_id());
    CHECK(std::set(steps.begin(), steps.end()).size() == (pace == StepResult::kBehind ? 4U : 1U));
  }
}

TEST_CASE("a relay throws what a step threw on another thread", "[capture]") {
  const auto step = [caller = std::this_thread::get_id()] {
    if (std::this_thread::get_id() != caller) throw std::runtime_error("the disk is full");
    return slow_step(StepResult::kBehind);
  };
  CHECK_THROWS_WITH(run_in_relay(4, step), "the disk is full");
}

TEST_CASE("a thread gets its priority back, and one that was made nice stays so", "[capture]") {
  const auto nice = [] { return getpriority(PRIO_PROCESS, 0); };
  const int before = nice();
  {
    const ThreadPriority priority({.nice = -20, .slice = kMillisecond});
    CHECK(nice() <= before);
  }
  CHECK(nice() == before);

  int of_nice_thread = 0;
  std::jthread([&] {
    setpriority(PRIO_PROCESS, 0, 19);
    const ThreadPriority priority({.nice = -20, .slice = kMillisecond});
    of_nice_thread = nice();
  }).join();
  CHECK(of_nice_thread == 19);
}

}  // namespace pmuprof::test
