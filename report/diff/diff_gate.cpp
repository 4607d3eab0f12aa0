#include "report/diff/diff_gate.hpp"

#include <algorithm>
#include <array>

#include "report/diff/diff_notes.hpp"

namespace pmuprof {
namespace {

/// How much a busy machine can change the time that the same work takes.
constexpr double kLoadFactor = 2;

/// Whether it counts what the program does, and not how the machine copes with it.
bool ignores_load(const Measure& weight) {
  constexpr std::array<std::string_view, 6> kNames{
      "instructions", "branches", "branch-instructions", "page-faults", "faults", "minor-faults"};
  return weight.evidence == Evidence::kSimulated ||
         std::ranges::count(kNames, split_event_name(weight.name).base) > 0;
}

std::string gated_metric(const ProfileDiff& diff) {
  return (diff.by_share ? "the share of " : "") + diff.first_run().weight_title +
         (diff.any_run(&Run::is_partial) ? " under the filters" : "") +
         (diff.per_work ? " per unit of work" : "");
}

/// Why no interval would mean anything, and what to do; empty if one does.
std::string obstacle_to_verdict(const ProfileDiff& diff, DiffBasis basis, double limit) {
  if (const Run* const shared = run_on_both_sides(*diff.runs))
    return shared->path + " is on both sides";
  if (diff.any_run([](const Run& run) { return !run.complete; }))
    return "a recording is incomplete, so record it again";
  if (diff.any_run(
          [](const Run& run) { return has_warning(run.warnings, WarningCode::kNotEmulated); }))
    return "part of a run was not simulated";
  if (has_warning(diff.warnings, WarningCode::kExitsDiffer))
    return "the commands exited differently, so they may not have done the same work";
  if (diff.by_share && basis != DiffBasis::kShare) {
    return "a recording did not run a command to its end, so give --work or --by amount, or "
           "--by share with a filter";
  }
  // All of a recording is 100% only to within rounding.
  constexpr double kAll = 99.999;
  if (diff.by_share && diff.total.before.weight * (1 + (limit / 100)) >= kAll) {
    return "a share this large cannot grow by that much, so give --work or --by amount, or narrow "
           "it with -S or --focus";
  }
  if (diff.total.after.weight <= 0)
    return "no sample after counts, so check that the names are still the same, or record for "
           "longer";
  if (!diff.has_several_runs() && diff.first_run().weight.evidence == Evidence::kSwitches)
    return "waits vary without bound between runs, so give several recordings a side";
  return {};
}

}  // namespace

DiffVerdict judge_total(const ProfileDiff& diff, DiffBasis basis, double limit) {
  if (has_warning(diff.warnings, WarningCode::kWeightNotPerLine)) {
    throw UsageError("--sort srcline cannot show this weight, so --fail-above would judge another",
                     "Leave out srcline.");
  }
  Gate gate{.metric = gated_metric(diff), .limit = limit, .change = diff.total.percent()};
  if (const std::string obstacle = obstacle_to_verdict(diff, basis, limit); !obstacle.empty())
    return {gate, gate.sentence(obstacle)};

  const bool is_steady = ignores_load(diff.first_run().weight);
  const double slack = diff.has_several_runs() || is_steady ? 1 : kLoadFactor;
  gate.low = 100 * ((diff.total_ratio.low / slack) - 1);
  if (diff.total_ratio.high) gate.high = 100 * ((*diff.total_ratio.high * slack) - 1);
  if (!diff.first_run().cache_model.empty())
    return {gate, gate.sentence("record with a shorter period, such as -e instructions -c 1009")};
  if (diff.has_several_runs()) return {gate, gate.sentence("record more runs, or longer ones")};
  return {gate, gate.sentence("give several recordings a side, with --before and --after") +
                    (is_steady ? " (one recording a side: runs are taken not to vary)"
                               : " (one recording a side: runs are taken to vary up to twofold)")};
}

}  // namespace pmuprof
