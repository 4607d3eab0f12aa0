#include "core/plan/timer_periods.hpp"

#include <algorithm>
#include <cmath>

#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

TEST_CASE("short gaps fall in both turns of a program that repeats at the sampling rate",
          "[weights]") {
  constexpr Nanos kInterval = 250 * kMicrosecond;
  for (std::uint64_t seed = 1; seed <= 100; ++seed) {
    std::vector<Nanos> ticks;
    for (const Nanos period : draw_timer_periods(kInterval, seed)) {
      for (Nanos time = period; time < 3 * kSecond; time += period) ticks.push_back(time);
    }
    std::ranges::sort(ticks);
    double short_gaps = 0;
    double in_first_turn = 0;
    for (std::size_t i = 1; i < ticks.size(); ++i) {
      if (ticks[i] - ticks[i - 1] > 30 * kMicrosecond) continue;
      ++short_gaps;
      if ((ticks[i] + (kInterval / 4)) % kInterval < kInterval / 2) ++in_first_turn;
    }
    INFO("seed " << seed);
    CHECK(std::abs((in_first_turn / short_gaps) - 0.5) < 0.25);
    CHECK(ticks.size() <= 3 * kSecond / kInterval);
  }
}

}  // namespace
}  // namespace pmuprof::test
