#include <utility>

#include <fmt/core.h>

#include "cmd/flags/profile_flags.hpp"
#include "cmd/subcommand.hpp"
#include "cmd/terminal/read_meter.hpp"
#include "cmd/terminal/result_output.hpp"
#include "core/base/text.hpp"
#include "report/report_query.hpp"

namespace pmuprof {
namespace {

class ReportCommand final : public Subcommand {
 public:
  void declare(Flags& flags) override {
    flags.repeated("-i,--input", "FILE", paths_, "A recording, or - (default: perf.data)");
    flags.files("FILE...", more_paths_);
    declare_weight_flags(flags, query_);
    flags.option("-s,--sort", "KEYS",
                 "Rows by comm, pid, tid, cpu, dso, symbol, srcline, state, host, file, rank, "
                 "parent; with children, ranked by that",
                 [this](const std::string& keys) { query_.sort = keys; });
    std::vector<std::string> keys = sort_key_names();
    keys.emplace_back("children");
    flags.offer_list_of(keys);
    declare_naming_flags(flags, query_.input);
    declare_source_flag(flags, query_.input);
    flags.toggle("--mem,--mem-mode", query_.memory,
                 "Show memory accesses; --sort then also takes mem, op, tlb, snoop, instruction, "
                 "data, mapping, page, line, address");
    flags.count("--min-latency", "CYCLES", query_.min_latency,
                "With --mem, only accesses this slow");
    declare_filter_flags(flags, query_.input, query_.view.filter);
    flags.toggle("--header,--header-only", query_.header,
                 "Describe the recording, with no profile");
    declare_output(flags);
    declare_flags_of_perf(flags);
  }

  int run(const Context& context) override {
    const Console& console = context.console;
    paths_.insert(paths_.end(), more_paths_.begin(), more_paths_.end());
    query_.files =
        choose_job_files(paths_.empty() ? std::vector{query_.input.path} : paths_, paths_.empty());
    if (only_with_parent_ && !query_.parent)
      throw UsageError("-x needs a parent to match", "Give its pattern with -p.");
    if (only_with_parent_) query_.view.filter.focus.emplace_back(*query_.parent);
    if (graph_limit_ && query_.perf_layout.has_folded_chains) {
      query_.perf_layout.least_chain_percent = *graph_limit_;
    } else if (graph_limit_ && !query_.render.percent_limit) {
      query_.render.percent_limit = graph_limit_;
    }
    query_.render.call_graph = call_graph_.value_or(
        query_.view.rows.children ? GraphLayout::kFromCallers : GraphLayout::kFromCallees);
    query_.input.keeps_arguments |= query_.format == ReportFormat::kText && !output_.is_file();
    query_.render.style = output_.style(console);
    if (query_.format == ReportFormat::kPprof && output_.is_on_screen(console)) {
      throw UsageError("pprof's format is binary, and standard output is a terminal",
                       "Add -o profile.pb.gz.");
    }
    ReadMeter meter(console, query_.files.paths);
    query_.input.progress = meter.progress();
    if (is_interactive_ && output_.is_on_screen(console) && terminal_has_cursor() &&
        !output_.no_pager) {
      const int signal = browse_report(query_, *context.kernel, [&] { meter.clear(); });
      return signal == 0 ? 0 : 128 + signal;
    }
    const QueryResult result = run_report(query_, *context.kernel);
    meter.clear();
    output_.print(console, result.text, query_.format == ReportFormat::kText);
    if (!query_.render.quiet) output_.say(console, result.warnings, result.text_has_warnings);
    return 0;
  }

 private:
  void declare_output(Flags& flags) {
    flags.choice("--format", query_.format,
                 {{"text", ReportFormat::kText},
                  {"json", ReportFormat::kJson},
                  {"csv", ReportFormat::kCsv},
                  {"folded", ReportFormat::kFolded},
                  {"html", ReportFormat::kHtml},
                  {"svg", ReportFormat::kSvg},
                  {"pprof", ReportFormat::kPprof},
                  {"firefox", ReportFormat::kFirefox}},
                 "What to print (default: text)");
    flags.option("-g,--call-graph", "caller|callee|folded|none",
                 "One tree from the outermost callers, the callers under each row, or no graph",
                 [this](const std::string& words) { choose_graph(words); });
    flags.offer_one_of({"caller", "callee", "folded", "none"});
    flags.let_value_be_left_out();
    flags.action("--children", "Also sum each function with its callees (the default)",
                 [this] { query_.view.rows.children = true; });
    flags.action("--no-children", "Only each function's own weight, with its callers",
                 [this] { query_.view.rows.children = false; });
    declare_inline_flags(flags, query_.view.filter, "call graphs");
    flags.option("--percent-limit", "PERCENT", "Hide rows and branches with a smaller share",
                 [this](const std::string& text) {
                   query_.render.percent_limit = parse_percent_limit(text);
                 });
    flags.toggle("-n,--show-nr-samples", query_.perf_layout.shows_samples,
                 "Give each row's samples in perf's layout too");
    flags.text("-o,--output", "FILE", output_.path, "Write the report to this file");
    flags.toggle("--tui", is_interactive_, "Browse the profile, if the output is a terminal");
    flags.toggle("--show-source", query_.shows_source,
                 "Put the source lines that have a cost into the HTML page");
    flags.toggle("--stdio", output_.no_pager, "Do not use a pager");
    flags.toggle("-q,--quiet", query_.render.quiet, "Print no heading and no notes");
  }

  void declare_flags_of_perf(Flags& flags) {
    PerfLayout& layout = query_.perf_layout;
    flags.toggle("--group", query_.groups_events,
                 "Do nothing; the events are columns of one table");
    flags.action("-G,--inverted", "The same as -g caller",
                 [this] { call_graph_ = GraphLayout::kFromCallers; });
    flags.option("-p,--parent", "PATTERN",
                 "Split rows by the nearest function on the stack that matches",
                 [this](const std::string& pattern) {
                   if (trim(pattern).empty()) throw UsageError("--parent was given no pattern");
                   query_.parent = trim(pattern);
                 });
    flags.toggle("-x,--exclude-other", only_with_parent_,
                 "Leave out the stacks that have no such parent");
    flags.count("--max-stack", "N", query_.input.chains.most_frames,
                "Keep the N innermost frames of each stack");
    flags.action("--branch-history", "Show the latest branches as if they were callers", [this] {
      query_.input.chains.has_branch_history = true;
      query_.view.rows.children = false;
    });
    flags.option("-F,--fields", "FIELDS",
                 "Print these columns in perf's layout: overhead, sample, period and sort keys",
                 [&layout](const std::string& list) {
                   if (split(list, ',').empty()) throw UsageError("--fields was given no field");
                   for (const std::string_view field : split(list, ','))
                     layout.fields.emplace_back(field);
                   layout.is_wanted = true;
                 });
    flags.option("-t,--field-separator", "SEP", "Print perf's layout, with this between columns",
                 [&layout](const std::string& separator) {
                   if (separator.empty()) throw UsageError("-t was given no separator");
                   layout.separator = separator;
                   layout.is_wanted = true;
                 });
    flags.action("--show-total-period", "Print perf's layout, with each row's amount",
                 [&layout] { layout.is_wanted = layout.shows_period = true; });
  }

  /// Also takes perf's longer form, such as graph,0.5,caller or folded,0,caller,count.
  void choose_graph(const std::string& words) {
    PerfLayout& layout = query_.perf_layout;
    graph_limit_.reset();
    for (const std::string_view word : split(words, ',')) {
      if (word == "caller") {
        call_graph_ = GraphLayout::kFromCallers;
      } else if (word == "callee") {
        call_graph_ = GraphLayout::kFromCallees;
      } else if (word == "none") {
        call_graph_ = GraphLayout::kNone;
      } else if (word == "srcline") {
        query_.view.lines_in_stacks = true;
      } else if (word == "folded") {
        layout.is_wanted = layout.has_folded_chains = true;
      } else if (parse_double(word) && !graph_limit_) {
        graph_limit_ = parse_percent_limit(word);
      } else if (layout.has_folded_chains && parse_unsigned(word)) {
        layout.most_chains = parse_count("--call-graph", word);
      } else if (layout.has_folded_chains && (word == "count" || word == "period")) {
        layout.chain_value =
            word == "count" ? PerfLayout::Value::kCount : PerfLayout::Value::kPeriod;
      } else if (parse_double(word)) {
        throw UsageError(
            "--call-graph takes perf's limit on the number of chains only after folded",
            "Give a share alone, as in graph,2,caller.");
      } else if (word != "graph" && word != "function" && word != "percent") {
        throw UsageError(fmt::format("--call-graph cannot be '{}'", word),
                         "Choose from caller, callee, folded, none, and add srcline for lines.");
      }
    }
  }

  ReportQuery query_;
  std::vector<std::string> paths_;
  std::vector<std::string> more_paths_;
  std::optional<GraphLayout> call_graph_;
  std::optional<double> graph_limit_;
  bool only_with_parent_ = false;
  bool is_interactive_ = false;
  ResultOutput output_;
};

}  // namespace

std::unique_ptr<Subcommand> make_report() { return std::make_unique<ReportCommand>(); }

}  // namespace pmuprof
