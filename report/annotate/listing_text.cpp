#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/annotate/annotate_query.hpp"
#include "report/annotate/loop_margin.hpp"
#include "report/profile/render/figures.hpp"
#include "report/profile/render/text_heading.hpp"

namespace pmuprof {
namespace {

constexpr std::size_t kShareWidth = 7;
constexpr std::size_t kHottestLines = 5;
/// Instructions shown on either side of one with samples.
constexpr std::size_t kContext = 12;

std::string tidy_source(const ListedLine& line) {
  std::string text(trim(line.text.value_or("")));
  std::ranges::replace(text, '\t', ' ');
  return escape_controls(text);
}

/// Lines up the operands.
std::string spaced_instruction(std::string_view text) {
  const std::size_t space = text.find(' ');
  if (space == std::string_view::npos) return std::string(text);
  return fmt::format("{:<7}{}", text.substr(0, space), text.substr(space));
}

class ListingPrinter : NonMovable {
 public:
  ListingPrinter(const Listing& listing, const ListingOptions& options)
      : listing_(&listing),
        options_(&options),
        margin_(listing),
        address_width_(fmt::format("{:x}", raw(listing.instructions.back().address)).size()) {}

  [[nodiscard]] std::string heading(const View& view) const {
    const EventTally& tally = listing_->tally;
    const Measure& weight = view.weight;
    std::string name = listing_->function;
    if (!listing_->inlined_into.empty()) name += ", inlined into " + listing_->inlined_into;
    std::string text = heading_line("Function", name + " in " + listing_->binary, style());
    text += heading_line(
        "Weight",
        fmt::format(
            "{}: {} in {}, {} ±{}{} of the recording; the shares below are of this function",
            measure_title(view, weight), amount_text(weight, tally.weight),
            count_of(tally.samples, "sample"), percent_text(weight.percent(tally.weight)),
            points_text(weight.error(tally)),
            weight.error_kind() == ErrorKind::kNoise ? " (sampling noise only)" : ""),
        style());
    for (const Warning& warning : listing_->warnings) {
      text += heading_line("Note", warning.message, style(), Tone::kWarm);
    }
    return text + '\n';
  }

  [[nodiscard]] std::string hottest_lines() const {
    std::vector<ListedLine> lines = listing_->lines;
    std::erase_if(lines, [](const ListedLine& line) { return line.tally.samples == 0; });
    if (lines.empty()) return {};
    std::ranges::stable_sort(lines, std::greater(),
                             [](const ListedLine& line) { return line.tally.weight; });
    lines.resize(std::min(lines.size(), kHottestLines));
    std::size_t width = 0;
    for (const ListedLine& line : lines) width = std::max(width, label_of(line).size());
    std::string text = style().paint(Tone::kStrong, "Hottest lines") + '\n';
    for (const ListedLine& line : lines) {
      text += share(line.tally) + "  " + source(line, width) + '\n';
    }
    return text + '\n';
  }

  [[nodiscard]] std::string code() const {
    const std::vector<bool> shown = rows_shown();
    const std::vector<ListedInstruction>& instructions = listing_->instructions;
    std::string text;
    for (std::size_t i = 0; i < shown.size();) {
      if (!shown[i]) {
        const std::size_t first = i;
        while (i < shown.size() && !shown[i]) ++i;
        text +=
            between(first, style().paint(Tone::kFaint, "⋯ " + count_of(i - first, "instruction") +
                                                           " without samples"));
        continue;
      }
      if (i == 0 || !shown[i - 1] || instructions[i].line != instructions[i - 1].line)
        text += source_row(i);
      text += instruction_row(i++);
    }
    return text;
  }

 private:
  [[nodiscard]] const TextStyle& style() const { return options_->style; }
  static std::string label_of(const ListedLine& line) {
    return escape_controls(line.place.label());
  }

  /// Short stretches without samples are kept, since hiding them would save nothing.
  [[nodiscard]] std::vector<bool> rows_shown() const {
    const std::size_t count = listing_->instructions.size();
    std::vector<bool> shown(count, true);
    std::size_t first_cold = 0;
    for (std::size_t i = 0; i <= count && !options_->full; ++i) {
      if (i < count && listing_->instructions[i].tally.samples == 0) continue;
      if (i - first_cold > 3 * kContext) {
        const std::size_t end = i == count ? count : i - kContext;
        for (std::size_t row = first_cold == 0 ? 0 : first_cold + kContext; row < end; ++row)
          shown[row] = false;
      }
      first_cold = i + 1;
    }
    return shown;
  }

  [[nodiscard]] Tone tone_of(const EventTally& tally) const {
    constexpr double kHotShare = 10;
    constexpr double kWarmShare = 2;
    const double percent = listing_->percent(tally);
    if (percent >= kHotShare) return Tone::kHot;
    return percent >= kWarmShare ? Tone::kWarm : Tone::kPlain;
  }

  [[nodiscard]] std::string share(const EventTally& tally) const {
    const std::string text = tally.samples > 0 ? percent_text(listing_->percent(tally)) : "";
    return style().paint(tone_of(tally), fmt::format("{:>{}}", text, kShareWidth));
  }

  [[nodiscard]] std::string source(const ListedLine& line, std::size_t label_width) const {
    const std::string text = tidy_source(line);
    if (text.empty()) return style().paint(Tone::kAccent, label_of(line));
    return style().paint(Tone::kAccent, fmt::format("{:<{}}", label_of(line), label_width)) + "  " +
           style().paint(Tone::kStrong, text);
  }

  [[nodiscard]] std::string between(std::size_t index, const std::string& text) const {
    return std::string(kShareWidth + address_width_ + 3, ' ') +
           style().paint(Tone::kFaint, margin_.above(index)) + ' ' + text + '\n';
  }

  [[nodiscard]] std::string source_row(std::size_t index) const {
    const ListedInstruction& instruction = listing_->instructions[index];
    if (!instruction.line)
      return listing_->lines.empty() ? "" : between(index, style().paint(Tone::kFaint, "no line"));
    std::string text = source(listing_->lines[*instruction.line], 0);
    if (!instruction.inlined.empty())
      text += style().paint(Tone::kFaint, "  (in " + shortened(instruction.inlined) + ")");
    return between(index, text);
  }

  [[nodiscard]] std::string instruction_row(std::size_t index) const {
    const ListedInstruction& instruction = listing_->instructions[index];
    const std::string place =
        fmt::format("{:>{}x} {}", raw(instruction.address), address_width_, margin_.beside(index));
    std::string text =
        share(instruction.tally) + "  " + style().paint(Tone::kFaint, place) + "     " +
        style().paint(tone_of(instruction.tally), spaced_instruction(instruction.text));
    if (!instruction.target_name.empty())
      text += style().paint(Tone::kGood, " <" + shortened(instruction.target_name) + ">");
    return text + '\n';
  }

  [[nodiscard]] std::string shortened(std::string_view name) const {
    constexpr std::size_t kLongestName = 60;
    return style().width == 0
               ? escape_controls(name)
               : elide_middle(with_templates_elided(escape_controls(name)), kLongestName);
  }

  const Listing* listing_;
  const ListingOptions* options_;
  LoopMargin margin_;
  std::size_t address_width_;
};

}  // namespace

std::string render_listing_text(const View& view, const Listing& listing,
                                const ListingOptions& options) {
  const ListingPrinter printer(listing, options);
  return options.quiet ? printer.code()
                       : printer.heading(view) + printer.hottest_lines() + printer.code();
}

}  // namespace pmuprof
