#include <unistd.h>

#include <future>
#include <ostream>

#include "cmd/flags/profile_flags.hpp"
#include "cmd/subcommand.hpp"
#include "cmd/terminal/read_meter.hpp"
#include "cmd/terminal/terminal.hpp"
#include "core/sys/kernel.hpp"
#include "report/diff/diff_formats.hpp"

namespace pmuprof {
namespace {

enum class DiffFormat : std::uint8_t { kText, kJson, kSvg };

class DiffCommand final : public Subcommand {
 public:
  void declare(Flags& flags) override {
    flags.files("BEFORE AFTER", files_);
    declare_weight_flags(flags, load_, view_);
    declare_naming_flags(flags, load_);
    declare_filter_flags(flags, load_, view_.filter);
    flags.choice(
        "--format", format_,
        {{"text", DiffFormat::kText}, {"json", DiffFormat::kJson}, {"svg", DiffFormat::kSvg}},
        "What to print (default: text)");
    flags.option(
        "--percent-limit", "PERCENT", "Hide unchanged functions with a smaller share",
        [this](const std::string& text) { render_.percent_limit = parse_percent_limit(text); });
    flags.text("-o,--output", "FILE", output_, "Write the comparison to this file");
    flags.toggle("--stdio", no_pager_, "Do not use a pager");
    flags.toggle("-q,--quiet", render_.quiet, "Print no heading and no notes");
  }

  int run(const Context& context) override {
    const Console& console = context.console;
    settle_files();
    view_.machine = context.kernel;
    load_.inlined_for_filter = !view_.filter.symbols.empty();
    load_.callers = format_ == DiffFormat::kSvg;
    ReadMeter meter(console, files_);
    load_.progress = meter.progress();
    const auto load = [&](const std::string& path) {
      LoadOptions options = load_;
      options.path = path;
      return load_profile(options, *context.kernel);
    };
    std::future<Profile> loading = std::async(std::launch::async, load, files_[1]);
    const Profile before = load(files_[0]);
    const Profile after = loading.get();
    const ProfileDiff diff = diff_profiles(before, after, view_);
    meter.clear();

    const bool to_file = !output_.empty() && output_ != "-";
    if (!to_file) render_.style = output_style(console);
    if (to_file) {
      write_output_file(output_, render(diff));
    } else if (format_ == DiffFormat::kText && !no_pager_) {
      page(console, render(diff));
    } else {
      *console.out << render(diff);
    }
    // Every format carries the notes, but a partial file must not pass unnoticed down a pipe.
    if (render_.quiet || (!to_file && console.out_is_terminal)) return 0;
    for (const auto& [code, message] : diff.warnings) {
      if (code == WarningCode::kPartialFile) console.say(escape_controls(message));
    }
    return 0;
  }

 private:
  void settle_files() {
    if (files_.empty()) files_ = {"perf.data.old", "perf.data"};
    if (files_.size() != 2) {
      throw UsageError("diff compares two recordings", "Run: pmuprof diff BEFORE AFTER");
    }
    for (const std::string& file : files_) {
      if (file != "-" && access(file.c_str(), F_OK) != 0)
        throw_errno("cannot open " + file, "Run: pmuprof diff BEFORE AFTER");
    }
    if (files_[0] == "-" && files_[1] == "-") {
      throw UsageError("only one recording can come from standard input",
                       "Save the other to a file.");
    }
  }

  [[nodiscard]] std::string render(const ProfileDiff& diff) const {
    if (format_ == DiffFormat::kSvg) return render_diff_svg(diff);
    if (format_ == DiffFormat::kJson) return render_diff_json(diff, render_);
    return render_diff_text(diff, render_);
  }

  std::vector<std::string> files_;
  LoadOptions load_;
  ViewOptions view_;
  RenderOptions render_;
  DiffFormat format_ = DiffFormat::kText;
  std::string output_;
  bool no_pager_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_diff() { return std::make_unique<DiffCommand>(); }

}  // namespace pmuprof
