#include <array>
#include <ctime>
#include <limits>

#include <fmt/core.h>

#include "cmd/flags/target_flags.hpp"
#include "cmd/stat_output.hpp"
#include "cmd/subcommand.hpp"
#include "core/base/text.hpp"
#include "core/event/run_times.hpp"
#include "report/counts/measurement.hpp"
#include "report/counts/stat_file.hpp"
#include "report/counts/stat_formats.hpp"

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

/// Plain words are run as they are, so that a shell's start is no part of the counts.
Command command_from_text(const std::string& text) {
  Command command{.output = Command::Output::kDiscard};
  for (const std::string_view word : split(text, ' ')) command.words.emplace_back(word);
  if (command.words.empty()) throw UsageError("--compare was given an empty command");
  const bool needs_shell = text.find_first_of("|&;<>()$`\\\"'*?[#~!{\t\n") != std::string::npos ||
                           command.words.front().find('=') != std::string::npos;
  if (needs_shell) command.words = {"sh", "-c", text};
  return command;
}

std::string describe_step(const MeasureProgress& progress) {
  const std::string pass = fmt::format("pass {} of {}", progress.pass, progress.passes);
  if (progress.run == 0) return "warm-up, " + pass;
  return progress.runs == 1 ? pass
                            : fmt::format("run {} of {}, {}", progress.run, progress.runs, pass);
}

void refuse_if(bool wrong, const std::string& cause, const std::string& cure) {
  if (wrong) throw UsageError(cause, cure);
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
    flags.repeated("-e,--event", "EVENTS", options_.events, "Count these, not the default set");
    flags.action("-d,--detailed", "Add cache events; repeat it for more",
                 [this] { ++options_.detail; });
    flags.toggle("-n,--null", options_.times_only, "Count nothing, and give only the times");
    flags.toggle("--exact", options_.exact,
                 "Never multiplex: run the command once for each set of events that fits");
    flags.count("-r,--repeat", "N", runs_, "Run N times, and give means with their intervals");
    flags.toggle("--compare", compare_, "Compare two commands, each given as one quoted word");
    declare_timing(flags);
    flags.toggle("-A,--no-aggr", parts_.per_cpu, "Show each CPU");
    flags.toggle("--per-thread", parts_.per_thread, "Show each thread");
    declare_privilege_flags(flags, options_.privilege);
    declare_target_flags(flags, options_.target);
    flags.text("-i,--input", "FILE", input_, "Show a file from `perf stat record`");
    declare_output(flags);
  }

  int run(const Context& context) override {
    if (const auto help = take_flags_after_commands()) {
      *context.console.out << *help;
      return 0;
    }
    complete_options();
    StatOutput output = descriptor_ ? StatOutput(context.console, *descriptor_)
                                    : StatOutput(context.console, output_, append_);
    render_.style = output.style();
    if (!input_.empty()) {
      const StatResult result = read_stat_file(input_, parts_);
      output.write(render_stat_intervals(result, render_));
      show(result, context.console, output);
      return 0;
    }
    if (in_perf_layout() && !output_.empty()) output.write(started_on_line());
    const MeasureListener listener = make_listener(context.console, output);
    if (compare_) return compare(context, listener, output);
    const Measured measured = measure(context, listener);
    show(measured.result, context.console, output);
    return measured.exit_code;
  }

  [[nodiscard]] bool runs_a_command() const override { return input_.empty(); }

 private:
  void declare_timing(Flags& flags) {
    flags.option("-I,--interval-print", "MS", "Print the counts of every MS milliseconds",
                 milliseconds_setter("-I", 1, options_.interval));
    flags.count("--interval-count", "N", options_.most_intervals, "Stop after N intervals");
    flags.option("-D,--delay", "MS", "Begin counting after MS milliseconds",
                 milliseconds_setter("-D", 0, options_.delay));
    flags.option("--timeout", "MS", "Stop after counting for MS milliseconds",
                 milliseconds_setter("--timeout", 1, options_.timeout));
  }

  void declare_output(Flags& flags) {
    flags.text("-o,--output", "FILE", output_, "Write here, not to standard error");
    flags.toggle("--append", append_, "Add to the file of -o");
    flags.option("--log-fd", "N", "Write to this open descriptor",
                 [this](const std::string& text) { descriptor_ = parse_descriptor(text); });
    flags.choice("--format", render_.format,
                 {{"text", StatFormat::kText}, {"json", StatFormat::kJson}},
                 "What to print (default: text)");
    flags.option("-x,--field-separator", "SEP", "Print perf's CSV layout",
                 [this](const std::string& separator) {
                   render_.format = StatFormat::kPerfCsv;
                   render_.separator = separator == "\\t" ? "\t" : separator;
                 });
    flags.action("-j,--json-output", "Print perf's JSON lines",
                 [this] { render_.format = StatFormat::kPerfJson; });
    flags.action("-B,--big-num", "Put commas in large numbers (the default)",
                 [this] { render_.group_digits = true; });
    flags.action("--no-big-num", "Leave those commas out",
                 [this] { render_.group_digits = false; });
    flags.toggle("-q,--quiet", quiet_, "Leave out progress, and warnings beside -x and -j");
  }

  [[nodiscard]] bool in_perf_layout() const {
    return render_.format == StatFormat::kPerfCsv || render_.format == StatFormat::kPerfJson;
  }

  /// Standard error takes messages unless a program will parse the counts from it.
  [[nodiscard]] bool may_speak(const Console& console, const StatOutput& output) const {
    if (quiet_) return false;
    return render_.format == StatFormat::kText || !output.is_standard_error() ||
           (in_perf_layout() && console.err_is_terminal);
  }

  /// The two commands of a comparison are one word each, so flags may follow them.
  std::optional<std::string> take_flags_after_commands() {
    std::vector<std::string>& words = options_.target.command.words;
    if (!compare_ || words.size() <= 2) return std::nullopt;
    const std::vector<std::string> rest(words.begin() + 2, words.end());
    words.resize(2);
    Flags flags;
    declare(flags);
    return flags.parse("pmuprof stat", "", rest);
  }

  void complete_options() {
    const TargetOptions& target = options_.target;
    const bool has_command = !target.command.words.empty();
    const bool repeats = options_.exact || compare_ || runs_.value_or(1) > 1;
    const bool has_target = has_command || !watches_its_command(target);
    const bool names_events = !options_.events.empty() || options_.detail > 0;
    refuse_if(descriptor_ && !output_.empty(), "-o and --log-fd both say where to write",
              "Give one of them.");
    refuse_if(options_.most_intervals && !options_.interval, "--interval-count needs intervals",
              "Give their length with -I.");
    refuse_if(options_.times_only && names_events, "-n counts no events",
              "Leave out -n, or -e and -d.");
    refuse_if(append_ && output_.empty() && !descriptor_, "--append has no file to add to",
              "Name one with -o.");
    refuse_if(parts_.per_cpu && parts_.per_thread, "-A and --per-thread both divide the counts",
              "Give one of them.");
    if (!input_.empty()) {
      refuse_if(has_target || repeats || names_events || options_.interval || options_.timeout ||
                    options_.delay > 0,
                "-i shows a file, and counts nothing",
                "Leave out the rest. perf's -i is --no-inherit here.");
      return;
    }
    refuse_if(repeats && !has_command, "--exact, -r and --compare need a command to run again",
              "Give one after the options.");
    refuse_if(repeats && options_.interval, "-I follows a single run",
              "Leave out -r, --exact and --compare.");
    refuse_if(parts_.per_thread && !watches_running_threads(target),
              "--per-thread needs threads that are already running", "Name them with -p or -t.");
    if (compare_) check_comparison();
    // These layouts have no place for times but as events.
    if (options_.times_only && in_perf_layout()) {
      options_.times_only = false;
      options_.events.assign(kRunTimeNames.begin(), kRunTimeNames.end());
    }
    if (parts_.per_cpu) options_.breakdown = Breakdown::kPerCpu;
    if (parts_.per_thread) options_.breakdown = Breakdown::kPerThread;
  }

  void check_comparison() const {
    refuse_if(options_.target.command.words.size() != 2, "--compare takes two commands",
              "Quote each: pmuprof stat --compare 'old arg' 'new arg'");
    refuse_if(options_.timeout || options_.delay > 0, "--compare needs all of each run",
              "Leave out --timeout and -D.");
    refuse_if(runs_ == 1U, "one run of each shows no spread to judge a change by",
              "Use -r 2 or more.");
    refuse_if(in_perf_layout() || parts_.per_cpu || parts_.per_thread,
              "a comparison is of totals, in text or JSON",
              "Leave out -x, -j, -A and --per-thread.");
  }

  MeasureListener make_listener(const Console& console, StatOutput& output) const {
    MeasureListener listener;
    if (options_.exact && may_speak(console, output)) {
      listener.progress = [&console](const MeasureProgress& step) {
        if (step.passes > 1) console.say(describe_step(step));
      };
    }
    if (render_.format != StatFormat::kJson) {
      listener.interval = [this, &output](const StatResult& result,
                                          std::span<const IntervalCounts> parts) {
        output.write(render_stat_interval(result, parts, render_));
      };
    }
    return listener;
  }

  [[nodiscard]] Measured measure(const Context& context, const MeasureListener& listener) const {
    try {
      return measure_counts(*context.kernel, options_, runs_.value_or(1), listener);
    } catch (const LaunchError& error) {
      const std::string& program = options_.target.command.words.front();
      if (error.found() || (program != "record" && program != "report")) throw;
      throw LaunchError(error.what(),
                        "To save counts, use --format json -o FILE. To show a file from `perf stat "
                        "record`, use -i FILE.",
                        false);
    }
  }

  int compare(const Context& context, const MeasureListener& listener, StatOutput& output) const {
    const std::vector<std::string>& texts = options_.target.command.words;
    MeasuredPair pair = measure_pair(*context.kernel, options_, command_from_text(texts[0]),
                                     command_from_text(texts[1]), runs_, listener);
    if (pair.comparable) {
      pair.a.subject = texts[0];
      pair.b.subject = texts[1];
      output.write(render_stat_comparison(pair.a, pair.b, render_));
    } else {
      pair.a.warnings.push_back(
          {WarningCode::kNoComparison,
           "nothing was compared, as a command stopped before each had run twice"});
      show(pair.a, context.console, output);
    }
    return pair.exit_code;
  }

  void show(const StatResult& result, const Console& console, StatOutput& output) const {
    output.write(render_stat(result, render_));
    const bool speaks = may_speak(console, output);
    for (const Warning& warning : result.warnings) {
      // A crash is worth a line on the terminal even when the file tells of it too.
      const bool is_crash =
          warning.code == WarningCode::kCommandKilled && !output.is_standard_error();
      if (speaks && (in_perf_layout() || is_crash)) console.say(warning.message);
    }
  }

  CountOptions options_;
  StatRenderOptions render_;
  StatFileOptions parts_;
  std::optional<std::uint64_t> runs_;
  std::optional<int> descriptor_;
  std::string input_;
  std::string output_;
  bool compare_ = false;
  bool append_ = false;
  bool quiet_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_stat() { return std::make_unique<StatCommand>(); }

}  // namespace pmuprof
