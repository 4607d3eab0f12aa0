#include <unistd.h>

#include "cmd/flags/profile_flags.hpp"
#include "cmd/subcommand.hpp"
#include "cmd/terminal/read_meter.hpp"
#include "cmd/terminal/result_output.hpp"
#include "report/diff/diff_query.hpp"

namespace pmuprof {
namespace {

class DiffCommand final : public Subcommand {
 public:
  void declare(Flags& flags) override {
    flags.files("BEFORE AFTER", query_.paths);
    declare_weight_flags(flags, query_);
    flags.text("-s,--sort", "KEYS", query_.sort,
               "Rows by these keys, as in report (default: symbol)");
    flags.offer_list_of(sort_key_names());
    declare_naming_flags(flags, query_.input);
    declare_filter_flags(flags, query_.input, query_.view.filter);
    flags.choice(
        "--format", query_.format,
        {{"text", DiffFormat::kText}, {"json", DiffFormat::kJson}, {"svg", DiffFormat::kSvg}},
        "What to print (default: text)");
    flags.option("--percent-limit", "PERCENT", "Hide unchanged functions with a smaller share",
                 [this](const std::string& text) {
                   query_.render.percent_limit = parse_percent_limit(text);
                 });
    flags.choice(
        "--by", query_.basis,
        {{"auto", DiffBasis::kAuto}, {"amount", DiffBasis::kAmount}, {"share", DiffBasis::kShare}},
        "What to compare (default: amounts if both ran a command to its end, or else shares)");
    flags.text("-o,--output", "FILE", output_.path, "Write the comparison to this file");
    flags.toggle("--stdio", output_.no_pager, "Do not use a pager");
    flags.toggle("-q,--quiet", query_.render.quiet, "Print no heading and no notes");
  }

  int run(const Context& context) override {
    const Console& console = context.console;
    settle_files();
    query_.input.keeps_arguments |= query_.format == DiffFormat::kText && !output_.is_file();
    query_.render.style = output_.style(console);
    ReadMeter meter(console, query_.paths);
    query_.input.progress = meter.progress();
    const QueryResult result = run_diff(query_, *context.kernel);
    meter.clear();
    output_.print(console, result.text, query_.format == DiffFormat::kText);
    if (!query_.render.quiet) output_.say(console, result.warnings, true);
    return 0;
  }

 private:
  void settle_files() {
    if (query_.paths.empty()) query_.paths = {"perf.data.old", "perf.data"};
    if (query_.paths.size() != 2) {
      throw UsageError("diff compares two recordings", "Run: pmuprof diff BEFORE AFTER");
    }
    for (const std::string& file : query_.paths) {
      if (file != "-" && access(file.c_str(), F_OK) != 0)
        throw_errno("cannot open " + file, "Run: pmuprof diff BEFORE AFTER");
    }
    if (query_.paths[0] == "-" && query_.paths[1] == "-") {
      throw UsageError("only one recording can come from standard input",
                       "Save the other to a file.");
    }
  }

  DiffQuery query_;
  ResultOutput output_;
};

}  // namespace

std::unique_ptr<Subcommand> make_diff() { return std::make_unique<DiffCommand>(); }

}  // namespace pmuprof
