#include "report/profile/view.hpp"

#include <algorithm>

#include "core/base/warnings.hpp"
#include "report/profile/caveats.hpp"

namespace pmuprof {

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
