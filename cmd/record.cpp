#include <filesystem>

#include <fmt/core.h>

#include "cmd/flags/recording_flags.hpp"
#include "cmd/flags/session_flags.hpp"
#include "cmd/flags/target_flags.hpp"
#include "cmd/output_name.hpp"
#include "cmd/subcommand.hpp"
#include "cmd/terminal/status_line.hpp"
#include "core/base/text.hpp"
#include "core/event/catalog.hpp"
#include "core/event/syntax.hpp"
#include "core/plan/branch_filter.hpp"
#include "symbolize/recording/record_to_file.hpp"

namespace pmuprof {
namespace {

constexpr std::uint64_t kHighestCompressionLevel = 22;

std::string describe_progress(const RecordProgress& progress) {
  std::string text = fmt::format("{} in {}", count_of(progress.tally.samples, "sample"),
                                 human_duration(static_cast<double>(progress.elapsed)));
  if (progress.tally.lost > 0) text += fmt::format(", {} lost", with_commas(progress.tally.lost));
  return text;
}

std::string describe_status(const RecordProgress& progress) {
  return describe_progress(progress) + ", " + human_bytes(progress.bytes);
}

std::string describe_file(const WrittenFile& file) {
  return fmt::format("{} in {} written to {}, {}", count_of(file.samples, "sample"),
                     human_duration(static_cast<double>(file.elapsed)), file.path,
                     human_bytes(file.bytes));
}

std::string summarize_recording(const RecordResult& result, const std::string& path) {
  constexpr std::size_t kMostNames = 6;
  const std::size_t events = result.event_names.size();
  return fmt::format(
      "{} ({}) written to {}, {}", describe_progress(result.written),
      events > kMostNames ? count_of(events, "event") : join(result.event_names, ", "),
      path == "-" ? "standard output" : path, human_bytes(result.written.bytes));
}

class RecordCommand final : public Subcommand {
 public:
  void declare(Flags& flags) override {
    flags.repeated("-e,--event", "EVENTS", options_.events,
                   "Let each of these sample itself (default: a timer, and cycles, instructions, "
                   "cache-misses, branch-misses and page-faults where they exist)");
    declare_event_filter_flag(flags, options_.events);
    flags.option("--weight", "EVENTS", "Let a timer read these at each sample; with none, -W",
                 [this](const std::string& list) {
                   if (list.empty()) options_.sample_weights = true;
                   if (!list.empty()) options_.weights.push_back(list);
                 });
    flags.let_value_be_left_out();
    flags.option("-F,--freq", "HZ", "Samples per second of CPU time, or max (default: 4000)",
                 [this](const std::string& text) {
                   options_.max_frequency = text == "max";
                   if (!options_.max_frequency) options_.frequency = parse_count("-F", text);
                 });
    flags.count("-c,--count", "N", options_.period,
                "Sample every Nth event; without -e, every N ns on average");
    declare_call_graph_flags(flags, options_);
    flags.action("-b,--branch-any", "Record the latest branches with each sample",
                 [this] { options_.branch_filter |= PERF_SAMPLE_BRANCH_ANY; });
    flags.option(
        "-j,--branch-filter", "KINDS", "The same, of these kinds: any_call,any_ret,u and so on",
        [this](const std::string& list) { options_.branch_filter |= parse_branch_filter(list); });
    flags.offer_list_of(branch_filter_names());
    flags.toggle("--wall,--off-cpu", options_.wall,
                 "Also record where threads wait, for a profile of wall-clock time");
    flags.toggle("--mem", options_.memory,
                 "Sample loads and stores with their latencies: Intel PEBS, AMD IBS or Arm SPE");
    flags.count("--min-latency,--ldlat", "CYCLES", options_.min_latency,
                "With --mem, keep only accesses this slow");
    flags.toggle("-d,--data", options_.data_addresses, "Record each sample's data address");
    flags.toggle("-W", options_.sample_weights, "Record each sample's latency");
    declare_simulation_flags(flags, options_.simulation);
    declare_privilege_flags(flags, options_.privilege);
    declare_target_flags(flags, options_.target);
    declare_session_flags(flags, options_);
    flags.text("-o,--output", "FILE", output_.path,
               "A file or - (default: perf.data); %h, %p and %r are the host, pid and rank");
    flags.action("-z", "Compress with zstd",
                 [this] { output_.compression_level = output_.compression_level.value_or(1); });
    flags.count("--compression-level", "N", output_.compression_level,
                "Compress at this level, from 1 (as -z) to 22");
    flags.let_value_be_joined("-z", "--compression-level");
    flags.text("-m,--mmap-pages", "SIZE", ring_size_, "Each ring buffer, in pages or as 4M");
    flags.count("--seed", "N", options_.seed,
                "Draw the timers' periods and other random choices from this");
    declare_flags_of_perf(flags);
    flags.toggle("-q,--quiet", quiet_, "Print only errors");
  }

  int run(const Context& context) override {
    const Console& console = context.console;
    finish_parsing(context);
    if (is_dry_run_) return 0;
    const Warnings widened = watch_all_if_nothing(options_.events, options_.target);
    StatusLine status(console);
    RecordListener listener = status.listener(quiet_, describe_status);
    if (!quiet_) {
      console.say(widened);
      console.say(unwatched_children_notice(*context.kernel, options_.target));
      listener.file_written = [&](const WrittenFile& file) { console.say(describe_file(file)); };
    }
    RecordResult result = record_to_file(*context.kernel, options_, output_, listener);
    status.clear();
    // That a file holds only part of the run is news to its readers alone.
    if (watches_its_command(options_.target))
      remove_warnings(result.warnings, WarningCode::kCommandCutOff);
    if (!quiet_) {
      console.say(result.warnings);
      console.say(options_.session.has_stretches() ? describe_progress(result.written) + " in all"
                                                   : summarize_recording(result, output_.path));
    }
    return result.exit_code;
  }

  [[nodiscard]] bool runs_a_command() const override { return true; }

 private:
  void declare_flags_of_perf(Flags& flags) {
    flags.action("-i", "The same as --no-inherit", [this] { options_.target.inherit = false; });
    flags.toggle("--switch-events", options_.switch_events, "Keep a record of each context switch");
    flags.toggle("--dry-run", is_dry_run_, "Only check the options");
    flags.option(
        "-k,--clockid", "CLOCK", "The clock of the records, which is always monotonic",
        [](const std::string& name) {
          const std::string clock = lower_case(trim(name));
          if (clock == "1" || clock == "mono" || clock == "monotonic" || clock == "clock_monotonic")
            return;
          throw UsageError(
              fmt::format("-k cannot be '{}': records are always on the monotonic clock", name),
              "Give -k mono, or leave it out. The file also relates that clock to the time of "
              "day.");
        });
  }

  void finish_parsing(const Context& context) {
    const EventCatalog catalog(*context.kernel);
    if (is_dry_run_) std::ignore = catalog.parse(options_.events);
    try {
      if (!options_.weights.empty()) std::ignore = catalog.parse(options_.weights);
    } catch (const UsageError& error) {
      throw UsageError(error.what(),
                       error.cure() + "\n--weight takes events here; perf's --weight is -W.");
    }
    if (output_.compression_level > kHighestCompressionLevel) {
      throw UsageError(fmt::format("--compression-level goes up to {}", kHighestCompressionLevel));
    }
    if (output_.path == "-" && context.console.out_is_terminal) {
      throw UsageError("-o - would write a recording to the terminal",
                       "Pipe it to `pmuprof report -i -`, or give -o a file.");
    }
    if (!ring_size_.empty()) {
      options_.ring_pages = parse_ring_pages(ring_size_, context.kernel->page_size());
    }
    // A tool that runs perf expects samples of one event.
    options_.only_timer = std::filesystem::path(context.command_line.front()).filename() == "perf";
    place_recording(output_, context.console);
    output_.command_line.assign(context.command_line.begin(), context.command_line.end());
  }

  RecordOptions options_;
  OutputOptions output_;
  std::string ring_size_;
  bool quiet_ = false;
  bool is_dry_run_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_record() { return std::make_unique<RecordCommand>(); }

}  // namespace pmuprof
