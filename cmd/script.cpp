#include "report/script/script.hpp"

#include <csignal>
#include <ostream>

#include "cmd/flags/profile_flags.hpp"
#include "cmd/subcommand.hpp"
#include "cmd/terminal/read_meter.hpp"
#include "core/sys/kernel.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {
namespace {

class ScriptCommand final : public Subcommand {
 public:
  void declare(Flags& flags) override {
    ReplayOptions& input = options_.input;
    flags.text("-i,--input", "FILE", input.path, "The recording, or - (default: perf.data)");
    flags.files("FILE", files_);
    flags.option("-F,--fields", "FIELDS", "What to print; +FIELD and -FIELD change the default",
                 [this](const std::string& text) { options_.fields.apply(text); });
    flags.offer_list_of(script_field_names());
    flags.toggle("--ns", options_.nanoseconds, "Give times to the nanosecond");
    flags.toggle("-G,--hide-call-graph", options_.hide_stacks, "Print no call chains");
    flags.count("--max-stack", "N", options_.most_frames, "Print the N innermost frames of each");
    flags.toggle("--header", options_.header, "Begin with comments on the host and the events");
    flags.toggle("--header-only", options_.header_only, "Print only those");
    flags.text("--event", "EVENT", options_.event, "Only the samples of this event");
    flags.action("--reltime", "Give times since the first sample",
                 [this] { options_.times = ScriptOptions::Times::kSinceFirst; });
    flags.action("--deltatime", "Give times since the sample before",
                 [this] { options_.times = ScriptOptions::Times::kSincePrevious; });
    flags.toggle("--full-source-path", options_.whole_source_paths,
                 "Give srcline with its folders");
    declare_records(flags);
    declare_inline_flags(flags, options_.filter, "call chains");
    declare_naming_flags(flags, input);
    declare_filter_flags(flags, input, options_.filter);
    Flags::Setter& dsos = flags.setter_of("-d,--dsos");
    dsos = [dsos](const std::string& names) {
      if (names.starts_with('-'))
        throw UsageError("-d takes binaries here, and is not perf's --debug-mode", "Leave it out.");
      dsos(names);
    };
    flags.toggle("-q,--quiet", quiet_, "Print no notes");
  }

  int run(const Context& context) override {
    if (files_.size() > 1)
      throw UsageError("script reads one recording at a time", "Name one file.");
    if (!files_.empty()) options_.input.path = files_.front();
    // A reader that has seen enough ends us without a word, even if our parent ignores the signal.
    static_cast<void>(std::signal(SIGPIPE, SIG_DFL));
    const Console& console = context.console;
    ReadMeter meter(console, {&options_.input.path, 1}, ReadMeter::Output::kWhileReading);
    options_.input.progress = meter.progress();
    const Warnings warnings = write_script(options_, *context.kernel, *console.out);
    meter.clear();
    if (quiet_ || !console.out->flush()) return 0;
    for (const Warning& warning : warnings) console.say(escape_controls(warning.message));
    return 0;
  }

 private:
  void declare_records(Flags& flags) {
    const auto show = [this](const std::vector<std::uint32_t>& types) {
      return [this, types] {
        options_.shown_records.insert(options_.shown_records.end(), types.begin(), types.end());
      };
    };
    flags.action("--show-mmap-events", "Also print each map",
                 show({PERF_RECORD_MMAP, PERF_RECORD_MMAP2}));
    flags.action("--show-task-events", "Also print each name, fork and exit",
                 show({PERF_RECORD_COMM, PERF_RECORD_FORK, PERF_RECORD_EXIT}));
    flags.action("--show-switch-events", "Also print each context switch",
                 show({PERF_RECORD_SWITCH, PERF_RECORD_SWITCH_CPU_WIDE}));
    flags.action("--show-lost-events", "Also print each loss", show({PERF_RECORD_LOST}));
    flags.toggle("-D,--dump-raw-trace", options_.dumps_records,
                 "Also print every record, with its bytes");
  }

  ScriptOptions options_;
  std::vector<std::string> files_;
  bool quiet_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_script() { return std::make_unique<ScriptCommand>(); }

}  // namespace pmuprof
