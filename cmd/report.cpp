#include <algorithm>
#include <ostream>
#include <utility>

#include <fmt/core.h>

#include "cmd/flags/profile_flags.hpp"
#include "cmd/memory_report.hpp"
#include "cmd/subcommand.hpp"
#include "cmd/terminal/read_meter.hpp"
#include "cmd/terminal/terminal.hpp"
#include "core/base/text.hpp"
#include "core/sys/kernel.hpp"
#include "report/export/report_exports.hpp"
#include "report/header/report_header.hpp"
#include "report/profile/merge/merge.hpp"
#include "report/profile/query/view.hpp"
#include "report/profile/render/report_formats.hpp"
#include "report/web/report_html.hpp"

namespace pmuprof {
namespace {

enum class ReportFormat : std::uint8_t {
  kText,
  kJson,
  kCsv,
  kFolded,
  kHtml,
  kSvg,
  kPprof,
  kFirefox
};

class ReportCommand final : public Subcommand {
 public:
  void declare(Flags& flags) override {
    flags.repeated("-i,--input", "FILE", inputs_, "A recording, or - (default: perf.data)");
    flags.files("FILE...", more_inputs_);
    declare_weight_flags(flags, load_, view_);
    flags.option("-s,--sort", "KEYS",
                 "Rows by comm, pid, tid, cpu, dso, symbol, srcline, host, file",
                 [this](const std::string& keys) { sort_ = keys; });
    flags.offer_list_of(sort_key_names());
    declare_naming_flags(flags, load_);
    memory_.declare(flags);
    declare_filter_flags(flags, load_, view_.filter);
    flags.toggle("--header,--header-only", header_, "Describe the recording, with no profile");
    declare_output(flags);
  }

  int run(const Context& context) override {
    const Console& console = context.console;
    if (sort_ && !memory_.is_wanted()) view_.rows.keys = parse_sort_keys(*sort_);
    load_.by_cpu |= std::count(view_.rows.keys.begin(), view_.rows.keys.end(), SortKey::kCpu) > 0;
    render_.call_graph = call_graph_.value_or(view_.rows.children ? GraphLayout::kFromCallers
                                                                  : GraphLayout::kFromCallees);
    load_.lines = std::ranges::count(view_.rows.keys, SortKey::kSrcline) > 0;
    load_.by_thread = tells_threads_apart();
    load_.callers = view_.rows.children || shows_stacks();
    load_.inlined = inlined_ && shows_stacks();
    load_.inlined_for_filter = inlined_ && !view_.filter.symbols.empty();
    view_.shows_stacks = shows_stacks() && format_ != ReportFormat::kText;
    view_.machine = context.kernel;
    if (!to_file()) render_.style = output_style(console);
    settle_inputs();
    prepare_export(console);

    ReadMeter meter(console, inputs_);
    load_.progress = meter.progress();
    const auto [text, warnings] = make(*context.kernel);
    meter.clear();
    deliver(console, text);
    if (!render_.quiet) say_warnings(console, warnings, !to_file() && console.out_is_terminal);
    return 0;
  }

 private:
  [[nodiscard]] ReportText make(const SystemFiles& system) const {
    if (header_) return {render_header()};
    if (memory_.is_wanted()) return make_memory_report(system);
    TimeSlices slices;
    // Several files have no one clock to draw a timeline on.
    const bool has_timeline = format_ == ReportFormat::kHtml && inputs_.size() < 2;
    const Profile profile =
        has_timeline ? load_profile(load_, system, &slices) : load_profiles(inputs_, load_, system);
    const View view = make_view(profile, view_);
    return {render(view, slices), view.warnings};
  }

  void settle_inputs() {
    inputs_.insert(inputs_.end(), more_inputs_.begin(), more_inputs_.end());
    if (inputs_.empty()) inputs_ = {load_.path};
    load_.path = inputs_.front();
    if (inputs_.size() > 1 && (header_ || memory_.is_wanted())) {
      throw UsageError("--mem and --header read one recording at a time", "Name one file.");
    }
  }

  void prepare_export(const Console& console) {
    if (format_ == ReportFormat::kPprof && !to_file() && console.out_is_terminal) {
      throw UsageError("pprof's format is binary, and standard output is a terminal",
                       "Add -o profile.pb.gz.");
    }
    if (format_ == ReportFormat::kPprof || format_ == ReportFormat::kFirefox) load_.lines = true;
    if (format_ == ReportFormat::kFirefox) load_.sample_times = true;
  }

  [[nodiscard]] ReportText make_memory_report(const SystemFiles& system) const {
    MemoryReport::Request request{load_, view_, render_, sort_};
    if (format_ == ReportFormat::kText) request.format = MemoryReport::Format::kText;
    if (format_ == ReportFormat::kJson) request.format = MemoryReport::Format::kJson;
    if (format_ == ReportFormat::kCsv) request.format = MemoryReport::Format::kCsv;
    return memory_.make(request, system);
  }

  void declare_output(Flags& flags) {
    flags.choice("--format", format_,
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
                 [this] { view_.rows.children = true; });
    flags.action("--no-children", "Only each function's own weight, with its callers",
                 [this] { view_.rows.children = false; });
    flags.action("--inline", "Show inlined calls in call graphs (the default)",
                 [this] { inlined_ = true; });
    flags.action("--no-inline", "Show only real functions", [this] { inlined_ = false; });
    flags.option(
        "--percent-limit", "PERCENT", "Hide rows and branches with a smaller share",
        [this](const std::string& text) { render_.percent_limit = parse_percent_limit(text); });
    flags.action("-n,--show-nr-samples", "Do nothing; each row has its samples", [] {});
    flags.text("-o,--output", "FILE", output_, "Write the report to this file");
    flags.toggle("--stdio", no_pager_, "Do not use a pager");
    flags.toggle("-q,--quiet", render_.quiet, "Print no heading and no notes");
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
        render_.percent_limit = parse_percent_limit(word);
      } else if (word != "graph" && word != "function" && word != "percent") {
        refuse(word);
      }
    }
  }

  [[nodiscard]] bool to_file() const { return !output_.empty() && output_ != "-"; }

  void deliver(const Console& console, const std::string& text) const {
    if (to_file()) {
      write_output_file(output_, text);
    } else if (format_ == ReportFormat::kText && !no_pager_) {
      page(console, text);
    } else {
      *console.out << text;
    }
  }

  [[nodiscard]] bool tells_threads_apart() const {
    const auto is_an_id = [](SortKey key) { return key == SortKey::kPid || key == SortKey::kTid; };
    return std::ranges::any_of(view_.rows.keys, is_an_id) || !view_.filter.pids.empty() ||
           !view_.filter.tids.empty() || format_ == ReportFormat::kHtml ||
           format_ == ReportFormat::kPprof || format_ == ReportFormat::kFirefox;
  }

  [[nodiscard]] bool shows_stacks() const {
    if (format_ == ReportFormat::kText) return render_.call_graph != GraphLayout::kNone;
    return format_ != ReportFormat::kJson && format_ != ReportFormat::kCsv;
  }

  [[nodiscard]] std::string render_header() const {
    if (format_ != ReportFormat::kText && format_ != ReportFormat::kJson)
      throw UsageError("--header prints only text or json");
    const Survey survey = survey_recording(load_.path, load_.progress);
    return format_ == ReportFormat::kJson ? render_header_json(survey)
                                          : render_header_text(survey, render_.style);
  }

  /// Most formats carry their own, but a partial file must not pass unnoticed down a pipe.
  void say_warnings(const Console& console, const Warnings& warnings, bool on_screen) const {
    const bool carried = format_ == ReportFormat::kText || format_ == ReportFormat::kJson ||
                         format_ == ReportFormat::kHtml || format_ == ReportFormat::kSvg;
    for (const auto& [code, message] : warnings) {
      if (!carried || (!on_screen && code == WarningCode::kPartialFile))
        console.say(escape_controls(message));
    }
  }

  [[nodiscard]] std::string render(const View& view, const TimeSlices& slices) const {
    switch (format_) {
      case ReportFormat::kJson:
        return render_json(view, render_);
      case ReportFormat::kCsv:
        return render_csv(view, render_);
      case ReportFormat::kFolded:
        return render_folded(view);
      case ReportFormat::kHtml:
        return render_html(view, slices);
      case ReportFormat::kSvg:
        return render_svg(view);
      case ReportFormat::kPprof:
        return render_pprof(view);
      case ReportFormat::kFirefox:
        return render_firefox(view);
      case ReportFormat::kText:
        break;
    }
    return render_text(view, render_);
  }

  MemoryReport memory_;
  std::vector<std::string> inputs_;
  std::vector<std::string> more_inputs_;
  std::optional<std::string> sort_;
  LoadOptions load_;
  ViewOptions view_;
  RenderOptions render_;
  ReportFormat format_ = ReportFormat::kText;
  std::optional<GraphLayout> call_graph_;
  std::string output_;
  bool header_ = false;
  bool no_pager_ = false;
  bool inlined_ = true;
};

}  // namespace

std::unique_ptr<Subcommand> make_report() { return std::make_unique<ReportCommand>(); }

}  // namespace pmuprof
