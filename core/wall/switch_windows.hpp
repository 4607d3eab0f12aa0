#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <vector>

#include "core/base/ids.hpp"

namespace pmuprof {

/// Says when context switches are recorded. Their records cost up to a microsecond a switch, so a
/// program that switches very often is watched only in windows, each of which stands for the time
/// since the one before. A lead-in before each window finds out what state the threads are in.
class SwitchWindows {
 public:
  enum class Stage : std::uint8_t { kAlways, kGap, kLeadIn, kWindow };
  /// From `time` on, each nanosecond stands for `weight` of them.
  struct Weight {
    Nanos time = 0;
    double weight = 1;
  };

  SwitchWindows(Nanos now, std::uint64_t seed) : random_(seed), counted_since_(now), next_(now) {}

  void count_switch(Cpu cpu) { ++switches_[cpu]; }
  /// Goes on to the next stage if that is due. The weights that it returns may lie in the past.
  std::vector<Weight> advance(Nanos now);
  /// Goes back to kAlways. The time since the last window goes to the states that it ended in.
  std::vector<Weight> end(Nanos now);

  [[nodiscard]] Stage stage() const { return stage_; }
  /// When advance() has something to do.
  [[nodiscard]] Nanos next() const { return next_; }

 private:
  /// Switches a second on the busiest CPU, since the last call.
  double take_rate(Nanos now);
  void start_gap(Nanos now);

  std::mt19937_64 random_;
  Stage stage_ = Stage::kAlways;
  std::map<Cpu, std::uint64_t> switches_;
  Nanos counted_since_;
  Nanos next_;
  Nanos covered_until_ = 0;
  Nanos window_start_ = 0;
};

}  // namespace pmuprof
