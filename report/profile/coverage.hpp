#pragma once

#include <optional>

#include "report/profile/view.hpp"

namespace pmuprof {

/// How much of the target's CPU time the timer samples stand for. Times are in nanoseconds.
struct Coverage {
  double sampled = 0;
  std::optional<double> actual;
  bool user_only = false;  ///< Ticks that fell in the kernel were dropped.
  /// The part of the difference that was spent in the kernel.
  std::optional<double> unseen_kernel;
};

/// Nothing if the file has no timer.
std::optional<Coverage> coverage_of(const View& view);

}  // namespace pmuprof
