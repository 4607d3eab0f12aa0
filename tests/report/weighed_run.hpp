// A recording on the fake kernel, with the truth to hold its reports against.
#pragma once

#include <string>
#include <vector>

#include "tests/fake/fake_kernel.hpp"
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {

using Words = std::vector<std::string>;

inline constexpr Nanos kUs = kMicrosecond;

inline Turn missing_turn(const std::string& function, Nanos length, double misses,
                         Nanos longest = 0) {
  return {.function = function,
          .length = length,
          .rates = {{"cache-misses", misses}},
          .longest = longest};
}

inline Program program_of(std::vector<Turn> turns, Thread::Order order = Thread::Order::kCycle) {
  return {.threads = {Thread{.turns = std::move(turns), .work = 3 * kSecond, .order = order}}};
}

/// One seeded run.
class WeighedRun {
 public:
  WeighedRun(const Machine& machine, const Program& program, Words flags, std::uint64_t seed = 1)
      : kernel_(machine, program, seed) {
    flags.insert(flags.begin(), {"record", "--seed", std::to_string(seed), "-o", path()});
    flags.emplace_back("simulated");
    const Outcome outcome = pmuprof_on(kernel_, flags);
    INFO(outcome.err);
    REQUIRE(outcome.code == 0);
  }

  [[nodiscard]] std::string path() const { return scratch_ / "perf.data"; }
  [[nodiscard]] FakeKernel& kernel() const { return kernel_; }
  [[nodiscard]] const Truth& truth() const { return kernel_.truth(); }

  /// Runs a subcommand on the recording, on the machine that made it.
  [[nodiscard]] Outcome read(Words words) const {
    words.insert(words.end(), {"-i", path()});
    return pmuprof_on(kernel_, words);
  }

  [[nodiscard]] JsonValue report(Words flags = {},
                                 const std::string& event = "cache-misses") const {
    flags.insert(flags.begin(), {"report", "--format=json", "--weight", event});
    const Outcome outcome = read(flags);
    INFO(outcome.err);
    REQUIRE(outcome.code == 0);
    return parse_json(outcome.out);
  }

 private:
  mutable FakeKernel kernel_;
  ScratchDir scratch_;
};

}  // namespace pmuprof::test
