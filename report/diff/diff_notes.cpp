#include "report/diff/diff_notes.hpp"

#include <algorithm>
#include <span>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/profile/merge/merge.hpp"

namespace pmuprof {
namespace {

bool matters_to_diff(const Run& run, WarningCode code) {
  // A report of time has a column for each counter, but a comparison has none.
  if (code == WarningCode::kSmeared || code == WarningCode::kAliased) return !run.weight.is_time;
  return code != WarningCode::kWeightsMissing;
}

/// The first run of the side that has a kind of warning speaks for the others.
void add_warnings_of_side(const RunSet& runs, std::span<const Run> side, Warnings& all) {
  for (std::size_t i = 0; i < side.size(); ++i) {
    for (const Warning& warning : side[i].warnings) {
      const auto has_kind = [&](const Run& run) { return has_warning(run.warnings, warning.code); };
      const auto has_it = [&](const Run& run) {
        return std::ranges::count(run.warnings, warning) > 0;
      };
      if (!matters_to_diff(side[i], warning.code) || std::ranges::any_of(side.first(i), has_kind))
        continue;
      if (std::ranges::all_of(runs.sides[0], has_it) &&
          std::ranges::all_of(runs.sides[1], has_it)) {
        if (std::ranges::count(all, warning) == 0) all.push_back(warning);
        continue;
      }
      const auto others = std::ranges::count_if(side.subspan(i + 1), has_kind);
      all.push_back(warning_about(
          others == 0 ? side[i].path : fmt::format("{} (and {} more)", side[i].path, others),
          warning));
    }
  }
}

void note_unlike_recordings(const Run& first, const Run& run, Warnings& all) {
  constexpr double kWorthSaying = 0.05;
  if (first.excludes != run.excludes && !has_warning(all, WarningCode::kLevelsDiffer)) {
    warn(all, WarningCode::kLevelsDiffer,
         "the recordings do not cover the same of user and kernel code, which will look like a "
         "change");
  }
  if (first.covers_whole_command && run.covers_whole_command && first.exit_code && run.exit_code &&
      first.exit_code != run.exit_code && !has_warning(all, WarningCode::kExitsDiffer)) {
    warn(all, WarningCode::kExitsDiffer, "the command of {} exited with {}, and that of {} with {}",
         first.path, *first.exit_code, run.path, *run.exit_code);
  }
  if (first.cpu != run.cpu && run.cache_model.empty() && !first.cpu.empty() && !run.cpu.empty() &&
      !has_warning(all, WarningCode::kCpusDiffer)) {
    warn(all, WarningCode::kCpusDiffer, "they ran on different CPUs: {} and {}", first.cpu,
         run.cpu);
  }
  if (!run.is_partial && run.weight.unattributed > kWorthSaying * run.weight.total() &&
      std::ranges::count(all, WarningCode::kUnattributed, &Warning::code) < 2) {
    warn(all, WarningCode::kUnattributed,
         "{}: {:.0f}% of the weight is in no sample, so its functions read low", run.path,
         run.weight.percent(run.weight.unattributed));
  }
}

}  // namespace

const Run* run_on_both_sides(const RunSet& runs) {
  for (const Run& run : runs.sides[1]) {
    const auto is_it = [&](const Run& other) { return other.is_same_recording(run); };
    if (std::ranges::any_of(runs.sides[0], is_it)) return &run;
  }
  return nullptr;
}

Warnings notes_on(const RunSet& runs) {
  Warnings all = runs.warnings;
  for (const std::vector<Run>& side : runs.sides) add_warnings_of_side(runs, side, all);
  for (const std::vector<Run>& side : runs.sides) {
    for (const Run& run : side) note_unlike_recordings(runs.sides[0].front(), run, all);
  }
  if (const Run* const shared = run_on_both_sides(runs)) {
    warn(all, WarningCode::kRecordingRepeated, "{} is on both sides, which hides changes",
         shared->path);
  }
  if (std::ranges::count(runs.options.view.rows.keys, SortKey::kSrcline) > 0 &&
      runs.builds[0] != runs.builds[1]) {
    warn(all, WarningCode::kLinesMayHaveMoved,
         "the builds differ, and lines are matched by number: one that an edit moved shows as gone "
         "and new");
  }
  return all;
}

}  // namespace pmuprof
