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
                 "Rows by comm, pid, tid, cpu, dso, symbol, srcline, state, host, file, rank",
                 [this](const std::string& keys) { query_.sort = keys; });
    flags.offer_list_of(sort_key_names());
    declare_naming_flags(flags, query_.input);
    flags.toggle("--mem,--mem-mode", query_.memory,
                 "Show memory accesses; --sort then also takes mem, op, tlb, snoop, instruction, "
                 "data, mapping, page, line, address");
    flags.count("--min-latency", "CYCLES", query_.min_latency,
                "With --mem, only accesses this slow");
    declare_filter_flags(flags, query_.input, query_.view.filter);
    flags.toggle("--header,--header-only", query_.header,
                 "Describe the recording, with no profile");
    declare_output(flags);
  }

  int run(const Context& context) override {
    const Console& console = context.console;
    paths_.insert(paths_.end(), more_paths_.begin(), more_paths_.end());
    query_.files =
        choose_job_files(paths_.empty() ? std::vector{query_.input.path} : paths_, paths_.empty());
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
    flags.option("-g,--call-graph", "caller|callee|none",
                 "One tree from the outermost callers, the callers under each row, or no graph",
                 [this](const std::string& words) { choose_graph(words); });
    flags.offer_one_of({"caller", "callee", "none"});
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
    flags.action("-n,--show-nr-samples", "Do nothing; each row has its samples", [] {});
    flags.text("-o,--output", "FILE", output_.path, "Write the report to this file");
    flags.toggle("--stdio", output_.no_pager, "Do not use a pager");
    flags.toggle("-q,--quiet", query_.render.quiet, "Print no heading and no notes");
  }

  /// Also takes perf's longer form, such as graph,0.5,caller.
  void choose_graph(const std::string& words) {
    const auto refuse = [](std::string_view word) {
      throw UsageError(
          fmt::format("--call-graph cannot be '{}'", word),
          word == "folded" ? "Use --format folded." : "Choose from caller, callee, none.");
    };
    bool has_limit = false;
    for (const std::string_view word : split(words, ',')) {
      if (word == "caller") {
        call_graph_ = GraphLayout::kFromCallers;
      } else if (word == "callee") {
        call_graph_ = GraphLayout::kFromCallees;
      } else if (word == "none") {
        call_graph_ = GraphLayout::kNone;
      } else if (parse_double(word) && !std::exchange(has_limit, true)) {
        query_.render.percent_limit = parse_percent_limit(word);
      } else if (word != "graph" && word != "function" && word != "percent") {
        refuse(word);
      }
    }
  }

  ReportQuery query_;
  std::vector<std::string> paths_;
  std::vector<std::string> more_paths_;
  std::optional<GraphLayout> call_graph_;
  ResultOutput output_;
};

}  // namespace

std::unique_ptr<Subcommand> make_report() { return std::make_unique<ReportCommand>(); }

}  // namespace pmuprof
