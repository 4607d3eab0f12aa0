#pragma once

#include <optional>

#include "report/profile/query/view.hpp"

namespace pmuprof {

/// How much of the target's CPU time the timer samples stand for. Times are in nanoseconds.
struct Coverage {
  double sampled = 0;
  std::optional<double> actual;
  bool user_only = false;  ///< Ticks that fell in the kernel were dropped.
  /// The part of the difference that was spent in the kernel.
  std::optional<double> unseen_kernel;

  /// The time that is in no sample, and not known to be the kernel's.
  [[nodiscard]] double unexplained() const {
    return actual.value_or(sampled) - sampled - unseen_kernel.value_or(0);
  }
  /// Whether that much of the CPU time is worth telling of.
  [[nodiscard]] bool is_much(double time) const;
};

/// Nothing if the file has no timer.
std::optional<Coverage> coverage_of(const View& view);

bool misses_much_time(const View& view);

}  // namespace pmuprof
