#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "cmd/flags/profile_flags.hpp"
#include "cmd/subcommand.hpp"
#include "cmd/terminal/read_meter.hpp"
#include "cmd/terminal/result_output.hpp"
#include "core/base/text.hpp"
#include "report/diff/diff_query.hpp"

namespace pmuprof {
namespace {

std::vector<double> parse_work(const std::string& text) {
  const std::string cure = "Give the work done before and after, as in --work 1000,1200.";
  std::vector<double> amounts;
  for (const std::string_view word : split(text, ',')) {
    const double amount = parse_double(word).value_or(0);
    if (!std::isnormal(amount) || amount < 0)
      throw UsageError("--work takes numbers above 0, not '" + std::string(word) + "'", cure);
    amounts.push_back(amount);
  }
  // An unset shell variable would shift the others.
  if (std::ssize(amounts) != std::ranges::count(text, ',') + 1)
    throw UsageError("--work lacks a number in '" + text + "'", cure);
  return amounts;
}

class DiffCommand final : public Subcommand {
 public:
  void declare(Flags& flags) override {
    flags.files("BEFORE AFTER", operands_);
    flags.repeated("--before", "FILE", query_.paths[0], "Recordings of several runs before");
    flags.let_values_run_on();
    flags.repeated("--after", "FILE", query_.paths[1], "Recordings of several runs after");
    flags.let_values_run_on();
    declare_weight_flags(flags, query_);
    flags.text("-s,--sort", "KEYS", query_.sort,
               "Rows by these keys, as in report (default: symbol)");
    flags.offer_list_of(sort_key_names());
    flags.toggle("--children", query_.children, "Compare each row with all that it calls");
    flags.action("--no-children", "Compare each row's own weight (the default)",
                 [this] { query_.children = false; });
    flags.action("--inline", "Give inlined functions their own rows and frames",
                 [this] { query_.inlined = query_.view.filter.matches_inlined = true; });
    flags.action("--no-inline", "Do not let filters match inlined functions either",
                 [this] { query_.inlined = query_.view.filter.matches_inlined = false; });
    declare_naming_flags(flags, query_.input);
    declare_filter_flags(flags, query_.input, query_.view.filter);
    flags.choice("--format", query_.format,
                 {{"text", DiffFormat::kText},
                  {"json", DiffFormat::kJson},
                  {"svg", DiffFormat::kSvg},
                  {"markdown", DiffFormat::kMarkdown}},
                 "What to print (default: text)");
    flags.option("--percent-limit", "PERCENT", "Hide unchanged functions with a smaller share",
                 [this](const std::string& text) {
                   query_.render.percent_limit = parse_percent_limit(text);
                 });
    flags.choice(
        "--by", query_.basis,
        {{"auto", DiffBasis::kAuto}, {"amount", DiffBasis::kAmount}, {"share", DiffBasis::kShare}},
        "What to compare (default: amounts if both ran a command to its end, or else shares)");
    flags.option("--work", "BEFORE,AFTER",
                 "Compare per unit of work: how much a recording did, for each side or each file",
                 [this](const std::string& text) { query_.work = parse_work(text); });
    flags.option("--fail-above", "PERCENT",
                 "Exit with 3 if the total grew by more, and 4 if it is too noisy to tell",
                 [this](const std::string& text) { query_.fail_above = parse_gate_limit(text); });
    flags.text("-o,--output", "FILE", output_.path, "Write the comparison to this file");
    declare_spellings_of_perf(flags);
    flags.toggle("--stdio", output_.no_pager, "Do not use a pager");
    flags.toggle("-q,--quiet", query_.render.quiet, "Print no heading and no notes");
  }

  int run(const Context& context) override {
    const Console& console = context.console;
    settle_files();
    query_.input.keeps_arguments |= query_.format == DiffFormat::kText && !output_.is_file();
    query_.render.style = output_.style(console);
    ReadMeter meter(console, query_.all_paths());
    query_.input.progress = meter.progress();
    const DiffResult result = run_diff(query_, *context.kernel);
    meter.clear();
    output_.print(console, result.text, query_.format == DiffFormat::kText);
    if (!query_.render.quiet) output_.say(console, result.warnings, true);
    if (!result.verdict) return 0;
    console.out->flush();
    console.say(escape_controls(result.verdict->sentence));
    return result.verdict->gate.exit_status();
  }

 private:
  void compute(const std::string& method) {
    if (method != "delta" && method != "delta-abs") {
      throw UsageError("pmuprof diff does not have perf's --compute " + method,
                       "Each row has its change in percent; --by chooses amounts or shares.");
    }
    query_.basis = DiffBasis::kShare;
  }

  /// perf's diff gives -c, -C and -o other meanings than its report does, and than ours.
  void declare_spellings_of_perf(Flags& flags) {
    flags.option("--compute", "METHOD", "delta is --by share",
                 [this](const std::string& method) { compute(method); });
    flags.action("-p,--period", "The same as --by amount",
                 [this] { query_.basis = DiffBasis::kAmount; });
    const Flags::Setter comms = flags.setter_of("-c,--comms");
    const Flags::Setter cpus = flags.setter_of("-C,--cpu");
    flags.rename("-c,--comms", "--comms");
    flags.rename("-C,--cpu", "--cpu");
    flags.option(
        "-c", "TEXT", "--compute, or else --comms", [this, comms](const std::string& text) {
          const bool is_method = text == "delta" || text == "delta-abs" || text == "ratio" ||
                                 text == "cycles" || text.starts_with("wdiff");
          is_method ? compute(text) : comms(text);
        });
    flags.option(
        "-C", "LIST", "--cpu for numbers, or else --comms", [cpus, comms](const std::string& text) {
          (text.find_first_not_of("0123456789,- ") == std::string::npos ? cpus : comms)(text);
        });
  }

  void settle_files() {
    if (parse_unsigned(output_.path, 10)) {
      throw UsageError("-o names a file here, and is not perf's --order",
                       "For a file of that name, write ./" + output_.path + ".");
    }
    auto& [before, after] = query_.paths;
    if (before.empty() && after.empty()) {
      if (operands_.empty()) operands_ = {"perf.data.old", "perf.data"};
      if (operands_.size() != 2) {
        throw UsageError(
            "diff compares two recordings",
            "Run: pmuprof diff BEFORE AFTER, or give --before FILE... --after FILE...");
      }
      before = {operands_[0]};
      after = {operands_[1]};
    } else if (before.empty() || after.empty() || !operands_.empty()) {
      throw UsageError("--before and --after go together, and each file must follow one of them",
                       "Run: pmuprof diff --before FILE... --after FILE...");
    }
    const std::vector<std::string> files = query_.all_paths();
    for (const std::string& file : files) {
      if (file != "-" && access(file.c_str(), F_OK) != 0)
        throw_errno("cannot open " + file, "Run: pmuprof diff BEFORE AFTER");
    }
    if (std::ranges::count(files, "-") > 1) {
      throw UsageError("only one recording can come from standard input",
                       "Save the other to a file.");
    }
  }

  std::vector<std::string> operands_;
  DiffQuery query_;
  ResultOutput output_;
};

}  // namespace

std::unique_ptr<Subcommand> make_diff() { return std::make_unique<DiffCommand>(); }

}  // namespace pmuprof
