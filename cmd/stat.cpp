#include <array>
#include <ctime>
#include <filesystem>
#include <limits>

#include <fmt/core.h>

#include "cmd/flags/perf_table.hpp"
#include "cmd/flags/recording_flags.hpp"
#include "cmd/flags/session_flags.hpp"
#include "cmd/flags/target_flags.hpp"
#include "cmd/output_name.hpp"
#include "cmd/stat_output.hpp"
#include "cmd/subcommand.hpp"
#include "core/base/text.hpp"
#include "report/counts/stat_query.hpp"
#include "report/counts/stat_writer.hpp"

namespace pmuprof {
namespace {

/// Takes a whole number of milliseconds, from `least` up.
template <typename Time>
Flags::Setter milliseconds_setter(std::string_view flag, std::uint64_t least, Time& time) {
  return [flag, least, &time](const std::string& text) {
    constexpr std::uint64_t kMost = std::uint64_t{1} << 32;
    const std::optional<std::uint64_t> number = parse_unsigned(trim(text));
    if (!number || *number < least || *number > kMost) {
      throw UsageError(fmt::format("{} takes a whole number of milliseconds{}, not '{}'", flag,
                                   least > 0 ? " above 0" : "", text));
    }
    time = *number * kMillisecond;
  };
}

int parse_descriptor(const std::string& text) {
  const std::optional<std::uint64_t> number = parse_unsigned(trim(text), 10);
  if (!number || *number > std::numeric_limits<int>::max()) {
    throw UsageError(fmt::format("--log-fd takes a descriptor's number, not '{}'", text));
  }
  return static_cast<int>(*number);
}

std::string describe_step(const MeasureProgress& progress) {
  const std::string pass = fmt::format("pass {} of {}", progress.pass, progress.passes);
  if (progress.run == 0) return "warm-up, " + pass;
  return progress.runs == 1 ? pass
                            : fmt::format("run {} of {}, {}", progress.run, progress.runs, pass);
}

/// perf begins a file with this, and scripts skip it by counting lines.
std::string started_on_line() {
  const std::time_t now = std::time(nullptr);
  std::array<char, 26> text{};
  return fmt::format("# started on {}\n", ctime_r(&now, text.data()));
}

class StatCommand final : public Subcommand {
 public:
  void declare(Flags& flags) override {
    flags.repeated("-e,--event", "EVENTS", query_.options.events,
                   "Count these, not the default set");
    declare_event_filter_flag(flags, query_.options.events);
    flags.action("-d,--detailed", "Add cache events; repeat it for more",
                 [this] { ++query_.options.detail; });
    flags.toggle("-n,--null", query_.options.times_only, "Count nothing, and give only the times");
    flags.toggle("--exact", query_.options.exact,
                 "Never multiplex: run the command once for each set of events that fits");
    flags.choice("--scaling", query_.options.scales_by_time, {{"anchor", false}, {"time", true}},
                 "What multiplexed counts are scaled by (default: anchor)");
    flags.count("-r,--repeat", "N", query_.runs,
                "Run N times, and give means with their intervals");
    flags.toggle("--compare", query_.compare,
                 "Compare two commands, each given as one quoted word");
    declare_simulation_flags(flags, query_.options.simulation);
    declare_gate(flags);
    declare_timing(flags);
    flags.toggle("-A,--no-aggr", query_.parts.per_cpu, "Show each CPU");
    flags.toggle("--per-thread", query_.parts.per_thread, "Show each thread");
    declare_aggregations(flags);
    declare_privilege_flags(flags, query_.options.privilege);
    declare_target_flags(flags, query_.options.target);
    flags.text("--input", "FILE", query_.input, "Show a file from `stat record`");
    flags.option("-i", "FILE", "The same; with no file, --no-inherit",
                 [this](const std::string& path) {
                   if (path.empty()) query_.options.target.inherit = false;
                   if (!path.empty()) query_.input = path;
                 });
    flags.let_value_be_left_out();
    flags.text("--pre", "COMMAND", query_.options.before_each_run,
               "Run this shell command before each run");
    flags.text("--post", "COMMAND", query_.options.after_each_run, "Run this one after each");
    flags.toggle("-S,--sync", query_.options.syncs, "Write out the file systems before each run");
    declare_output(flags);
  }

  int run(const Context& context) override {
    if (const auto help = take_later_flags(context.command_line)) {
      *context.console.out << *help;
      return 0;
    }
    if (descriptor_ && !output_.empty())
      throw UsageError("-o and --log-fd both say where to write", "Give one of them.");
    if (append_ && output_.empty() && !descriptor_)
      throw UsageError("--append has no file to add to", "Name one with -o.");
    const Warnings widened =
        query_.input.empty() && !query_.compare && query_.baseline.empty()
            ? watch_all_if_nothing(query_.options.events, query_.options.target)
            : Warnings();
    check_stat_query(query_);
    std::optional<Writer> recording;
    if (records_) recording.emplace(plan_file(context));
    output_ = expand_output_name(output_, context.console,
                                 append_ ? RankSharing::kOneFile : RankSharing::kFileEach);
    std::error_code missing;
    if (!query_.baseline.empty() &&
        std::filesystem::equivalent(output_, query_.baseline, missing)) {
      throw UsageError("-o names the baseline, which the comparison would overwrite",
                       "Write to another file. To save a new baseline, leave out --baseline.");
    }
    StatOutput output = descriptor_ ? StatOutput(context.console, *descriptor_)
                                    : StatOutput(context.console, output_, output_mode());
    query_.render.style = output.style();
    query_.keeps_arguments |= query_.render.format == StatFormat::kText && !output.is_file();
    if (runs_a_command() && query_.render.in_perf_layout() && !output_.empty())
      output.begin_with(started_on_line());
    if (query_.render.format != StatFormat::kText && output.is_standard_output())
      query_.options.target.command.output = Command::Output::kToStandardError;
    if (may_speak(context.console, output)) {
      context.console.say(widened);
      context.console.say(unwatched_children_notice(*context.kernel, query_.options.target));
    }
    const Measured measured =
        run_stat_query(*context.kernel, query_, make_listener(context.console, output));
    show(measured, context.console, output);
    if (recording) write_stat_file(*context.kernel, measured.result, *recording);
    return measured.exit_code;
  }

  [[nodiscard]] bool runs_a_command() const override { return query_.input.empty(); }

 private:
  [[nodiscard]] StatOutput::Mode output_mode() const {
    if (append_) return StatOutput::Mode::kAppend;
    const bool follows = query_.options.interval && query_.render.format != StatFormat::kJson;
    return follows ? StatOutput::Mode::kFollow : StatOutput::Mode::kReplace;
  }

  void declare_gate(Flags& flags) {
    flags.option("--baseline", "FILE", "Compare the command with this output of --format json",
                 [this](const std::string& path) {
                   if (path.empty()) throw UsageError("--baseline was given no file");
                   query_.baseline = path;
                 });
    flags.option("--fail-above", "PERCENT",
                 "Exit 3 if B is worse by more than this, and 4 if it is too noisy to tell",
                 [this](const std::string& text) { query_.gate.limit = parse_gate_limit(text); });
    flags.text("--metric", "NAME", query_.gate.metric,
               "What --fail-above judges: elapsed, user, system, peak-rss or an event");
    flags.offer_one_of({"elapsed", "user", "system", "peak-rss"});
    flags.option("--budget", "SECONDS", "How long --fail-above may add runs (default: 60)",
                 [this](const std::string& text) {
                   constexpr std::uint64_t kLongest = std::uint64_t{1} << 32;
                   query_.gate.budget = std::min(parse_count("--budget", text), kLongest) * kSecond;
                 });
  }

  void aggregate_by(Aggregation aggregation) {
    if (query_.aggregation && *query_.aggregation != aggregation)
      throw UsageError("the CPUs can be summed in only one way", "Give one of the --per- flags.");
    query_.aggregation = aggregation;
  }

  void declare_aggregations(Flags& flags) {
    using enum Aggregation::Kind;
    for (const Aggregation::Kind kind : {kCore, kSocket, kDie, kNode, kCluster}) {
      const std::string name(Aggregation{kind}.name());
      flags.action("--per-" + name, "Sum the CPUs of each " + name,
                   [this, kind] { aggregate_by({kind}); });
    }
    flags.option(
        "--per-cache", "LEVEL", "Sum the CPUs that share a cache: the last, or =L2 and so on",
        [this](const std::string& text) {
          if (text == "last") return aggregate_by({kCache});
          if (text.size() != 2 || (text[0] != 'L' && text[0] != 'l') || text[1] < '1' ||
              text[1] > '9')
            throw UsageError(fmt::format("--per-cache takes a level such as L2, not '{}'", text));
          aggregate_by({kCache, text[1] - '0'});
        });
    flags.take_value_only_after_equals("last");
  }

  void declare_timing(Flags& flags) {
    flags.option("-I,--interval-print", "MS", "Print the counts of every MS milliseconds",
                 milliseconds_setter("-I", 1, query_.options.interval));
    flags.count("--interval-count", "N", query_.options.most_intervals, "Stop after N intervals");
    flags.option("-D,--delay", "MS", "Begin counting after MS milliseconds; -1 awaits --control",
                 [this](const std::string& text) {
                   CountOptions& options = query_.options;
                   options.target.starts_paused = trim(text) == "-1";
                   milliseconds_setter("-D", 0,
                                       options.delay)(options.target.starts_paused ? "0" : text);
                 });
    declare_control_flag(flags, query_.options.control);
    flags.option("--timeout", "MS", "Stop after counting for MS milliseconds",
                 milliseconds_setter("--timeout", 1, query_.options.timeout));
  }

  void declare_output(Flags& flags) {
    flags.text("-o,--output", "FILE", output_,
               "Write here, not to standard error; %h, %p and %r are the host, pid and rank");
    flags.toggle("--show-arguments", query_.keeps_arguments,
                 "Keep the command's arguments in JSON and in files");
    flags.toggle("--append", append_, "Add to the file of -o");
    flags.option("--log-fd", "N", "Write to this open descriptor",
                 [this](const std::string& text) { descriptor_ = parse_descriptor(text); });
    flags.choice("--format", query_.render.format,
                 {{"text", StatFormat::kText},
                  {"json", StatFormat::kJson},
                  {"markdown", StatFormat::kMarkdown}},
                 "What to print (default: text)");
    flags.option("-x,--field-separator", "SEP", "Print perf's CSV layout",
                 [this](const std::string& separator) {
                   if (separator.empty()) throw UsageError("-x was given no separator");
                   query_.render.format = StatFormat::kPerfCsv;
                   query_.render.separator = separator == "\\t" ? "\t" : separator;
                 });
    flags.action("-j,--json-output", "Print perf's JSON lines",
                 [this] { query_.render.format = StatFormat::kPerfJson; });
    flags.action("-B,--big-num", "Put commas in large numbers (the default)",
                 [this] { query_.render.group_digits = true; });
    flags.action("--no-big-num", "Leave those commas out",
                 [this] { query_.render.group_digits = false; });
    flags.toggle("-q,--quiet", quiet_, "Leave out progress, and warnings beside -x and -j");
  }

  /// Standard error takes messages unless a program will parse the counts from it.
  [[nodiscard]] bool may_speak(const Console& console, const StatOutput& output) const {
    if (quiet_) return false;
    return query_.render.format == StatFormat::kText || !output.is_standard_error() ||
           (query_.render.in_perf_layout() && console.err_is_terminal);
  }

  /// Flags may follow `record` and `report`, and the two commands of a comparison.
  std::optional<std::string> take_later_flags(std::span<const std::string> typed) {
    std::vector<std::string>& words = query_.options.target.command.words;
    const bool has_verb = !query_.compare && !words.empty() &&
                          (words[0] == "record" || words[0] == "report") &&
                          typed[typed.size() - words.size() - 1] != "--";
    if (!has_verb && (!query_.compare || words.size() <= 2)) return std::nullopt;
    const std::vector<std::string> all = std::exchange(words, {});
    const auto rest = std::span(all).subspan(has_verb ? 1 : 2);
    Flags flags = flags_of(*this);
    declare_perf_flags(flags, "stat", rest);
    std::optional<std::string> help = flags.parse("pmuprof stat", "", rest);
    records_ = has_verb && all[0] == "record";
    if (!has_verb) words.insert(words.begin(), all.begin(), all.begin() + 2);
    if (has_verb && !records_ && query_.input.empty()) query_.input = "perf.data";
    return help;
  }

  /// Under `stat record`, -o names the recording.
  OutputOptions plan_file(const Context& context) {
    const CountOptions& options = query_.options;
    if (options.interval || options.simulation || query_.runs.value_or(1) > 1 || query_.compare ||
        !query_.baseline.empty() || !query_.input.empty() || query_.aggregation ||
        query_.parts.per_cpu || query_.parts.per_thread || append_) {
      throw UsageError("stat record saves only the totals of one run on the real CPU",
                       "To save more, use `stat --format json -o FILE`.");
    }
    OutputOptions file{.command_line = {context.command_line.begin(), context.command_line.end()}};
    if (!output_.empty()) file.path = std::exchange(output_, "");
    if (file.path == "-") query_.options.target.command.output = Command::Output::kToStandardError;
    place_recording(file, context.console);
    return file;
  }

  MeasureListener make_listener(const Console& console, StatOutput& output) const {
    MeasureListener listener;
    if (query_.options.exact && may_speak(console, output)) {
      listener.progress = [&console](const MeasureProgress& step) {
        if (step.passes > 1) console.say(describe_step(step));
      };
    }
    if (query_.render.format != StatFormat::kJson) {
      listener.interval = [this, &output](const StatResult& result,
                                          std::span<const PartCounts> parts) {
        output.write(render_stat_interval(result, parts, query_.render));
      };
    }
    return listener;
  }

  void show(const Measured& measured, const Console& console, StatOutput& output) const {
    const StatResult& result = measured.result;
    const Judgement& judgement = measured.judgement;
    std::string text = query_.input.empty() ? "" : render_stat_intervals(result, query_.render);
    text += measured.other
                ? render_stat_comparison(result, *measured.other, query_.render, judgement)
                : render_stat(result, query_.render);
    if (output.is_standard_error() || !query_.render.in_perf_layout())
      text += render_gate_line(judgement, query_.render);
    output.write(text);
    const bool speaks = may_speak(console, output);
    Warnings warnings = result.warnings;
    if (measured.other) add_warnings(warnings, measured.other->warnings);
    for (const Warning& warning : warnings) {
      // A crash is worth a line on the terminal even when the file tells of it too.
      const bool is_crash =
          warning.code == WarningCode::kCommandKilled && !output.is_standard_error();
      if (speaks && (query_.render.in_perf_layout() || is_crash)) console.say(warning.message);
    }
    // A CI log must say why its job failed, even under -q.
    if (!judgement.sentence.empty() && !output.is_standard_error()) console.say(judgement.sentence);
  }

  StatQuery query_;
  std::optional<int> descriptor_;
  std::string output_;
  bool append_ = false;
  bool quiet_ = false;
  bool records_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_stat() { return std::make_unique<StatCommand>(); }

}  // namespace pmuprof
