#include "report/profile/view.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "core/base/warnings.hpp"
#include "report/profile/caveats.hpp"

namespace pmuprof {
namespace {

/// What a counter moved by between two samples cannot be pinned on the line of either.
void keep_sampled_measures(View& view) {
  const auto is_hidden = [&](const Measure& measure) {
    return std::ranges::any_of(measure.terms, [&](Measure::Term term) {
      return !view.shows(view.profile->events[term.event]);
    });
  };
  std::erase_if(view.measures, is_hidden);
  if (!is_hidden(view.weight) || view.measures.empty()) return;
  const std::string asked = std::exchange(view.weight, view.measures.front()).name;
  view.warnings.push_back(
      {"weight-not-per-line",
       fmt::format("showing {}: {} is only read at its samples, which describes functions and not "
                   "lines; to sample it directly: pmuprof record -e {}",
                   view.weight.is_time ? "time" : view.weight.name, asked, asked)});
}

}  // namespace

bool View::shows(const ProfileEvent& event) const {
  return event.role != EventRole::kRead || std::ranges::count(keys, SortKey::kSrcline) == 0;
}

std::optional<double> View::time_percent(const Row& row) const {
  if (!time) return std::nullopt;
  return time->percent(time->of(row.tallies).weight);
}

View make_view(const Profile& profile, const ViewOptions& options) {
  View view{.profile = &profile,
            .weight = choose_measure(profile, options.weight),
            .measures = measures_of(profile),
            .selection = Selection(profile, options.filter),
            .keys = options.rows.keys,
            .has_children = options.rows.children && profile.has_stacks,
            .warnings = profile.warnings};
  keep_sampled_measures(view);
  if (!view.measures.empty() && view.measures.front().is_time) view.time = view.measures.front();
  view.ratios = ratios_of(profile, view.measures);
  // One core type's share of an event, or one timer of several, is not listed unless asked for.
  const auto is_weight = [&](const Measure& other) { return other.terms == view.weight.terms; };
  if (!view.weight.terms.empty() &&
      std::none_of(view.measures.begin(), view.measures.end(), is_weight)) {
    view.measures.push_back(view.weight);
  }
  view.rows = sum_rows(profile, view.selection, view.weight,
                       {.keys = view.keys, .children = view.has_children});
  add_warnings(view.warnings, caveats_of(view, options));
  return view;
}

}  // namespace pmuprof
