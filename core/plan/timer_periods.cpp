#include "core/plan/timer_periods.hpp"

#include <cmath>
#include <random>

namespace pmuprof {

namespace {

/// Periods in a simple ratio, such as 5 to 4, would keep repeating the same few gaps.
bool is_nearly_simple(double ratio) {
  constexpr int kLargestTerm = 200;
  constexpr double kLeastDistance = 0.08;
  for (int term = 1; term <= kLargestTerm; ++term) {
    if (std::abs(std::remainder(ratio * term, 1)) * term < kLeastDistance) return true;
  }
  return false;
}

}  // namespace

Nanos draw_timer_period(Nanos interval, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const double stretch = std::uniform_real_distribution(1.005, 1.035)(random);
  return static_cast<Nanos>(std::llround(static_cast<double>(interval) * stretch));
}

std::vector<Nanos> draw_timer_periods(Nanos mean_interval, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  // The faster timer's share of the ticks. Near a half gives the most short gaps; at a half the two
  // would not drift.
  std::uniform_real_distribution shares(0.52, 0.57);
  double share = shares(random);
  while (is_nearly_simple(share / (1 - share))) share = shares(random);
  // The timers' near misses lock onto a program that repeats at the sum of their rates, so that
  // must not be the round number that was asked for.
  const double interval =
      static_cast<double>(mean_interval) * std::uniform_real_distribution(1.003, 1.015)(random);
  const auto period = [&](double part) {
    return static_cast<Nanos>(std::llround(interval / part));
  };
  return {period(share), period(1 - share)};
}

}  // namespace pmuprof
