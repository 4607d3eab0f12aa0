#include "report/report_query.hpp"

#include "core/base/text.hpp"
#include "core/sys/kernel.hpp"
#include "report/export/report_exports.hpp"
#include "report/header/report_header.hpp"
#include "report/memory/memory_formats.hpp"
#include "report/profile/merge/merge.hpp"
#include "report/profile/query/deep_recursion.hpp"
#include "report/profile/query/parents.hpp"
#include "report/ranks/rank_tally.hpp"
#include "report/tui/browse.hpp"
#include "report/web/report_html.hpp"

namespace pmuprof {
namespace {

bool is_one_of(ReportFormat format, std::initializer_list<ReportFormat> formats) {
  return std::ranges::count(formats, format) > 0;
}

QueryResult describe_recording(const ReportQuery& query) {
  using enum ReportFormat;
  if (!is_one_of(query.format, {kText, kJson}))
    throw UsageError("--header prints only text or json");
  const Survey survey = survey_recording(query.input);
  return {query.format == kJson ? render_header_json(survey)
                                : render_header_text(survey, query.render.style)};
}

std::string render_as(ReportFormat format, const View& view, const RenderOptions& options,
                      const TimeSlices& slices, const PageOptions& page = {}) {
  switch (format) {
    case ReportFormat::kJson:
      return render_json(view, options);
    case ReportFormat::kCsv:
      return render_csv(view, options);
    case ReportFormat::kFolded:
      return render_folded(view);
    case ReportFormat::kHtml:
      return render_html(view, slices, page);
    case ReportFormat::kSvg:
      return render_svg(view);
    case ReportFormat::kPprof:
      return render_pprof(view);
    case ReportFormat::kFirefox:
      return render_firefox(view);
    case ReportFormat::kText:
      break;
  }
  return render_text(view, options);
}

/// Accesses by call stack, in a format that shows stacks.
QueryResult report_memory_stacks(const ReportQuery& query, const MemoryProfile& profile) {
  if (!profile.stacks)
    throw Error(query.input.path + " has no call stacks", "Record with --mem -g.");
  View view = make_view(*profile.stacks, {.shows_stacks = true});
  view.warnings = profile.recording.warnings;
  return {render_as(query.format, view, query.render, {}), view.warnings,
          is_one_of(query.format, {ReportFormat::kHtml, ReportFormat::kSvg})};
}

std::string memory_call_graph(const Profile& stacks, RenderOptions options) {
  options.quiet = true;
  const bool children = options.call_graph == GraphLayout::kFromCallers;
  return "\n" + render_text(
                    make_view(stacks, {.rows = {.keys = {SortKey::kSymbol}, .children = children}}),
                    options);
}

QueryResult report_memory(const ReportQuery& query, const SystemFiles& system) {
  using enum ReportFormat;
  if (query.format == kFirefox)
    throw UsageError("--mem has no timeline for --format firefox", "Use --format pprof.");
  const bool is_table = is_one_of(query.format, {kText, kJson, kCsv});
  if (query.view.fold_kernel)
    throw UsageError("--mem charges an access to its own instruction", "Leave out --fold-kernel.");
  MemoryOptions options{
      .tables = {{AccessKey::kLevel, AccessKey::kDso, AccessKey::kSymbol}},
      .event = query.view.weight,
      .filter = query.view.filter,
      .min_latency = query.min_latency.value_or(0),
      .wants_stacks =
          !is_table || (query.format == kText && query.render.call_graph != GraphLayout::kNone)};
  if (query.format == kText) options.tables = memory_overview_tables();
  if (query.sort) options.tables = {parse_access_keys(*query.sort)};
  const MemoryProfile profile = load_memory_profile(query.input, options, system);
  if (!is_table) return report_memory_stacks(query, profile);
  auto* render = render_memory_text;
  if (query.format == kJson) render = render_memory_json;
  if (query.format == kCsv) render = render_memory_csv;
  const std::string graph = profile.stacks ? memory_call_graph(*profile.stacks, query.render) : "";
  return {render(profile, query.render) + graph, profile.recording.warnings, query.format != kCsv};
}

MergeOptions merge_options(const ReportQuery& query, RankTally& ranks) {
  MergeOptions options{.by_host = query.sorts_by(SortKey::kHost),
                       .by_file = query.sorts_by(SortKey::kFile) || query.sorts_by(SortKey::kRank)};
  if (query.files.are_ranks) {
    options.on_part = [&ranks](const Profile& part, MergedFrames frames) {
      ranks.add(part, frames);
    };
  }
  return options;
}

/// perf drops the samples of other times and CPUs before it takes shares.
void take_shares_of_range(View& view, const Filter& filter) {
  view.weight.attributed = {};
  view.weight.unattributed = 0;
  const Selection range(*view.profile, {.cpus = filter.cpus});
  for (const CellId cell : range.cells())
    view.weight.attributed += view.weight.of(view.profile->tallies[raw(cell)]);
}

/// perf gives each event of its own recordings a table. Ours have events that nobody named.
QueryResult report_as_perf(const Profile& profile, ReportQuery& query) {
  std::vector<std::string> weights{query.view.weight};
  if (!profile.info.plan && query.view.weight.empty() && profile.events.size() > 1) {
    weights.clear();
    for (const Measure& measure : measures_of(profile)) {
      if (measure.attributed.samples > 0) weights.push_back(measure.name);
    }
  }
  if (query.groups_events && profile.events.size() > 1)
    throw UsageError("perf's layout has one event to a table here, so --group does not go with it",
                     "--format csv has the events side by side.");
  query.view.rows.lists_calls = query.perf_layout.has_folded_chains;
  QueryResult result{.text_has_warnings = false};
  for (const std::string& weight : weights) {
    query.view.weight = weight;
    View view = make_view(profile, query.view);
    if (!query.input.time.empty() || !query.view.filter.cpus.empty())
      take_shares_of_range(view, query.view.filter);
    result.text += render_perf_layout(view, query.render, query.perf_layout);
    add_warnings(result.warnings, view.warnings);
  }
  return result;
}

void choose_keys(ReportQuery& query) {
  std::vector<std::string> named;
  std::ranges::remove_copy_if(query.perf_layout.fields, std::back_inserter(named), is_figure_field);
  const std::string sort = query.sort.value_or("");
  if (sort.starts_with('+')) named.emplace_back("comm,dso,symbol");
  for (const std::string_view key :
       split(std::string_view(sort).substr(sort.starts_with('+') ? 1 : 0), ',')) {
    query.perf_layout.shows_period |= key == "period";
    query.perf_layout.shows_samples |= key == "sample";
    if (key != "sample") named.emplace_back(key);
  }
  if (query.sort && named.empty())
    throw UsageError("--sort needs a key", "Choose from " + join(sort_key_names(), ", ") + ".");
  // To perf, a pid is a thread.
  if (query.perf_layout.is_wanted)
    std::ranges::replace(named, std::string("pid"), std::string("tid"));
  if (!named.empty()) apply_sort_keys(join(named, ","), query.view.rows);
  if (query.parent && !query.sorts_by(SortKey::kParent))
    query.view.rows.keys.push_back(SortKey::kParent);
  if (!query.sorts_by(SortKey::kParent)) return;
  if (!query.parent) throw UsageError("sorting by parent needs a pattern", "Give it with -p.");
  if (!is_one_of(query.format, {ReportFormat::kText, ReportFormat::kJson, ReportFormat::kCsv}))
    throw UsageError("-p adds a column, which this format has no place for",
                     "Choose stacks with --focus.");
}

/// Adds its notes to the view's.
PageOptions page_options(const ReportQuery& query, View& view, const SystemFiles& system) {
  PageOptions page{.shows_inlined = query.view.filter.matches_inlined};
  if (!query.shows_source) return page;
  Symbolizer symbolizer(system,
                        {.symfs = query.input.symfs, .source_maps = query.input.source_maps});
  page.source = read_source_excerpts(view, symbolizer);
  add_warnings(view.warnings, page.source->warnings);
  return page;
}

QueryResult report_profile(ReportQuery& query, const SystemFiles& system) {
  using enum ReportFormat;
  const ReportFormat format = query.format;
  const Filter& filter = query.view.filter;
  choose_keys(query);
  query.view.shows_stacks = !is_one_of(format, {kText, kJson, kCsv});
  const bool shows_stacks =
      query.view.shows_stacks || (format == kText && query.render.call_graph != GraphLayout::kNone);

  if (query.view.lines_in_stacks &&
      (query.perf_layout.is_wanted || !is_one_of(format, {kText, kFolded})))
    throw UsageError("-g srcline is for the text report and --format folded",
                     "Use -s srcline here.");
  query.render.leads_with_summary = query.view.rows.finds_largest_callee =
      format == kText && !query.sort && shows_stacks && query.view.rows.children;

  // Several files have no one clock to draw a timeline on.
  const bool has_timeline = format == kHtml && query.files.paths.size() == 1;

  // Formats of stacks have no use for the rows' inclusive weights.
  if (is_one_of(format, {kFolded, kSvg, kPprof, kFirefox})) query.view.rows.children = false;
  BuildOptions options =
      query.build_options(shows_stacks || query.view.rows.children || query.parent);
  options.by_thread = query.sorts_by(SortKey::kPid) || query.sorts_by(SortKey::kTid) ||
                      !filter.pids.empty() || !filter.tids.empty() || has_timeline ||
                      is_one_of(format, {kPprof, kFirefox});
  options.naming.inlined |=
      query.sorts_by(SortKey::kSrcline) && query.view.rows.children && filter.matches_inlined;
  options.inlined_in_stacks = filter.matches_inlined && shows_stacks;
  options.naming.lines |= is_one_of(format, {kHtml, kPprof, kFirefox});
  options.naming.inlined |= format == kHtml;
  options.sample_times = format == kFirefox;

  TimeSlices slices;
  RankTally ranks(query.view);
  Profile profile = has_timeline ? load_profile(query.input, options, system, &slices)
                                 : load_profiles(query.files.paths, query.input, options, system,
                                                 merge_options(query, ranks));
  profile.warnings.insert(profile.warnings.begin(), query.files.warnings.begin(),
                          query.files.warnings.end());
  if (query.parent) split_by_parent(profile, NamePattern(*query.parent));
  if (query.perf_layout.is_wanted) return report_as_perf(profile, query);
  if (is_one_of(format, {kHtml, kFirefox})) fold_deep_recursion(profile, filter);
  View view = make_view(profile, query.view);
  view.balance = ranks.balance_of(view);
  const PageOptions page = page_options(query, view, system);
  return {render_as(format, view, query.render, slices, page), view.warnings,
          is_one_of(format, {kText, kJson, kHtml, kSvg})};
}

}  // namespace

int browse_report(ReportQuery query, Kernel& machine, const std::function<void()>& on_loaded) {
  if (query.format != ReportFormat::kText || query.memory || query.header ||
      query.perf_layout.is_wanted)
    throw UsageError("--tui does not go with --format, --mem, --header or perf's layout",
                     "Leave out --tui.");
  choose_keys(query);
  query.input.path = query.files.paths.front();
  query.view.machine = &machine;
  query.view.browser_percent_limit = query.render.percent_limit.value_or(0);
  BuildOptions options = query.build_options(true);
  options.inlined_in_stacks = query.view.filter.matches_inlined;
  options.naming.inlined |= query.sorts_by(SortKey::kSrcline) && query.view.filter.matches_inlined;
  const auto show = [&](Profile profile, Symbolizer& symbolizer) {
    add_warnings(profile.warnings, query.files.warnings);
    if (query.parent) split_by_parent(profile, NamePattern(*query.parent));
    on_loaded();
    return browse(std::move(profile), symbolizer, query.view, machine, query.render.style.colour);
  };
  if (query.files.paths.size() == 1) {
    LoadedProfile loaded(query.input, options, machine);
    return show(std::move(loaded.profile), loaded.resolver.symbolizer());
  }
  RankTally ranks(query.view);
  Symbolizer symbolizer(machine,
                        {.symfs = query.input.symfs, .source_maps = query.input.source_maps});
  return show(
      load_profiles(query.files.paths, query.input, options, machine, merge_options(query, ranks)),
      symbolizer);
}

QueryResult run_report(ReportQuery query, Kernel& machine) {
  if (query.min_latency && !query.memory)
    throw UsageError("--min-latency filters only --mem", "Add --mem.");
  if (query.files.paths.size() > 1 && (query.header || query.memory))
    throw UsageError("--mem and --header read one recording at a time",
                     "Name one file, such as " + query.files.paths.front() + ".");
  if (query.perf_layout.is_wanted && (query.format != ReportFormat::kText || query.memory))
    throw UsageError(
        "-g folded, -t, -F and --show-total-period choose perf's text",
        query.memory ? "They do not go with memory accesses. For the -t of perf mem, use --sort op."
                     : "Leave out --format.");
  if (query.shows_source && (query.format != ReportFormat::kHtml || query.memory))
    throw UsageError("--show-source is for --format html, without --mem",
                     "`pmuprof annotate` shows source in a terminal.");
  if (query.parent && query.memory)
    throw UsageError(
        "--mem cannot sort by parent",
        "Choose stacks with --focus. The -p of perf mem, physical addresses, is not shown.");
  query.input.path = query.files.paths.front();
  query.view.machine = &machine;
  if (query.header) return describe_recording(query);
  return query.memory ? report_memory(query, machine) : report_profile(query, machine);
}

}  // namespace pmuprof
