#include <fmt/core.h>

#include "cmd/flags/recording_flags.hpp"
#include "cmd/flags/session_flags.hpp"
#include "cmd/flags/target_flags.hpp"
#include "cmd/output_name.hpp"
#include "cmd/subcommand.hpp"
#include "cmd/terminal/status_line.hpp"
#include "core/base/text.hpp"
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
    flags.repeated("--weight", "EVENTS", options_.weights, "Let a timer read these at each sample");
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
    flags.text("-m,--mmap-pages", "SIZE", ring_size_, "Each ring buffer, in pages or as 4M");
    flags.count("--seed", "N", options_.seed,
                "Draw the timers' periods and other random choices from this");
    flags.toggle("-q,--quiet", quiet_, "Print only errors");
  }

  int run(const Context& context) override {
    const Console& console = context.console;
    finish_parsing(context);
    StatusLine status(console);
    RecordListener listener = status.listener(quiet_, describe_status);
    if (!quiet_) {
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
  void finish_parsing(const Context& context) {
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
    place_recording(output_, context.console);
    output_.command_line.assign(context.command_line.begin(), context.command_line.end());
  }

  RecordOptions options_;
  OutputOptions output_;
  std::string ring_size_;
  bool quiet_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_record() { return std::make_unique<RecordCommand>(); }

}  // namespace pmuprof
