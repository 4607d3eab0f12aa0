// What every command that reads a profile asks, and what it gets back.
#pragma once

#include <algorithm>

#include "report/profile/build/profile_builder.hpp"
#include "report/profile/query/view.hpp"

namespace pmuprof {

struct ProfileQuery {
  ReplayOptions input;
  ViewOptions view;
  AttributionMode attribution = AttributionMode::kAuto;
  bool keeps_idle_threads = false;

  [[nodiscard]] bool sorts_by(SortKey key) const {
    return std::ranges::count(view.rows.keys, key) > 0;
  }

  /// What its filter and its rows need.
  [[nodiscard]] BuildOptions build_options(bool shows_callers) const {
    const Filter& filter = view.filter;
    return {.fold_kernel = view.fold_kernel,
            .by_cpu = sorts_by(SortKey::kCpu) || !filter.cpus.empty(),
            .callers = shows_callers || filter.needs_callers(),
            .naming = {.lines = sorts_by(SortKey::kSrcline) || view.lines_in_stacks,
                       .inlined = filter.needs_inlined(),
                       .signatures = !filter.symbols.empty()},
            .attribution = attribution,
            .keeps_idle_threads = keeps_idle_threads || sorts_by(SortKey::kTid) ||
                                  sorts_by(SortKey::kPid) || !filter.tids.empty() ||
                                  !filter.pids.empty()};
  }
};

struct QueryResult {
  std::string text;
  Warnings warnings;
  bool text_has_warnings = true;
};

}  // namespace pmuprof
