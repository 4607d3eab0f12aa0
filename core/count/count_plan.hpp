// Which groups a counting session opens, and in which run of the command.
#pragma once

#include <optional>
#include <vector>

#include "core/count/anchor_scaling.hpp"
#include "core/count/count_options.hpp"

namespace pmuprof {

/// One figure of the result. Several kernel events may add up to it, as an uncore PMU's do.
struct CountRow {
  Event event;
  std::optional<Error> refusal;  ///< Why this machine cannot count it.
  AnchorRows anchors;
};

struct CountGroup {
  std::vector<Event> events;      ///< The leader first.
  std::vector<std::size_t> rows;  ///< The row that each event adds to.

  [[nodiscard]] const Event& leader() const { return events.front(); }
  /// The member whose PMU decides when and where the group runs.
  [[nodiscard]] const Event& pmu_member() const;
};

/// What one run counts.
struct CountPass {
  std::vector<CountGroup> groups;
  /// The groups do not all fit at once, so the kernel will rotate them.
  bool multiplexed = false;
  /// The control rows, whose sum shows how much work this pass did, when there are several passes.
  std::vector<std::size_t> controls;
};

struct CountPlan {
  /// Those asked for, in that order, and then any that were added as controls or anchors.
  std::vector<CountRow> rows;
  std::size_t rows_asked_for = 0;
  std::vector<CountPass> passes;
  std::string control_name;
  Warnings warnings;
};

/// Every group has been tried on this machine. An event that the machine lacks is a row with a
/// refusal; one that is forbidden, or a group that cannot run, throws.
CountPlan plan_counting(Kernel& kernel, const CountOptions& options);

/// Whether its PMU has only so many counters, unlike that of software events and tracepoints.
bool needs_counter(const Event& event);

}  // namespace pmuprof
