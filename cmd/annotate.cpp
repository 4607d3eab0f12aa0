#include "cmd/flags/profile_flags.hpp"
#include "cmd/subcommand.hpp"
#include "cmd/terminal/read_meter.hpp"
#include "cmd/terminal/result_output.hpp"
#include "report/annotate/annotate_query.hpp"

namespace pmuprof {
namespace {

class AnnotateCommand final : public Subcommand {
 public:
  void declare(Flags& flags) override {
    flags.operands("SYMBOL", symbols_);
    flags.text("-i,--input", "FILE", query_.input.path, "The recording, or - (default: perf.data)");
    flags.repeated("-s,--symbol", "SYMBOL", symbols_, "The function (default: the heaviest)");
    declare_weight_flags(flags, query_);
    declare_naming_flags(flags, query_.input);
    declare_source_flag(flags, query_.input);
    declare_filter_flags(flags, query_.input, query_.view.filter);
    flags.choice("--format", query_.as_json, {{"text", false}, {"json", true}},
                 "What to print (default: text)");
    flags.toggle("--full", query_.render.full, "Also show long stretches without samples");
    flags.toggle("--stdio", output_.no_pager, "Do not use a pager");
    flags.toggle("-q,--quiet", query_.render.quiet, "Print only the code");
  }

  int run(const Context& context) override {
    if (symbols_.size() > 1) {
      throw UsageError("annotate takes one function", "Put quotes around a name that has spaces.");
    }
    const Console& console = context.console;
    if (!symbols_.empty()) query_.function = symbols_.front();
    query_.input.keeps_arguments |= !query_.as_json;
    query_.render.style = output_.style(console);
    ReadMeter meter(console, {&query_.input.path, 1});
    query_.input.progress = meter.progress();
    Warnings clues;
    try {
      const std::string text = run_annotate(query_, *context.kernel, clues);
      meter.clear();
      output_.print(console, text, !query_.as_json);
    } catch (const Error&) {
      meter.clear();
      output_.say(console, clues, false);
      if (!symbols_.empty()) refuse_recording_as_operand("annotate", symbols_.front());
      throw;
    }
    return 0;
  }

 private:
  std::vector<std::string> symbols_;
  AnnotateQuery query_;
  ResultOutput output_;
};

}  // namespace

std::unique_ptr<Subcommand> make_annotate() { return std::make_unique<AnnotateCommand>(); }

}  // namespace pmuprof
