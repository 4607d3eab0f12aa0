#include <fcntl.h>
#include <unistd.h>

#include "cmd/flags/profile_flags.hpp"
#include "cmd/flags/recording_flags.hpp"
#include "cmd/flags/target_flags.hpp"
#include "cmd/output_name.hpp"
#include "cmd/subcommand.hpp"
#include "cmd/terminal/held_output.hpp"
#include "cmd/terminal/terminal.hpp"
#include "core/base/text.hpp"
#include "report/top/top_query.hpp"

namespace pmuprof {
namespace {

class TopCommand final : public Subcommand {
 public:
  void declare(Flags& flags) override {
    RecordOptions& record = query_.record;
    flags.repeated("-e,--event", "EVENTS", record.events, "Sample these (default: as record does)");
    flags.count("-F,--freq", "HZ", record.frequency,
                "Samples per second of CPU time (default: 1000)");
    flags.count("-c,--count", "N", record.period, "Sample every Nth event");
    declare_call_graph_flags(flags, record);
    declare_privilege_flags(flags, record.privilege);
    for (const auto& [names, ours] : {std::pair{"-K,--hide_kernel_symbols", "--all-user"},
                                      {"-U,--hide_user_symbols", "--all-kernel"}})
      flags.option(names, "", std::string("The same as ") + ours, flags.setter_of(ours));
    declare_target_flags(flags, record.target);
    flags.action("-i", "The same as --no-inherit", [&record] { record.target.inherit = false; });
    flags.text("-o,--output", "FILE", path_, "Also keep the recording in this file");
    declare_display(flags);
  }

  int run(const Context& context) override {
    const Console& console = context.console;
    RecordOptions& record = query_.record;
    if (!record.frequency && !record.period) record.frequency = kFrequency;
    if (record.target.command.words.empty() && watches_its_command(record.target))
      record.target.all_cpus = true;
    if (!sort_.empty()) apply_sort_keys(sort_, query_.view.rows);
    if (query_.sorts_by(SortKey::kParent))
      throw UsageError("top cannot sort by parent", "Choose stacks with --focus.");
    if (path_ == "-")
      throw UsageError("top shows its profile on standard output", "Give -o a file.");
    if (!path_.empty()) {
      query_.copy = {.path = path_,
                     .command_line = {context.command_line.begin(), context.command_line.end()}};
      place_recording(*query_.copy, console);
    }
    query_.input.keeps_arguments = true;
    query_.render = {.call_graph = GraphLayout::kNone, .style = output_style(console)};
    if (prints_text_ || !console.out_is_terminal || !terminal_has_cursor())
      query_.text = console.out;

    std::optional<HeldOutput> held;
    const UniqueFd nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
    if (query_.text == nullptr) {
      held.emplace();
      // The keys are the browser's.
      if (isatty(STDIN_FILENO) != 0) record.target.command.input = nothing.get();
    }
    const TopResult result = run_top(query_, *context.kernel);
    held.reset();
    console.say(result.warnings);
    return result.exit_code;
  }

  [[nodiscard]] bool runs_a_command() const override { return true; }

 private:
  static constexpr std::uint64_t kFrequency = 1000;

  void declare_display(Flags& flags) {
    flags.option("-d,--delay", "SECONDS", "The time between updates (default: 1)",
                 [this](const std::string& text) {
                   const double seconds = parse_double(trim(text)).value_or(0);
                   if (!(seconds >= 0.1 && seconds <= 86400))
                     throw UsageError("-d takes from 0.1 to 86400 seconds, not '" + text + "'",
                                      "To choose binaries, use --dsos.");
                   query_.interval = static_cast<Nanos>(seconds * kSecond);
                 });
    flags.toggle("-z,--zero", query_.forgets, "Keep no history between updates");
    flags.text("--weight", "EVENT", query_.view.weight, "Rank by this event (default: time)");
    flags.text("-s,--sort", "KEYS", sort_, "Rows by these keys, as in report");
    flags.offer_list_of(sort_key_names());
    flags.action("--children", "Also sum each function with its callees (the default)",
                 [this] { query_.view.rows.children = true; });
    flags.action("--no-children", "Only each function's own weight",
                 [this] { query_.view.rows.children = false; });
    declare_name_filter_flags(flags, query_.view.filter, false);
    declare_kernel_names_flag(flags, query_.input);
    flags.action("--force", "Do nothing; perf needs it to read another user's file", [] {});
    declare_source_flag(flags, query_.input);
    flags.toggle("--stdio", prints_text_, "Print each update as text");
    flags.count("-E,--entries", "N", query_.most_rows, "Print only this many rows");
  }

  TopQuery query_;
  std::string sort_;
  std::string path_;
  bool prints_text_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_top() { return std::make_unique<TopCommand>(); }

}  // namespace pmuprof
