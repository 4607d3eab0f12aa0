#include "report/profile/query/view.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "report/profile/query/caveats.hpp"
#include "report/profile/query/coverage.hpp"
#include "report/profile/query/record_advice.hpp"

namespace pmuprof {
namespace {

/// What a counter moved by between two samples cannot be pinned on the line of either.
void keep_sampled_measures(View& view) {
  const auto is_read = [](const Metric& metric) { return metric.evidence == Evidence::kTimer; };
  std::ranges::copy_if(view.measures, std::back_inserter(view.hidden), is_read);
  std::erase_if(view.measures, is_read);
  if (!is_read(view.weight) || view.measures.empty()) return;
  const std::string asked = std::exchange(view.weight, view.measures.front()).name;
  warn(view.warnings, WarningCode::kWeightNotPerLine,
       "showing {}: {} is only read at its samples, which describes functions and not lines{}",
       view.weight.is_time ? "time" : view.weight.name, asked,
       way_to_sample(view.machine, *view.profile, {&asked, 1}));
}

/// A counter that follows one thread is exact for it, whichever of its functions gets the weight.
void forget_smear_within_threads(const Profile& profile, Measure& measure) {
  const auto is_exact = [&](std::size_t event) { return profile.events[event].exact_for_threads; };
  if (std::ranges::all_of(measure.events, is_exact)) measure.is_smeared = false;
}

bool tells_code_apart(const ViewOptions& options) {
  const auto names_code = [](SortKey key) {
    return key == SortKey::kSymbol || key == SortKey::kDso || key == SortKey::kSrcline;
  };
  return options.shows_stacks || std::ranges::any_of(options.rows.keys, names_code) ||
         !options.filter.symbols.empty() || !options.filter.dsos.empty();
}

}  // namespace

bool View::shows(std::size_t event) const {
  return std::ranges::none_of(
      hidden, [&](const Metric& metric) { return std::ranges::count(metric.events, event) > 0; });
}

std::optional<double> View::time_percent(const Row& row) const {
  if (!time) return std::nullopt;
  return time->percent(time->of(row.tallies).weight);
}

std::vector<CellId> cells_through(const View& view) {
  std::vector<CellId> cells;
  for (std::uint32_t i = 0; i < view.profile->cells.size(); ++i) {
    const Cell& cell = view.profile->cells[i];
    if (view.selection.has_stack_of(cell) && view.selection.has_site_in(cell.stack))
      cells.push_back(CellId{i});
  }
  return cells;
}

View make_view(const Profile& profile, const ViewOptions& options) {
  const bool by_line = std::ranges::count(options.rows.keys, SortKey::kSrcline) > 0;
  View view{.profile = &profile,
            .machine = options.machine,
            .weight = choose_measure(profile, options.weight, options.machine),
            .measures = measures_of(profile),
            .selection = Selection(profile, options.filter),
            .keys = options.rows.keys,
            .has_children = options.rows.children && (profile.has_stacks || by_line),
            .ranks_by_children = options.rows.ranks_by_children,
            .has_lines_in_stacks = options.lines_in_stacks,
            .warnings = profile.warnings};
  if (by_line || options.lines_in_stacks) keep_sampled_measures(view);
  if (!tells_code_apart(options)) {
    forget_smear_within_threads(profile, view.weight);
    for (Measure& measure : view.measures) forget_smear_within_threads(profile, measure);
  }
  if (!view.measures.empty() && view.measures.front().is_time) view.time = view.measures.front();
  if (misses_much_time(view)) {
    view.time->has_gaps = view.measures.front().has_gaps = true;
    if (view.weight.is_time) view.weight.has_gaps = true;
  }
  view.ratios = ratios_of(profile, view.measures);
  // One core type's share of an event, or one timer of several, is not listed unless asked for.
  const auto is_weight = [&](const Measure& other) { return other.terms == view.weight.terms; };
  if (!view.weight.terms.empty() && std::ranges::none_of(view.measures, is_weight)) {
    view.measures.push_back(view.weight);
  }
  RowOptions rows = options.rows;
  rows.children = view.has_children;
  view.rows = sum_rows(profile, view.selection, view.weight, rows);
  add_warnings(view.warnings, caveats_of(view, options));
  return view;
}

}  // namespace pmuprof
