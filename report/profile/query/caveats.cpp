#include "report/profile/query/caveats.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/event/event.hpp"
#include "report/profile/query/coverage.hpp"
#include "report/profile/query/record_advice.hpp"

namespace pmuprof {
namespace {

void note_emptiness(const View& view, Warnings& notes) {
  const std::optional<RecordingSettings>& plan = view.profile->info.plan;
  if (view.profile->samples == 0 && plan && plan->command.empty()) {
    warn(notes, WarningCode::kNoSamples, "the recording has no samples: what it watched was idle");
  } else if (view.profile->samples == 0) {
    warn(notes, WarningCode::kNoSamples,
         "the recording has no samples; run the command for longer, or record with a higher -F");
  } else if (view.rows.empty()) {
    warn(notes, WarningCode::kNoMatch, "no samples match the filters");
  } else if (view.weight.attributed.samples == 0 && !view.weight.never_ran) {
    warn(notes, WarningCode::kNoWeight, "no sample has any {}", view.weight.name);
  }
}

void note_multiplexing(const View& view, Warnings& notes) {
  std::vector<std::string> scaled;
  for (const Measure& measure : view.measures) {
    if (measure.never_ran) {
      warn(notes, WarningCode::kNeverRan,
           "{} never ran, so its count is unknown, not 0; record fewer events at once",
           measure.name);
    } else if (measure.is_scaled()) {
      scaled.push_back(fmt::format("{} {:.0f}%", measure.name, 100 * measure.ratio.value_or(1)));
    }
  }
  if (scaled.empty()) return;
  notes.push_back(
      {WarningCode::kMultiplexed,
       "scaled up, since they were counted for part of the time: " + join(scaled, ", ")});
}

/// Of the measures in the view's columns that have this flaw.
std::vector<std::string> names_of_those(const View& view, bool Measure::* flaw) {
  std::vector<std::string> names;
  for (const Measure& measure : view.measures) {
    const bool is_shown = view.weight.is_time || measure.terms == view.weight.terms;
    if (is_shown && measure.*flaw) names.push_back(measure.name);
  }
  return names;
}

void note_smearing(const View& view, Warnings& notes) {
  const std::vector<std::string> smeared = names_of_those(view, &Measure::is_smeared);
  if (smeared.empty()) return;
  warn(notes, WarningCode::kSmeared,
       "the weights of {} are smeared: a brief function's share goes to the code around it{}",
       join(smeared, ", "), way_to_sample(view.machine, *view.profile, smeared));
}

void note_aliasing(const View& view, Warnings& notes) {
  const std::vector<std::string> aliased = names_of_those(view, &Measure::is_aliased);
  if (aliased.empty()) return;
  warn(notes, WarningCode::kAliased,
       "the weights of {} are biased: the same few were sampled in each round of a loop, or in "
       "each brief thread; to sample every one: {}",
       join(aliased, ", "), command_to_record(*view.profile, aliased, true));
}

/// perf does not store how long its sampled events were on the PMU.
void note_unknown_multiplexing(const View& view, Warnings& notes) {
  constexpr std::size_t kFewestCounters = 4;
  const RecordingInfo& info = view.profile->info;
  if (info.totals) return;
  std::size_t counters = 0;
  std::set<std::size_t> groups;
  for (std::size_t i = 0; i < info.events.size(); ++i) {
    const bool other_core_type =
        view.profile->events[i].core_type != view.profile->events[0].core_type;
    if (other_core_type || !uses_core_counter({.attr = info.events[i].attr})) continue;
    ++counters;
    groups.insert(info.events[i].leader);
  }
  if (counters <= kFewestCounters || groups.size() < 2) return;
  warn(notes, WarningCode::kMultiplexingUnknown,
       "its {} hardware events may have shared the counters; the file does not say, so their "
       "totals are not scaled",
       counters);
}

void note_coverage(const View& view, Warnings& notes) {
  const std::optional<Coverage> coverage = coverage_of(view);
  if (!coverage || !coverage->actual || view.profile->samples == 0) return;
  const double actual = *coverage->actual;
  const double kernel = coverage->unseen_kernel.value_or(0);
  const double rest = coverage->unexplained();
  const auto amount = [&](double time) {
    return fmt::format("{} ({:.0f}% of the CPU time)", human_duration(time), 100 * time / actual);
  };
  if (coverage->is_much(kernel)) {
    notes.push_back({WarningCode::kUnseenKernelTime, amount(kernel) +
                                                         " was spent in the kernel, which was "
                                                         "not sampled"});
  }
  if (coverage->is_much(rest)) {
    warn(notes, WarningCode::kUnseenTime,
         "{} is in no sample: {}, or threads were too brief for this -F", amount(rest),
         coverage->user_only ? "ticks fell in the kernel" : "ticks were missed");
  }
}

void note_missing_fields(const View& view, const ViewOptions& options, Warnings& notes) {
  const Profile& profile = *view.profile;
  const bool has_kernel_frames =
      std::ranges::any_of(profile.frames, [](const Frame& frame) { return frame.in_kernel; });
  if (options.fold_kernel && has_kernel_frames &&
      !profile.info.has_field(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER)) {
    warn(notes, WarningCode::kCannotFoldKernel,
         "--fold-kernel did nothing: this file does not say which user code entered the kernel; "
         "record with -g, or with pmuprof");
  }
  if (options.filter.needs_callers() && !profile.has_stacks) notes.push_back(no_stacks_warning());
  if (view.ranks_by_children && !view.has_children && profile.samples > 0)
    warn(notes, WarningCode::kNoStacks,
         "this file has no callers, so rows are ranked by their own weight; record with -g");
  if ((std::ranges::count(view.keys, SortKey::kCpu) > 0 || !options.filter.cpus.empty()) &&
      !profile.info.has_field(PERF_SAMPLE_CPU)) {
    notes.push_back(no_cpu_warning());
  }
}

void note_truncation(const Profile& profile, Warnings& notes) {
  if (profile.truncated_stacks == 0) return;
  const double share =
      100 * static_cast<double>(profile.truncated_stacks) / static_cast<double>(profile.samples);
  warn(notes, WarningCode::kTruncatedStacks,
       "{} ({:.2f}%) truncated; [truncated] stands for the missing callers",
       count_of(profile.truncated_stacks, "stack"), share);
}

}  // namespace

Warning no_stacks_warning() {
  return {WarningCode::kNoStacks,
          "this file has no callers for --focus and --ignore to match; record with -g"};
}

Warning no_cpu_warning() {
  return {WarningCode::kNoCpu, "this file's samples do not say which CPU they were taken on"};
}

Warnings caveats_of(const View& view, const ViewOptions& options) {
  Warnings notes;
  note_emptiness(view, notes);
  note_multiplexing(view, notes);
  note_unknown_multiplexing(view, notes);
  note_smearing(view, notes);
  note_aliasing(view, notes);
  note_coverage(view, notes);
  note_missing_fields(view, options, notes);
  note_truncation(*view.profile, notes);
  return notes;
}

}  // namespace pmuprof
