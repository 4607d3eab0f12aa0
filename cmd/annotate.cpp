#include <ostream>

#include "cmd/flags/profile_flags.hpp"
#include "cmd/subcommand.hpp"
#include "cmd/terminal/read_meter.hpp"
#include "cmd/terminal/terminal.hpp"
#include "core/sys/kernel.hpp"
#include "report/annotate/function_choice.hpp"
#include "report/annotate/listing_formats.hpp"
#include "symbolize/symbolizer.hpp"

namespace pmuprof {
namespace {

class AnnotateCommand final : public Subcommand {
 public:
  void declare(Flags& flags) override {
    flags.operands("SYMBOL", symbols_);
    flags.text("-i,--input", "FILE", load_.path, "The recording, or - (default: perf.data)");
    flags.repeated("-s,--symbol", "SYMBOL", symbols_, "The function (default: the heaviest)");
    declare_weight_flags(flags, load_, view_);
    declare_naming_flags(flags, load_);
    declare_filter_flags(flags, load_, view_.filter);
    flags.choice("--format", as_json_, {{"text", false}, {"json", true}},
                 "What to print (default: text)");
    flags.toggle("--full", render_.full, "Also show long stretches without samples");
    flags.toggle("--stdio", no_pager_, "Do not use a pager");
    flags.toggle("-q,--quiet", render_.quiet, "Print only the code");
  }

  int run(const Context& context) override {
    if (symbols_.size() > 1) {
      throw UsageError("annotate takes one function", "Put quotes around a name that has spaces.");
    }
    if (symbols_.empty() && view_.filter.symbols.size() == 1)
      std::swap(symbols_, view_.filter.symbols);
    try {
      annotate(context);
    } catch (const Error&) {
      if (!symbols_.empty()) refuse_recording_as_operand("annotate", symbols_.front());
      throw;
    }
    return 0;
  }

 private:
  void annotate(const Context& context) {
    const Console& console = context.console;
    load_.callers = false;
    view_.machine = context.kernel;
    ReadMeter meter(console, {&load_.path, 1});
    load_.progress = meter.progress();
    const Profile profile = load_profile(load_, *context.kernel);
    meter.clear();
    const View view = make_instruction_view(profile, view_);
    Symbolizer symbolizer(*context.kernel, options_after_reading(profile.info, load_.symfs));
    const Listing listing =
        make_listing(view, chosen_function(view, symbolizer, console), symbolizer);
    render_.style = output_style(console);
    const std::string text =
        as_json_ ? render_listing_json(view, listing) : render_listing_text(view, listing, render_);
    if (as_json_ || no_pager_) {
      *console.out << text;
    } else {
      page(console, text);
    }
  }

  [[nodiscard]] ChosenFunction chosen_function(const View& view, Symbolizer& symbolizer,
                                               const Console& console) const {
    try {
      return choose_function(view, symbols_.empty() ? "" : symbols_.front(), symbolizer);
    } catch (const Error&) {
      // The function may be in a binary that has gone or changed, which these tell of.
      Warnings warnings = view.profile->warnings;
      if (const auto& plan = view.profile->info.plan) {
        for (const Warning& fallback : plan->warnings) std::erase(warnings, fallback);
      }
      for (const Warning& warning : warnings) console.say(escape_controls(warning.message));
      throw;
    }
  }

  std::vector<std::string> symbols_;
  LoadOptions load_;
  ViewOptions view_;
  ListingOptions render_;
  bool as_json_ = false;
  bool no_pager_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_annotate() { return std::make_unique<AnnotateCommand>(); }

}  // namespace pmuprof
