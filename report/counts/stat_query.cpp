#include "report/counts/stat_query.hpp"

#include <unistd.h>

#include <array>

#include "core/base/text.hpp"
#include "core/event/run_times.hpp"
#include "core/sys/read_build_id.hpp"
#include "core/sys/search_path.hpp"
#include "report/counts/command_text.hpp"
#include "report/counts/judged_runs.hpp"

namespace pmuprof {
namespace {

void refuse_if(bool wrong, const std::string& cause, const std::string& cure) {
  if (wrong) throw UsageError(cause, cure);
}

void check_comparison(const StatQuery& query) {
  const CountOptions& options = query.options;
  refuse_if(options.target.command.words.size() != 2, "--compare takes two commands",
            "Quote each: pmuprof stat --compare 'old arg' 'new arg'");
  refuse_if(options.timeout || options.delay > 0, "--compare needs all of each run",
            "Leave out --timeout and -D.");
  refuse_if(query.runs == 1U, "one run of each shows no spread to judge a change by",
            "Use -r 2 or more.");
}

void check_judging(const StatQuery& query) {
  const CountOptions& options = query.options;
  const GateOptions& gate = query.gate;
  const bool has_baseline = !query.baseline.empty();
  refuse_if(!gate.limit && (!gate.metric.empty() || gate.budget),
            "--metric and --budget belong to a gate", "Give its limit with --fail-above.");
  refuse_if(gate.budget && query.runs, "-r and --budget both say how long to run",
            "Give one of them.");
  refuse_if(gate.limit && !query.compare && !has_baseline, "--fail-above needs a comparison",
            "Add --compare or --baseline.");
  if (!query.compare && !has_baseline) return;
  refuse_if(query.compare && has_baseline, "--compare and --baseline both say what to compare with",
            "Give one of them.");
  refuse_if(query.parts.per_cpu || query.parts.per_thread || query.aggregation,
            "a comparison is of totals", "Leave out -A, --per-thread, --per-core and the like.");
  refuse_if(query.render.in_perf_layout() && !gate.limit, "-x and -j have no room for a comparison",
            "Use --format text, json or markdown.");
  if (!has_baseline) return;
  refuse_if(options.target.command.words.empty() || !watches_its_command(options.target),
            "--baseline compares the runs of a command", "Give one, and no other target.");
  refuse_if(options.timeout || options.delay > 0 || options.control || options.interval,
            "--baseline needs all of each run", "Leave out --timeout, -D, --control and -I.");
}

/// Plain words are run as they are, so that a shell's start is no part of the counts. If one side
/// needs a shell, both pay for it.
std::array<Command, 2> commands_from(const std::vector<std::string>& texts) {
  const std::array words{plain_words(texts[0]), plain_words(texts[1])};
  std::array<Command, 2> commands;
  for (std::size_t side = 0; side < commands.size(); ++side) {
    if (trim(texts[side]).empty()) throw UsageError("--compare was given an empty command");
    commands[side] = {.words = words[0] && words[1]
                                   ? *words[side]
                                   : std::vector<std::string>{"sh", "-c", texts[side]},
                      .output = Command::Output::kDiscard};
  }
  return commands;
}

Measured compare_commands(Kernel& kernel, const StatQuery& query, const CountOptions& options,
                          const MeasureListener& listener) {
  const std::vector<std::string>& texts = options.target.command.words;
  const auto [a, b] = commands_from(texts);
  Measured pair = judge_pair(kernel, query, options, a, b, listener);
  if (pair.other) {
    pair.result.subject = texts[0];
    pair.other->subject = texts[1];
  } else {
    warn(pair.result.warnings, WarningCode::kNoComparison,
         "nothing was compared, as a command stopped before each had run twice");
  }
  return pair;
}

Measured measure(Kernel& kernel, const StatQuery& query, MeasureListener listener) {
  const bool is_on_path =
      !query.input.empty() && access(query.input.c_str(), F_OK) != 0 &&
      std::ranges::any_of(places_to_search(query.input),
                          [](const std::string& path) { return access(path.c_str(), X_OK) == 0; });
  if (is_on_path || (!query.input.empty() && !read_build_id(query.input).empty()))
    throw UsageError(query.input + " is a program, and -i takes a file of counts",
                     "For perf's -i, give --no-inherit.");
  if (!query.input.empty()) return {.result = read_stat_file(query.input, query.parts)};
  CountOptions options = query.options;
  // These layouts have no place for times but as events.
  if (options.times_only && query.render.in_perf_layout() && query.baseline.empty()) {
    options.times_only = false;
    options.events.assign(kRunTimeNames.begin(), kRunTimeNames.end());
  }
  if (query.parts.per_cpu) options.breakdown = Breakdown::kPerCpu;
  if (query.parts.per_thread) options.breakdown = Breakdown::kPerThread;
  if (query.compare) return compare_commands(kernel, query, options, listener);
  if (!query.baseline.empty()) return judge_against_baseline(kernel, query, options, listener);
  if (query.aggregation) {
    options.breakdown = Breakdown::kPerCpu;
    listener.regroup =
        std::bind_front(&CpuAggregator::sum, CpuAggregator(kernel, *query.aggregation));
  }
  return measure_counts(kernel, options, query.runs.value_or(1), listener);
}

void hide_arguments_of(StatResult& result, bool is_compared) {
  if (result.command.empty()) return;
  const bool is_the_subject = is_compared || result.subject == shell_words(result.command);
  hide_arguments(result.command);
  if (is_the_subject) result.subject = shell_words(result.command);
}

}  // namespace

void check_stat_query(const StatQuery& query) {
  const CountOptions& options = query.options;
  const TargetOptions& target = options.target;
  const bool has_command = !target.command.words.empty();
  const bool repeats = options.exact || query.compare || query.runs.value_or(1) > 1;
  const bool has_target = has_command || !watches_its_command(target);
  const bool names_events = !options.events.empty() || options.detail > 0;
  refuse_if(options.most_intervals && !options.interval, "--interval-count needs intervals",
            "Give their length with -I.");
  refuse_if(options.times_only && names_events, "-n counts no events",
            "Leave out -n, or -e and -d.");
  refuse_if(query.parts.per_cpu && query.parts.per_thread,
            "-A and --per-thread both divide the counts", "Give one of them.");
  refuse_if(query.aggregation && (query.parts.per_cpu || query.parts.per_thread),
            "-A, --per-thread, --per-core and the like each divide the counts",
            "Give one of them.");
  refuse_if(query.render.format == StatFormat::kMarkdown && options.interval,
            "Markdown has only totals", "Leave out -I.");
  check_judging(query);
  if (!query.input.empty()) {
    refuse_if(query.aggregation.has_value(),
              "this machine's cores and sockets need not be the file's",
              "Use -A to show each CPU.");
    refuse_if(has_target || repeats || names_events || options.interval || options.timeout ||
                  options.delay > 0 || options.control || target.starts_paused,
              "-i shows a file, and counts nothing",
              "Leave out the rest. perf's -i is --no-inherit here.");
    return;
  }
  refuse_if(repeats && !has_command, "--exact, -r and --compare need a command to run again",
            "Give one after the options.");
  refuse_if(target.starts_paused && !options.control, "-D -1 waits for a command to begin",
            "Add --control, and send it enable.");
  refuse_if(options.control && options.delay > 0, "-D and --control both say when to begin",
            "Give -D -1, and send enable.");
  refuse_if(repeats && options.interval, "-I follows a single run",
            "Leave out -r, --exact and --compare.");
  refuse_if(query.parts.per_thread && !watches_running_threads(target),
            "--per-thread needs threads that are already running", "Name them with -p or -t.");
  if (query.compare) check_comparison(query);
}

Measured run_stat_query(Kernel& kernel, const StatQuery& query, const MeasureListener& listener) {
  Measured measured = measure(kernel, query, listener);
  if (query.input.empty() && query.render.format == StatFormat::kJson) {
    RunSetting setting = setting_of(kernel, query.options);
    if (!measured.judgement.gate) setting.exit_code = measured.exit_code;
    if (measured.other) measured.other->setting = setting;
    if (!measured.other || query.compare) measured.result.setting = setting;
  }
  if (query.keeps_arguments) return measured;
  hide_arguments_of(measured.result, query.compare);
  if (measured.other) hide_arguments_of(*measured.other, query.compare);
  return measured;
}

}  // namespace pmuprof
