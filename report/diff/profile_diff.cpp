#include "report/diff/profile_diff.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include "core/base/interner.hpp"
#include "report/profile/merge/merge.hpp"
#include "report/profile/render/row_keys.hpp"

namespace pmuprof {
namespace {

using TallyPair = BothSides<EventTally>;

const RecordedEvent& weighed_event(const View& view) {
  return view.profile->info.events[view.weight.terms.front().event];
}

View comparable_view(const Profile& profile, const ViewOptions& options) {
  View view = make_view(profile, options);
  if (view.weight.terms.empty() || view.weight.never_ran) {
    throw Error(fmt::format("{} never counted {}, so there is nothing to compare", profile.path,
                            view.weight.terms.empty() ? "an event" : view.weight.name),
                "Choose another event with --weight, or record fewer events at once.");
  }
  return view;
}

/// What finds the same weight in a file that spells it with other modifiers.
std::string portable_name(const Measure& weight) {
  if (weight.is_time) return "time";
  if (weight.name.find_first_of("/#") != std::string::npos) return weight.name;
  return split_event_name(weight.name).base;
}

double unattributed_weight(const View& view) {
  return view.selection.is_partial() ? 0 : view.weight.unattributed;
}

std::vector<DiffRow> compare_rows(const ProfileDiff& diff) {
  std::map<std::pair<std::uint32_t, decltype(DiffRow::keys)>, TallyPair> sums;
  for (std::size_t side = 0; side < diff.views.size(); ++side) {
    const View& view = diff.views.at(side);
    for (const Row& row : view.rows) {
      if (row.unattributed) continue;
      decltype(DiffRow::keys) keys;
      for (const SortKey key : diff.other_keys) keys.push_back(key_text(*view.profile, row, key));
      sums[{diff.by_symbol ? diff.match.of_frame.at(side)[raw(row.frame)] : 0, keys}].at(side) +=
          row.self;
    }
  }
  std::erase_if(sums, [](const auto& entry) {
    return entry.second[0].weight <= 0 && entry.second[1].weight <= 0;
  });
  const ChangeJudge judge(diff.views[0].weight, diff.views[1].weight, sums.size());
  std::vector<DiffRow> rows;
  rows.reserve(sums.size());
  for (const auto& [key, sum] : sums)
    rows.push_back({key.first, key.second, judge.judge(sum[0], sum[1])});
  std::ranges::stable_sort(rows, std::greater(), [](const DiffRow& row) {
    return std::pair(row.change.is_significant(), std::abs(row.change.delta()));
  });
  return rows;
}

/// Errors of attribution move weight between functions, so they cancel in a sum over all of them.
EventTally total_kept(const View& view) {
  EventTally total{.weight = unattributed_weight(view)};
  for (const Row& row : view.rows) {
    if (!row.unattributed) total += row.self;
  }
  if (!view.selection.is_partial()) total.standard_error = 0;
  return total;
}

Warnings warnings_of_both(const BothSides<View>& views) {
  Warnings all;
  for (std::size_t side = 0; side < views.size(); ++side) {
    for (const Warning& warning : views.at(side).warnings) {
      // A report of time has a column for each counter, but a comparison has none.
      if ((warning.code == WarningCode::kSmeared || warning.code == WarningCode::kAliased) &&
          views.at(side).weight.is_time)
        continue;
      if (warning.code == WarningCode::kWeightsMissing) continue;
      if (std::ranges::count(views.at(1 - side).warnings, warning) == 0) {
        all.push_back(warning_about(views.at(side).profile->path, warning));
      } else if (side == 0) {
        all.push_back(warning);
      }
    }
  }
  return all;
}

void note_unlike_recordings(ProfileDiff& diff) {
  constexpr double kWorthSaying = 0.05;
  const auto& [before, after] = diff.views;
  const perf_event_attr& first = weighed_event(before).attr;
  const perf_event_attr& second = weighed_event(after).attr;
  if (first.exclude_kernel != second.exclude_kernel || first.exclude_user != second.exclude_user) {
    warn(diff.warnings, WarningCode::kLevelsDiffer,
         "the two recordings do not cover the same of user and kernel code, which will look like a "
         "change");
  }
  const std::string& cpu = before.profile->info.host.cpu_description;
  const std::string& other_cpu = after.profile->info.host.cpu_description;
  if (cpu != other_cpu && !cpu.empty() && !other_cpu.empty()) {
    warn(diff.warnings, WarningCode::kCpusDiffer, "they ran on different CPUs: {} and {}", cpu,
         other_cpu);
  }
  for (const View& view : diff.views) {
    if (unattributed_weight(view) <= kWorthSaying * view.weight.total()) continue;
    warn(diff.warnings, WarningCode::kUnattributed,
         "{}: {:.0f}% of the weight is in no sample, so its functions read low", view.profile->path,
         view.weight.percent(view.weight.unattributed));
  }
}

/// Only then do its amounts measure a job, and not how long it was watched.
bool covers_whole_command(const Profile& profile) {
  const auto starts_at_exec = [](const RecordedEvent& event) {
    return event.attr.enable_on_exec != 0;
  };
  const RecordingInfo& info = profile.info;
  const bool has_command =
      info.plan ? !info.plan->command.empty() : std::ranges::any_of(info.events, starts_at_exec);
  return has_command && profile.complete &&
         !has_warning(profile.warnings, WarningCode::kCommandCutOff) &&
         !has_warning(profile.warnings, WarningCode::kCommandEnded) &&
         !has_warning(profile.warnings, WarningCode::kCommandInterrupted) &&
         !has_warning(profile.warnings, WarningCode::kCommandKilled);
}

void rescale_to_percent(View& view) {
  Measure& weight = view.weight;
  const double factor = weight.total() > 0 ? 100 / weight.total() : 1;
  for (Measure::Term& term : weight.terms) term.factor *= factor;
  weight.attributed = weight.attributed.scaled(factor);
  weight.unattributed *= factor;
  for (Row& row : view.rows) row.self = row.self.scaled(factor);
}

/// A misspelt name must not pass for "no change".
void refuse_empty_selection(const BothSides<View>& views) {
  const auto keeps_nothing = [](const View& view) { return view.selection.cells().empty(); };
  if (!std::ranges::all_of(views, keeps_nothing) ||
      !(views[0].selection.is_partial() || views[1].selection.is_partial()))
    return;
  throw Error("the filters match no sample in either recording, so there is nothing to compare",
              "`pmuprof report` shows the names that -S, -d and -c take; -c names commands, and is "
              "not perf's --compute.");
}

}  // namespace

ProfileDiff diff_profiles(const Profile& before, const Profile& after, ViewOptions options,
                          DiffBasis basis) {
  options.rows.children = false;
  View first = comparable_view(before, options);
  if (options.weight.empty()) {
    const bool same_name =
        std::ranges::count(after.events, first.weight.name, &ProfileEvent::name) > 0;
    options.weight =
        same_name && !first.weight.is_time ? first.weight.name : portable_name(first.weight);
  }
  View second = comparable_view(after, options);
  ProfileDiff diff{.views = {std::move(first), std::move(second)},
                   .match = match_functions(before, after)};
  refuse_empty_selection(diff.views);
  diff.other_keys = options.rows.keys;
  diff.by_symbol = std::erase(diff.other_keys, SortKey::kSymbol) > 0;
  if (diff.by_symbol) std::erase(diff.other_keys, SortKey::kDso);
  diff.totals = {diff.views[0].weight.total(), diff.views[1].weight.total()};
  diff.by_share =
      basis == DiffBasis::kShare ||
      (basis == DiffBasis::kAuto && !(covers_whole_command(before) && covers_whole_command(after)));
  if (diff.by_share) std::ranges::for_each(diff.views, rescale_to_percent);
  diff.rows = compare_rows(diff);
  diff.total = ChangeJudge(diff.views[0].weight, diff.views[1].weight, 1)
                   .judge(total_kept(diff.views[0]), total_kept(diff.views[1]));
  diff.warnings = warnings_of_both(diff.views);
  if (diff.by_share && basis == DiffBasis::kAuto) {
    warn(diff.warnings, WarningCode::kComparedByShare,
         "compared by share, since a recording did not run a command to its end, and its amounts "
         "follow its length; --by amount compares those");
  }
  note_unlike_recordings(diff);
  return diff;
}

std::vector<DiffNode> diff_stacks(const ProfileDiff& diff) {
  std::vector<DiffNode> nodes(1);
  std::vector<TallyPair> sums(1);
  Interner<std::array<std::uint32_t, 2>, std::uint32_t> edges;
  std::vector<FrameId> path;
  for (std::size_t side = 0; side < diff.views.size(); ++side) {
    const View& view = diff.views.at(side);
    for (const CellId cell : view.selection.cells()) {
      const EventTally tally = view.weight.of(view.profile->tallies[raw(cell)]);
      if (tally.weight <= 0 && tally.standard_error <= 0) continue;
      std::uint32_t node = 0;
      view.profile->frames_of((*view.profile)[cell].stack, path);
      for (; !path.empty(); path.pop_back()) {
        const std::uint32_t function = diff.match.of_frame.at(side)[raw(path.back())];
        const auto [edge, is_new] = edges.intern({node, function});
        if (is_new) nodes.push_back({.parent = node, .function = function});
        node = edge + 1;
      }
      sums.resize(nodes.size());
      sums[node].at(side) += tally;
    }
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    nodes[i].width = std::max(sums[i][0].weight, sums[i][1].weight);
  }
  const ChangeJudge judge(diff.views[0].weight, diff.views[1].weight, nodes.size());
  for (std::size_t i = nodes.size() - 1; i > 0; --i) {
    DiffNode& node = nodes[i];
    node.change = judge.judge(sums[i][0], sums[i][1]);
    nodes[node.parent].width += node.width;
    sums[node.parent][0] += sums[i][0];
    sums[node.parent][1] += sums[i][1];
  }
  nodes.front().change = diff.total;
  return nodes;
}

}  // namespace pmuprof
