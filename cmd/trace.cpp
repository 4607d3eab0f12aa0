#include <sys/stat.h>

#include <ostream>

#include <fmt/core.h>

#include "cmd/flags/profile_flags.hpp"
#include "cmd/flags/recording_flags.hpp"
#include "cmd/flags/session_flags.hpp"
#include "cmd/output_name.hpp"
#include "cmd/subcommand.hpp"
#include "cmd/terminal/read_meter.hpp"
#include "cmd/terminal/result_output.hpp"
#include "cmd/terminal/status_line.hpp"
#include "core/base/text.hpp"
#include "report/branches/trace_formats.hpp"
#include "symbolize/recording/record_to_file.hpp"

namespace pmuprof {
namespace {

std::string describe_trace(const RecordProgress& progress) {
  std::string text = fmt::format("{} in {}", count_of(progress.tally.branches, "branch"),
                                 human_duration(static_cast<double>(progress.elapsed)));
  if (progress.tally.gaps > 0) text += ", " + count_of(progress.tally.gaps, "gap");
  return text + ", " + human_bytes(progress.bytes);
}

/// A device such as /dev/null keeps nothing to summarize.
bool can_be_read_back(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

class TraceCommand final : public Subcommand {
 public:
  void declare(Flags& flags) override {
    declare_recording(flags);
    flags.text("-i,--input", "FILE", input_, "Show this trace, or - (default: perf.data)");
    flags.choice<std::optional<TraceView>>(
        "--view", view_.view,
        {{"list", TraceView::kList}, {"calls", TraceView::kCalls}, {"edges", TraceView::kEdges}},
        "Each branch, the call tree, or the hottest edges");
    flags.choice<std::optional<TraceFormat>>("--format", format_,
                                             {{"text", TraceFormat::kText},
                                              {"json", TraceFormat::kJson},
                                              {"perfetto", TraceFormat::kPerfetto}},
                                             "What to print (default: text)");
    flags.count("--depth", "N", view_.filter.depth, "Show only this many levels of calls");
    flags.option("-d,--dsos", "NAMES", "Show only code in these binaries",
                 [this](const std::string& list) {
                   if (split(list, ',').empty()) throw UsageError("--dsos was given no name");
                   for (const std::string_view path : split(list, ','))
                     view_.filter.dsos.emplace_back(path.substr(path.rfind('/') + 1));
                 });
    flags.toggle("--all", view_.filter.shows_start_up,
                 "Also show the calls before main, and the dynamic loader's");
    declare_symfs_flag(flags, view_.symfs);
    flags.toggle("-q,--quiet", quiet_, "Print no notices and no summary");
  }

  int run(const Context& context) override {
    view_.format = format_.value_or(TraceFormat::kText);
    check_trace_view(view_);
    try {
      return runs_a_command() ? record_trace(context) : show(context);
    } catch (const LaunchError&) {
      refuse_recording_as_operand("trace", options_.command.words.front());
      throw;
    }
  }

  [[nodiscard]] bool runs_a_command() const override { return !options_.command.words.empty(); }

 private:
  void declare_recording(Flags& flags) {
    flags.command(options_.command.words);
    flags.choice("--source", options_.request.source,
                 {{"auto", TraceSource::kAuto},
                  {"bts", TraceSource::kBts},
                  {"emulate", TraceSource::kEmulate},
                  {"step", TraceSource::kStep},
                  {"lbr", TraceSource::kLbr},
                  {"branches", TraceSource::kBranches}},
                 "Where branches come from (default: the first of these that works)");
    flags.option("--function", "NAME", "Trace, or show, only while this function runs",
                 [this](const std::string& name) {
                   if (trim(name).empty()) throw UsageError("--function was given no name");
                   if (!options_.request.function.empty())
                     throw UsageError("--function was given twice",
                                      "Trace one function at a time.");
                   options_.request.function = trim(name);
                 });
    flags.count("--max-branches", "N", options_.max_branches,
                "End the trace there, and let the command finish");
    flags.option("--max-size", "SIZE", "End it at this size, such as 500M (default: 2G)",
                 [this](const std::string& text) { options_.max_bytes = parse_max_size(text); });
    flags.count("-c,--count", "N", options_.request.period, "Sample every Nth branch");
    flags.text("-o,--output", "FILE", output_,
               "Record here (default: perf.data); %h, %p and %r are the host, pid and rank");
    flags.text("-m,--mmap-pages", "SIZE", buffer_size_, "Each trace buffer, in pages or as 64M");
  }

  int record_trace(const Context& context) {
    const Console& console = context.console;
    const OutputOptions output = finish_parsing(context);
    if (view_.format != TraceFormat::kText)
      options_.command.output = Command::Output::kToStandardError;
    StatusLine status(console);
    const RecordResult result =
        trace_to_file(*context.kernel, options_, output, status.listener(quiet_, describe_trace));
    status.clear();
    view_.path = output.path;
    if (!quiet_) {
      console.say(result.warnings);
      console.say(fmt::format("{}, written to {}", describe_trace(result.written), view_.path));
    }
    if (view_.view || format_ || view_.filter.depth || !view_.filter.dsos.empty()) {
      write_view(context);
    } else if (!quiet_ && can_be_read_back(view_.path)) {
      // Standard output is the command's.
      view_.style = message_style(console);
      ReadMeter meter(console, {&view_.path, 1});
      view_.progress = meter.progress();
      const std::string summary = summarize_trace(view_, *context.kernel);
      meter.clear();
      *console.err << summary;
    }
    return result.exit_code;
  }

  OutputOptions finish_parsing(const Context& context) {
    if (!input_.empty()) {
      throw UsageError("-i shows a trace, and a command records one", "Give one of them.");
    }
    if (output_ == "-") {
      throw UsageError("trace cannot record to standard output",
                       "Give -o a file; ./- is one named '-'.");
    }
    OutputOptions output{
        .command_line = {context.command_line.begin(), context.command_line.end()}};
    if (!output_.empty()) output.path = output_;
    place_recording(output, context.console);
    // A stub only leads to the function.
    if (std::string& name = options_.request.function; name.ends_with("@plt"))
      name.resize(name.rfind('@'));
    if (!buffer_size_.empty()) {
      options_.buffer_pages = parse_ring_pages(buffer_size_, context.kernel->page_size());
    }
    return output;
  }

  int show(const Context& context) {
    const TraceRequest& request = options_.request;
    if (request.source != TraceSource::kAuto || request.period || options_.max_bytes ||
        options_.max_branches || !output_.empty() || !buffer_size_.empty()) {
      throw UsageError(
          "--source, --max-branches, --max-size, -c, -o and -m need a command to trace",
          "Give one, or leave them out to show a trace on standard output.");
    }
    if (!input_.empty()) view_.path = input_;
    view_.filter.function = request.function;
    write_view(context);
    return 0;
  }

  void write_view(const Context& context) {
    const Console& console = context.console;
    view_.style = output_style(console);
    ReadMeter meter(console, {&view_.path, 1}, ReadMeter::Output::kWhileReading);
    view_.progress = meter.progress();
    const Warnings warnings = show_trace(view_, *context.kernel, *console.out);
    meter.clear();
    if (!quiet_) ResultOutput{}.say(console, warnings, true);
  }

  TraceOptions options_;
  TraceViewOptions view_;
  std::optional<TraceFormat> format_;
  std::string input_;
  std::string output_;
  std::string buffer_size_;
  bool quiet_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_trace() { return std::make_unique<TraceCommand>(); }

}  // namespace pmuprof
