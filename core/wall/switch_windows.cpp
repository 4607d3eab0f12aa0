#include "core/wall/switch_windows.hpp"

#include <algorithm>
#include <utility>

namespace pmuprof {
namespace {

constexpr double kMostSwitchesPerSecond = 40'000;
constexpr Nanos kRateInterval = 20 * kMillisecond;
constexpr Nanos kLeadIn = 2 * kMillisecond;
constexpr Nanos kWindow = 4 * kMillisecond;
/// A gap ends before its records are put in order, since end() gives it a weight afterwards.
constexpr Nanos kShortestGap = 35 * kMillisecond;

}  // namespace

double SwitchWindows::take_rate(Nanos now) {
  std::uint64_t most = 0;
  for (auto& [cpu, switches] : switches_) most = std::max(most, std::exchange(switches, 0));
  const Nanos time = std::max<Nanos>(1, now - std::exchange(counted_since_, now));
  return static_cast<double>(most) * kSecond / static_cast<double>(time);
}

void SwitchWindows::start_gap(Nanos now) {
  stage_ = Stage::kGap;
  covered_until_ = now;
  next_ = now + kShortestGap + (random_() % kShortestGap);
}

std::vector<SwitchWindows::Weight> SwitchWindows::advance(Nanos now) {
  if (now < next_) return {};
  switch (stage_) {
    case Stage::kAlways:
      next_ = now + kRateInterval;
      if (now < counted_since_ + kRateInterval || take_rate(now) <= kMostSwitchesPerSecond)
        return {};
      start_gap(now);
      return {{now, 0}};
    case Stage::kGap:
      take_rate(now);
      stage_ = Stage::kLeadIn;
      next_ = now + kLeadIn;
      return {};
    case Stage::kLeadIn:
      stage_ = Stage::kWindow;
      window_start_ = now;
      next_ = now + kWindow;
      return {};
    case Stage::kWindow:
      break;
  }
  const Weight window{window_start_, static_cast<double>(now - covered_until_) /
                                         static_cast<double>(now - window_start_)};
  if (take_rate(now) < kMostSwitchesPerSecond / 2) {
    stage_ = Stage::kAlways;
    return {window, {now, 1}};
  }
  start_gap(now);
  return {window, {now, 0}};
}

std::vector<SwitchWindows::Weight> SwitchWindows::end(Nanos now) {
  take_rate(now);
  if (std::exchange(stage_, Stage::kAlways) == Stage::kAlways) return {};
  return {{covered_until_ + 1, 1}};
}

}  // namespace pmuprof
