#include "report/profile/caveats.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/profile/coverage.hpp"

namespace pmuprof {
namespace {

bool any_event_samples(const Profile& profile, std::uint64_t fields) {
  return std::any_of(
      profile.info.events.begin(), profile.info.events.end(),
      [&](const RecordedEvent& event) { return (event.attr.sample_type & fields) != 0; });
}

void note_emptiness(const View& view, Warnings& notes) {
  if (view.profile->samples == 0) {
    notes.push_back({"no-samples",
                     "the recording has no samples; run the command for longer, or record with a "
                     "higher -F"});
  } else if (view.rows.empty()) {
    notes.push_back({"no-match", "no samples match the filters"});
  } else if (view.weight.attributed.samples == 0 && !view.weight.never_ran) {
    notes.push_back({"no-weight", fmt::format("no sample has any {}", view.weight.name)});
  }
}

void note_multiplexing(const View& view, Warnings& notes) {
  constexpr double kAsGoodAsAlways = 0.995;
  std::vector<std::string> scaled;
  for (const Measure& measure : view.measures) {
    if (measure.never_ran) {
      notes.push_back({"never-ran", fmt::format("{} never ran, so its count is unknown, not 0; "
                                                "record fewer events at once",
                                                measure.name)});
    } else if (measure.ratio.value_or(1) < kAsGoodAsAlways) {
      scaled.push_back(fmt::format("{} {:.0f}%", measure.name, 100 * measure.ratio.value_or(1)));
    }
  }
  if (scaled.empty()) return;
  notes.push_back({"multiplexed", "scaled up, since they were counted for part of the time: " +
                                      join(scaled, ", ")});
}

void note_coverage(const View& view, Warnings& notes) {
  constexpr double kWorthSaying = 0.1;
  constexpr double kLeastTime = 5 * kMillisecond;
  const std::optional<Coverage> coverage = coverage_of(view);
  if (!coverage || !coverage->actual || view.profile->samples == 0) return;
  const double actual = *coverage->actual;
  const double kernel = coverage->unseen_kernel.value_or(0);
  const double rest = actual - coverage->sampled - kernel;
  const auto amount = [&](double time) {
    return fmt::format("{} ({:.0f}% of the CPU time)", human_duration(time), 100 * time / actual);
  };
  if (kernel > std::max(kLeastTime, kWorthSaying * actual)) {
    notes.push_back({"unseen-kernel-time", amount(kernel) + " was spent in the kernel, which was "
                                                            "not sampled"});
  }
  if (rest > std::max(kLeastTime, kWorthSaying * actual)) {
    const bool maybe_kernel = coverage->user_only && !coverage->unseen_kernel;
    notes.push_back(
        {"unseen-time",
         amount(rest) + " is in no sample: " +
             (maybe_kernel ? "the kernel was not sampled"
                           : "ticks were missed, or threads ended before their first")});
  }
}

void note_missing_fields(const View& view, const ViewOptions& options, Warnings& notes) {
  const Profile& profile = *view.profile;
  const bool has_kernel_frames = std::any_of(profile.frames.begin(), profile.frames.end(),
                                             [](const Frame& frame) { return frame.in_kernel; });
  if (options.fold_kernel && has_kernel_frames &&
      !any_event_samples(profile, PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER)) {
    notes.push_back({"cannot-fold-kernel",
                     "--fold-kernel did nothing: this file does not say which user code entered "
                     "the kernel; record with -g, or with pmuprof"});
  }
  if (std::find(view.keys.begin(), view.keys.end(), SortKey::kCpu) != view.keys.end() &&
      !any_event_samples(profile, PERF_SAMPLE_CPU)) {
    notes.push_back({"no-cpu", "this file's samples do not say which CPU they were taken on"});
  }
  if (any_event_samples(profile, PERF_SAMPLE_STACK_USER)) {
    notes.push_back({"stacks-not-unwound",
                     "this file holds copies of user stacks, which are not unwound: user callers "
                     "are missing"});
  }
}

}  // namespace

Warnings caveats_of(const View& view, const ViewOptions& options) {
  Warnings notes;
  note_emptiness(view, notes);
  note_multiplexing(view, notes);
  note_coverage(view, notes);
  note_missing_fields(view, options, notes);
  return notes;
}

}  // namespace pmuprof
