#include "report/profile/render/text_heading.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/profile/model/wait_place.hpp"
#include "report/profile/query/coverage.hpp"
#include "report/profile/render/figures.hpp"
#include "report/profile/render/rank_figures.hpp"

namespace pmuprof {
namespace {

std::string samples_summary(const Profile& profile) {
  // A thread goes on from one rotated file to the next.
  std::vector<std::tuple<std::string_view, std::int32_t, Tid>> tids;
  tids.reserve(profile.threads.size());
  for (const ProfileThread& thread : profile.threads)
    tids.emplace_back(profile[thread.source].host, profile[thread.source].rank, thread.tid);
  std::sort(tids.begin(), tids.end());
  tids.erase(std::unique(tids.begin(), tids.end()), tids.end());
  std::string text = with_commas(profile.samples);
  if (!tids.empty()) text += " from " + count_of(tids.size(), "thread");
  if (profile.sources.size() > 1) text += " in " + count_of(profile.sources.size(), "file");
  if (profile.last_time > profile.first_time) {
    text += " over " + human_duration(static_cast<double>(profile.last_time - profile.first_time));
  }
  text +=
      profile.lost > 0 ? fmt::format(", {} lost", count_of(profile.lost, "record")) : ", none lost";
  if (profile.complete) return text;
  return text + (profile.sources.size() > 1 ? "; not all are whole" : "; the file is partial");
}

std::string coverage_summary(const View& view) {
  const std::optional<Coverage> coverage = coverage_of(view);
  if (!coverage) return {};
  std::string text = human_duration(coverage->sampled) + " sampled";
  if (const double actual = coverage->actual.value_or(0); actual > 0) {
    text += fmt::format(" of {} on the CPU ({:.0f}%)", human_duration(actual),
                        100 * coverage->sampled / actual);
  }
  if (coverage->unseen_kernel.value_or(0) > 0) {
    return text + "; " + human_duration(*coverage->unseen_kernel) + " unseen in the kernel";
  }
  return coverage->user_only ? text + ", in user code only" : text;
}

std::string totals_summary(const View& view) {
  std::vector<std::string> parts;
  for (const Measure& measure : view.measures) {
    if (measure.is_time) continue;
    const std::string amount = amount_text(measure, measure.total());
    parts.push_back(measure.never_ran ? measure.name + " " + amount : amount + " " + measure.name);
  }
  for (const Ratio& ratio : view.ratios) {
    if (ratio.denominator.total() <= 0) continue;
    parts.push_back(ratio_text(ratio.factor * ratio.numerator.total() / ratio.denominator.total()) +
                    " " + ratio.name);
  }
  return join(parts, ", ");
}

/// The rows of waits are system calls, which says little about who made them.
std::string waits_summary(const View& view) {
  constexpr std::size_t kMostPlaces = 4;
  if (view.weight.evidence != Evidence::kSwitches) return {};
  const Profile& profile = *view.profile;
  std::map<std::string, double> by_place;
  for (const CellId cell : view.selection.cells()) {
    if (profile[profile[cell].thread].state != ThreadState::kBlocked) continue;
    by_place[place_of_wait(profile, user_frames_of_wait(profile, profile[cell].stack))] +=
        view.weight.of(profile.tallies[raw(cell)]).weight;
  }
  std::vector<std::pair<std::string, double>> places(by_place.begin(), by_place.end());
  std::ranges::stable_sort(places, std::greater(), [](const auto& place) { return place.second; });
  std::vector<std::string> parts;
  for (const auto& [place, time] : places) {
    if (parts.size() == kMostPlaces || view.weight.percent(time) < 1) break;
    parts.push_back(fmt::format("{} in {}", percent_text(view.weight.percent(time)), place));
  }
  return join(parts, ", ");
}

std::string filter_summary(const View& view) {
  if (!view.selection.is_partial() || view.rows.empty()) return {};
  double shown = 0;
  for (const Row& row : view.rows) shown += row.self.weight;
  return fmt::format("keeps {} of the weight; shares are still of the whole",
                     percent_text(view.weight.percent(shown)));
}

}  // namespace

std::string heading_line(std::string_view label, std::string_view text, const TextStyle& style,
                         Tone tone) {
  constexpr std::size_t kLabelWidth = 9;
  if (text.empty()) return {};
  const std::string lines =
      wrap(std::string(kLabelWidth, ' ') + escape_controls(text), style.width, kLabelWidth);
  return style.paint(tone, label) + lines.substr(label.size());
}

std::string command_summary(const RecordingInfo& info, const TextStyle& style) {
  constexpr std::size_t kMostColumns = 200;
  const bool has_command = info.plan && !info.plan->command.empty();
  const std::string text = shell_words(has_command ? info.plan->command : info.host.command_line);
  return elide_middle(escape_controls(text), style.width > 0 ? style.width : kMostColumns);
}

std::vector<HeadingFact> heading_facts(const View& view) {
  std::vector<HeadingFact> facts = {
      {"Samples", samples_summary(*view.profile)},
      {"Time", coverage_summary(view)},
      {"Ranks", rank_summary(view)},
      {"Events", totals_summary(view)},
      {"Weight", view.rows.empty() ? "" : weight_summary(view, view.weight)},
      {"Blocked", waits_summary(view)},
      {"Filter", filter_summary(view)}};
  std::erase_if(facts, [](const HeadingFact& fact) { return fact.text.empty(); });
  return facts;
}

Warnings notes_for_rows(const View& view, std::span<const Row* const> rows, bool shows_graph) {
  const Profile& profile = *view.profile;
  const auto sorts_by = [&](SortKey key) { return std::ranges::count(view.keys, key) > 0; };
  const bool shows_stacks = shows_graph || view.has_children || view.selection.is_partial();
  const bool names_code = sorts_by(SortKey::kSymbol) || sorts_by(SortKey::kSrcline);
  const bool lacks_names = (shows_graph && !(names_code && view.has_children)) ||
                           view.selection.is_partial() ||
                           (names_code && std::ranges::any_of(rows, [&](const Row* row) {
                              return !row->unattributed && profile[row->frame].symbol.empty();
                            }));
  Warnings notes = view.warnings;
  if (!rows.empty()) remove_warnings(notes, WarningCode::kWeightsMissing);
  if (!shows_stacks || view.weight.is_time) remove_warnings(notes, WarningCode::kFaultStacksShort);
  if (!shows_stacks) remove_warnings(notes, WarningCode::kTruncatedStacks);
  if (!lacks_names) remove_warnings(notes, WarningCode::kStrippedFile);
  return notes;
}

std::string render_heading(const View& view, const Warnings& notes, const TextStyle& style) {
  std::string text = heading_line("Command", command_summary(view.profile->info, style), style);
  for (const auto& [label, fact] : heading_facts(view)) text += heading_line(label, fact, style);
  for (const Warning& warning : notes) {
    text += heading_line("Note", warning.message, style, Tone::kWarm);
  }
  return text;
}

}  // namespace pmuprof
