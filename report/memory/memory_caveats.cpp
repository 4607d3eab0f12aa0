#include <algorithm>
#include <set>

#include "core/base/text.hpp"
#include "report/memory/memory_profile.hpp"

namespace pmuprof {
namespace {

void note_no_accesses(const MemoryProfile& profile, const MemoryOptions& options, Warnings& notes) {
  if (profile.whole.samples() == 0) {
    warn(notes, WarningCode::kNoSamples,
         "no sample is of a memory access; run the command for longer, or record with --mem or -e "
         "page-faults -d");
  } else if (options.min_latency != 0 && profile.weight != AccessWeight::kLatency) {
    warn(notes, WarningCode::kNoMatch,
         "--min-latency keeps nothing: these samples have no latencies");
  } else if (profile.kept.samples() == 0) {
    warn(notes, WarningCode::kNoMatch, "no samples match the filters");
  }
}

void note_untimed(const MemoryProfile& profile, Warnings& notes) {
  const std::uint64_t untimed = profile.kept.samples() - profile.kept.latencies().count();
  if (untimed == 0 || profile.weight != AccessWeight::kLatency) return;
  const bool is_ibs =
      std::ranges::count(profile.events, MemorySource::kIbs, &MemoryEvent::source) != 0;
  std::string_view why = is_ibs ? "IBS times only loads that miss L1" : "most CPUs time only loads";
  if (std::ranges::any_of(profile.events, &MemoryEvent::is_sparse))
    why =
        "stores are sampled too seldom to add to loads; --weight mem-stores shows any that are "
        "timed";
  warn(notes, WarningCode::kNoLatency,
       "{} without a latency: counted, but in no share or mean ({})", count_of(untimed, "sample"),
       why);
}

/// Two events of one code differ in their thresholds or filters, and see some of the same accesses.
void note_overlapping_events(const MemoryProfile& profile, Warnings& notes) {
  std::set<std::array<std::uint64_t, 3>> kinds;
  for (std::size_t i = 0; i < profile.events.size(); ++i) {
    const perf_event_attr& attr = profile.recording.info.events[i].attr;
    if (profile.events[i].accesses == 0 || attr.type == PERF_TYPE_BREAKPOINT) continue;
    if (kinds.insert({attr.type, attr.config, attr.exclude_user}).second) continue;
    warn(notes, WarningCode::kEventsOverlap,
         "several events sample the same accesses, and are summed; choose one with --weight");
    return;
  }
}

void note_uneven_periods(const MemoryProfile& profile, Warnings& notes) {
  if (profile.longest_period / 2 < profile.shortest_period) return;
  warn(notes, WarningCode::kUnevenPeriods,
       "a sample stands for {} to {} accesses, yet each counts once; record with -c, or choose one "
       "event with --weight",
       with_commas(profile.shortest_period), with_commas(profile.longest_period));
}

void note_folded_rows(const MemoryProfile& profile, Warnings& notes) {
  for (const AccessTable& table : profile.tables) {
    if (table.rest().samples() == 0) continue;
    const double whole = profile.whole.weight(profile.weight).weight;
    warn(notes, WarningCode::kRowsFolded,
         "too many rows by {} to keep: the lightest are summed as [other], and any row may be "
         "short by {:.2g} points; filters narrow it down",
         name_of(table.keys().back()),
         100 * table.most_missing(profile.weight) / std::max(whole, 1.0));
  }
}

}  // namespace

Warnings memory_caveats(const MemoryProfile& profile, const MemoryOptions& options) {
  Warnings notes;
  note_no_accesses(profile, options, notes);
  note_untimed(profile, notes);
  note_overlapping_events(profile, notes);
  note_uneven_periods(profile, notes);
  note_folded_rows(profile, notes);
  return notes;
}

}  // namespace pmuprof
