#include "report/diff/runs.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "report/diff/stable_names.hpp"
#include "report/profile/render/figures.hpp"
#include "report/profile/render/row_keys.hpp"
#include "report/profile/render/text_heading.hpp"
#include "report/resolve/labels.hpp"

namespace pmuprof {
namespace {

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

Run describe_run(const View& view, const TextStyle& style) {
  const Profile& profile = *view.profile;
  const RecordedEvent& event = profile.info.events[view.weight.terms.front().event];
  const perf_event_attr& attr = event.attr;
  const auto is_exact = [&](Measure::Term term) {
    return profile.events[term.event].exact_for_threads;
  };
  return {.path = profile.path,
          .command = command_summary(profile.info, style),
          .cpu = profile.info.host.cpu_description,
          .exit_code = profile.info.totals ? profile.info.totals->exit_code : std::nullopt,
          .cache_model = event.cache_model,
          .weight_title = measure_title(view, view.weight),
          .weight = view.weight,
          .samples = profile.samples,
          .lost = profile.lost,
          .span = {profile.first_time, profile.last_time},
          .complete = profile.complete,
          .covers_whole_command = covers_whole_command(profile),
          .excludes = {attr.exclude_kernel != 0, attr.exclude_user != 0},
          .exact_for_threads = std::ranges::all_of(view.weight.terms, is_exact),
          .is_partial = view.selection.is_partial(),
          .warnings = view.warnings};
}

/// It must not depend on which other files a side has. Rust names a module by its folder.
std::string comparable_label(ProfileLine line) {
  line.name_start = line.file.rfind('/') + 1;
  if (line.file.ends_with("/mod.rs") && line.name_start > 1)
    line.name_start = line.file.rfind('/', line.name_start - 2) + 1;
  return line.label();
}

/// A site's verdict is that of any of its frames. Here site N holds only frame N.
StackVerdicts verdicts_on_frames(const Profile& profile, const Filter& filter) {
  std::vector<Site> sites(profile.frames.size());
  for (std::uint32_t i = 0; i < sites.size(); ++i) sites[i].frame = FrameId{i};
  StackVerdicts verdicts;
  verdicts.extend(filter, profile, sites, {});
  return verdicts;
}

KeyTexts keys_of_thread(const Profile& profile, ThreadId thread, const std::vector<SortKey>& keys) {
  KeyTexts texts;
  for (const SortKey key : keys) {
    const bool is_code =
        key == SortKey::kSymbol || key == SortKey::kDso || key == SortKey::kSrcline;
    texts.push_back(is_code ? std::nullopt : key_text(profile, {.thread = thread}, key));
  }
  return texts;
}

}  // namespace

bool Run::is_same_recording(const Run& other) const {
  return samples == other.samples && span == other.span &&
         weight.attributed.weight == other.weight.attributed.weight &&
         weight.attributed.squares == other.weight.attributed.squares &&
         std::ranges::equal(
             cells, other.cells, {}, [](const RunCell& cell) { return cell.tally.weight; },
             [](const RunCell& cell) { return cell.tally.weight; });
}

View RunSet::view_of(const Profile& profile) const {
  ViewOptions asked = options.view;
  asked.rows.children = false;
  if (asked.weight.empty() && !sides[0].empty()) {
    const Measure& first = sides[0].front().weight;
    const bool same_name = std::ranges::count(profile.events, first.name, &ProfileEvent::name) > 0;
    asked.weight = same_name && !first.is_time ? first.name : portable_name(first);
  }
  if (options.children && !profile.has_stacks && profile.samples > 0) {
    throw Error(profile.path + " has no call stacks, which --children needs", "Record with -g.");
  }
  return comparable_view(profile, asked);
}

std::uint32_t RunPaths::number(Steps steps) {
  std::uint64_t hash = 0;
  for (const std::uint32_t step : steps) hash = mix_hash(hash + 1, step);
  const auto [path, is_new] = index_.find_or_add(
      hash, [&](std::uint32_t other) { return std::ranges::equal((*this)[other], steps); }, size());
  if (!is_new) return path;
  reserve_amply(steps_, steps_.size() + steps.size());
  steps_.insert(steps_.end(), steps.begin(), steps.end());
  starts_.push_back(steps_.size());
  return path;
}

/// By SiteId: the steps within it.
std::vector<std::uint32_t> RunSet::paths_of_sites(std::size_t side, const View& view,
                                                  RunPaths& into) {
  const Profile& profile = *view.profile;
  std::vector<std::uint32_t> of_frame;
  of_frame.reserve(profile.frames.size());
  for (const Frame& frame : profile.frames) {
    of_frame.push_back(
        functions.number({side, profile[frame.dso], stable_name(frame.symbol),
                          frame.symbol.empty() ? frame.start : std::nullopt, frame.in_kernel}));
  }
  std::vector<std::uint32_t> of_line;
  of_line.reserve(profile.lines.size());
  for (const ProfileLine& line : profile.lines)
    of_line.push_back(lines.number(comparable_label(line)));
  const std::uint32_t no_line = lines.number(std::nullopt);
  const StackVerdicts frames = verdicts_on_frames(profile, options.view.filter);

  std::vector<std::uint32_t> of_site;
  of_site.reserve(profile.sites.size());
  std::vector<std::uint32_t> path;
  const auto add_step = [&](CallStep step, bool is_named) {
    const std::uint32_t line = step.line == kNoLine ? no_line : of_line[raw(step.line)];
    path.push_back(steps.intern({of_frame[raw(step.frame)], line, is_named ? 1U : 0U}).id);
  };
  for (const Site& site : profile.sites) {
    path.clear();
    if (!options.inlined)
      add_step({site.frame, site.line}, view.selection.has(static_cast<SiteId>(of_site.size())));
    for (std::size_t i = 0; options.inlined && i < site.step_count(); ++i)
      add_step(site.step(i), frames.has(SiteId{raw(site.step(i).frame)}));
    of_site.push_back(into.number(path));
  }
  return of_site;
}

void RunSet::keep_cells(std::size_t side, const View& view, Run& run) {
  const Profile& profile = *view.profile;
  RunPaths site_paths;
  const std::vector<std::uint32_t> of_site = paths_of_sites(side, view, site_paths);
  std::vector<std::uint32_t> of_thread;
  of_thread.reserve(profile.threads.size());
  for (std::uint32_t i = 0; i < profile.threads.size(); ++i)
    of_thread.push_back(thread_keys.number(keys_of_thread(profile, ThreadId{i}, view.keys)));
  Interner<std::array<std::uint32_t, 2>, std::uint32_t> places;
  const auto is_named = [this](std::uint32_t step) { return steps[step].is_named != 0; };
  std::vector<std::uint32_t> path;
  for (std::size_t i = 0; i < profile.cells.size(); ++i) {
    const Cell& cell = profile.cells[i];
    path.clear();
    for (StackId stack = cell.stack; stack != kNoStack; stack = profile[stack].caller) {
      for (const std::uint32_t step : site_paths[of_site[raw(profile[stack].site)]])
        path.push_back(step);
      if (!options.keeps_callers) break;
    }
    if (!view.selection.has_stack_of(cell) ||
        !(options.children ? std::ranges::any_of(path, is_named) : is_named(path.front()))) {
      run.is_partial = true;
      continue;
    }
    const RunCell place{of_thread[raw(cell.thread)], paths.number(path)};
    const auto [index, is_new] = places.intern({place.threads, place.path});
    if (is_new) run.cells.push_back(place);
    run.cells[index].tally += view.weight.of(profile.tallies[i]);
  }
  run.cells.shrink_to_fit();
}

void RunSet::add(std::size_t side, const Profile& profile, std::optional<double> work) {
  const View view = view_of(profile);
  Run run = describe_run(view, options.style);
  if (!sides[0].empty() && sides[0].front().cache_model != run.cache_model) {
    const auto cpu_of = [](const Run& of) {
      return of.path + (of.cache_model.empty() ? " is of a real CPU"
                                               : " is simulated with " + of.cache_model);
    };
    throw Error(cpu_of(sides[0].front()) + ", but " + cpu_of(run),
                "Record both sides with the same --simulate and --cache-model.");
  }
  run.work = work;
  keep_cells(side, view, run);
  for (const Run& earlier : sides.at(side)) {
    if (!earlier.is_same_recording(run)) continue;
    warn(warnings, WarningCode::kRecordingRepeated,
         "{} is the same recording as {}, and counts once", run.path, earlier.path);
    return;
  }
  for (const Module& module : profile.modules)
    builds.at(side)[short_module_name(module)].insert(module.build_id.hex());
  sides.at(side).push_back(std::move(run));
}

}  // namespace pmuprof
