#include "core/session/timer_periods.hpp"

#include <cmath>
#include <random>

namespace pmuprof {

std::vector<Nanos> draw_timer_periods(Nanos mean_interval, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const double share = std::uniform_real_distribution(0.52, 0.57)(random);
  const auto period = [&](double part) {
    return static_cast<Nanos>(std::llround(static_cast<double>(mean_interval) / part));
  };
  return {period(share), period(1 - share)};
}

}  // namespace pmuprof
