// Figures derived from counts.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "report/counts/stat_result.hpp"

namespace pmuprof {

struct DerivedMetric {
  std::string_view name;       ///< Stable: "ipc", "branch-miss-rate".
  std::string_view label;      ///< Read after the figure: "of branches".
  std::string_view perf_unit;  ///< What perf calls it, if it has it.
  double value = 0;
  std::string_view unit;  ///< "%", "GHz" or nothing.
  /// The events that it comes from. It belongs beside the first, which has no other.
  std::vector<std::size_t> events;
  /// Its events covered only part of the time, or were counted in different passes.
  bool estimated = false;
};

/// The metrics of `counts`, which are parallel to `result.events` and took `elapsed`. Events are
/// only combined if they saw the same code: as one group, or each of them for the whole time.
std::vector<DerivedMetric> derived_metrics_of(const StatResult& result,
                                              std::span<const Count> counts, Nanos elapsed);

/// A plain count per second of CPU time; nothing for an event that does not follow a CPU.
std::optional<double> rate_of(const StatEvent& event, const Count& count);

}  // namespace pmuprof
