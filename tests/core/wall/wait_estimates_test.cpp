// Which stack a wait gets when it was not seen while blocked.
#include "core/perfdata/records/callchain.hpp"
#include "core/wall/wait_sites.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

StackRef stack_of_wait(std::initializer_list<std::uint64_t> frames) {
  SeenStack seen{.chain = {PERF_CONTEXT_USER}};
  seen.chain.insert(seen.chain.end(), frames);
  return std::make_shared<const SeenStack>(std::move(seen));
}

PollRecord poll_of_stack(std::uint64_t start, const std::vector<std::uint64_t>& words) {
  return {.stack_start = Address{start}, .stack = std::as_bytes(std::span(words))};
}

}  // namespace

TEST_CASE("a woken thread is found at a place where only another thread was seen", "[wall]") {
  WaitSites sites;
  const StackRef nap = stack_of_wait({0x10, 0x20, 0x30, 0x90});
  const StackRef lock = stack_of_wait({0x11, 0x31, 0x90});
  CHECK(sites.add(poll_of_stack(0x1000, {0x20, 7, 0x30, 7, 0x90}), nap) == Address{0x1020});
  const std::optional<Address> base = sites.add(poll_of_stack(0x5010, {0x31, 8, 0x90}), lock);
  REQUIRE(base == Address{0x5020});

  CHECK(sites.find(poll_of_stack(0x5000, {0x20, 9, 0x30, 9, 0x90}), *base) == nap);
  // What an earlier wait has left deeper in the stack does not count.
  CHECK(sites.find(poll_of_stack(0x5000, {0x20, 9, 0x31, 9, 0x90}), *base) == lock);
  CHECK(sites.find(poll_of_stack(0x5000, {0x20, 9, 0x32, 9, 0x90}), *base) == nullptr);
}

TEST_CASE("the end of a long wait in a window is no model for brief waits", "[wall]") {
  using Phase = ThreadTime::Phase;
  const StackRef nap = stack_of_wait({0x10, 0x90});
  const StackRef request = stack_of_wait({0x11, 0x90});
  ThreadTime time(0, Phase::kRunning, true, 1);
  const auto wait_from = [&](Nanos start, const StackRef& stack) {
    time.enter(Phase::kWaiting, start, stack);
    time.enter(Phase::kRunning, start + kMillisecond);
  };
  wait_from(0, nap);
  time.set_weight(2 * kMillisecond, 0);
  time.note_gap(50 * kMillisecond, 0);
  time.note_wait_stack(request);
  time.enter(Phase::kRunning, 51 * kMillisecond);
  time.set_weight(52 * kMillisecond, 10);
  wait_from(53 * kMillisecond, nullptr);

  ProcessStacks process;
  double napped = 0;
  for (const Charge& charge : time.charge(56 * kMillisecond, process, true))
    napped += charge.stack == nap ? charge.time : 0;
  CHECK(napped == Approx(11 * kMillisecond));
}

}  // namespace pmuprof::test
