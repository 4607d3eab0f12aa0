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

std::string with_tabs_expanded(std::string_view line) {
  constexpr std::size_t kTabWidth = 4;
  std::string text;
  for (const char letter : line)
    text.append(letter == '\t' ? kTabWidth - (text.size() % kTabWidth) : 1,
                letter == '\t' ? ' ' : letter);
  return escape_controls(text);
}

std::string joined_rows(const ListingRows& rows) {
  std::string text;
  for (const ListingRow& row : rows)
    text += row.text.substr(0, row.text.find_last_not_of(' ') + 1) + '\n';
  return text;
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
    const EventTally& tally = listing_->cost.self;
    const Measure& weight = view.weight;
    std::string name = listing_->function;
    if (!listing_->inlined_into.empty()) name += ", inlined into " + listing_->inlined_into;
    std::string text = heading_line("Function", name + " in " + listing_->binary, style());
    text += heading_line(
        "Weight",
        fmt::format("{}: {} in {}, {} ±{}{} of the recording{}; the shares below are of {}",
                    measure_title(view, weight), amount_text(weight, tally.weight),
                    count_of(tally.samples, "sample"), percent_text(weight.percent(tally.weight)),
                    points_text(weight.error(tally)),
                    weight.error_kind() == ErrorKind::kNoise ? " (sampling noise only)" : "",
                    has_calls() ? ", and " + percent_text(weight.percent(listing_->cost.total)) +
                                      " with its callees"
                                : "",
                    has_calls() ? "that total" : "this function"),
        style());
    for (const Warning& warning : listing_->warnings) {
      text += heading_line("Note", warning.message, style(), Tone::kWarm);
    }
    return text + '\n';
  }

  [[nodiscard]] std::string hottest_lines() const {
    std::vector<const ListedLine*> lines = listing_->hottest_lines();
    std::erase_if(lines, [](const ListedLine* line) { return line->with_calls == 0; });
    if (lines.empty()) return {};
    lines.resize(std::min(lines.size(), kHottestLines));
    std::size_t width = 0;
    for (const ListedLine* line : lines) width = std::max(width, label_of(*line).size());
    std::string text = title("Hottest lines");
    for (const ListedLine* line : lines)
      text += shares(line->cost) + "  " + source(*line, width) + '\n';
    return text + '\n';
  }

  [[nodiscard]] std::string title(std::string_view name) const {
    return style().paint(Tone::kStrong,
                         fmt::format("{0:>{2}}{1:>{2}}  {3}", "self", "total", kShareWidth, name)) +
           '\n';
  }

  [[nodiscard]] ListingRows source_rows() const {
    constexpr std::size_t kNeighbours = 3;
    constexpr std::size_t kShortFunction = 40;
    const std::vector<ListedLine>& lines = listing_->source;
    ListingRows rows;
    const ProfileLine* previous = nullptr;
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const ListedLine& line = lines[i];
      const std::size_t first = i - std::min(i, kNeighbours);
      const auto near =
          std::span(lines).subspan(first, std::min(lines.size(), i + kNeighbours + 1) - first);
      const bool is_warm =
          std::ranges::any_of(near, [](const ListedLine& each) { return each.cost.total > 0; });
      if (!is_warm && !options_->full && lines.size() > kShortFunction) continue;
      const std::string margin(2 * kShareWidth, ' ');
      if (previous == nullptr || previous->file != line.place.file) {
        rows.push_back({margin + "  " +
                        style().paint(Tone::kAccent, escape_controls(line.place.file.substr(
                                                         line.place.name_start)))});
      } else if (previous->number + 1 != line.place.number) {
        rows.push_back({margin + style().paint(Tone::kFaint, "      ⋯")});
      }
      previous = &line.place;
      rows.push_back(
          {shares(line.cost) +
               style().paint(Tone::kFaint, fmt::format(" {:>6}  ", line.place.number)) +
               style().paint(tone_of(line.with_calls), with_tabs_expanded(line.text.value_or(""))),
           line.with_calls});
    }
    return rows;
  }

  [[nodiscard]] ListingRows code_rows() const {
    const std::vector<bool> shown = rows_shown();
    const std::vector<ListedInstruction>& instructions = listing_->instructions;
    ListingRows rows;
    for (std::size_t i = 0; i < shown.size();) {
      if (!shown[i]) {
        const std::size_t first = i;
        while (i < shown.size() && !shown[i]) ++i;
        rows.push_back(
            {between(first, style().paint(Tone::kFaint, "⋯ " + count_of(i - first, "instruction") +
                                                            " without samples"))});
        continue;
      }
      if (!listing_->lines.empty() &&
          (i == 0 || !shown[i - 1] || instructions[i].line != instructions[i - 1].line))
        rows.push_back({source_row(i)});
      rows.push_back({instruction_row(i), instructions[i].cost.total});
      ++i;
    }
    return rows;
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
      if (i < count && listing_->instructions[i].cost.total == 0) continue;
      if (i - first_cold > 3 * kContext) {
        const std::size_t end = i == count ? count : i - kContext;
        for (std::size_t row = first_cold == 0 ? 0 : first_cold + kContext; row < end; ++row)
          shown[row] = false;
      }
      first_cold = i + 1;
    }
    return shown;
  }

  [[nodiscard]] bool has_calls() const {
    return listing_->cost.total > listing_->cost.self.weight * (1 + 1e-9);
  }

  [[nodiscard]] Tone tone_of(double weight) const {
    constexpr double kHotShare = 10;
    constexpr double kWarmShare = 2;
    const double percent = listing_->percent(weight);
    if (percent >= kHotShare) return Tone::kHot;
    return percent >= kWarmShare ? Tone::kWarm : Tone::kPlain;
  }

  [[nodiscard]] std::string share(double weight) const {
    const std::string text = weight > 0 ? percent_text(listing_->percent(weight)) : "";
    return style().paint(tone_of(weight), fmt::format("{:>{}}", text, kShareWidth));
  }

  [[nodiscard]] std::string shares(const ListedCost& cost) const {
    return share(cost.self.weight) + share(cost.total);
  }

  [[nodiscard]] std::string source(const ListedLine& line, std::size_t label_width) const {
    const std::string text = tidy_source(line);
    if (text.empty()) return style().paint(Tone::kAccent, label_of(line));
    return style().paint(Tone::kAccent, fmt::format("{:<{}}", label_of(line), label_width)) + "  " +
           style().paint(Tone::kStrong, text);
  }

  [[nodiscard]] std::string between(std::size_t index, const std::string& text) const {
    return std::string(kShareWidth + address_width_ + 3, ' ') +
           style().paint(Tone::kFaint, margin_.above(index)) + ' ' + text;
  }

  [[nodiscard]] std::string source_row(std::size_t index) const {
    const ListedInstruction& instruction = listing_->instructions[index];
    if (!instruction.line) return between(index, style().paint(Tone::kFaint, "no line"));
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
        share(instruction.cost.total) + "  " + style().paint(Tone::kFaint, place) + "     " +
        style().paint(tone_of(instruction.cost.total), spaced_instruction(instruction.text));
    if (!instruction.target_name.empty())
      text += style().paint(Tone::kGood, " <" + shortened(instruction.target_name) + ">");
    return text;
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
  if (options.quiet) return joined_rows(printer.code_rows());
  const std::string source = joined_rows(printer.source_rows());
  return printer.heading(view) + printer.hottest_lines() +
         (source.empty() ? "" : printer.title("Source") + source + '\n') +
         options.style.paint(Tone::kStrong, "  total  Instructions") + '\n' +
         joined_rows(printer.code_rows());
}

ListingRows listing_rows(const Listing& listing, const ListingOptions& options, bool of_source) {
  const ListingPrinter printer(listing, options);
  return of_source ? printer.source_rows() : printer.code_rows();
}

}  // namespace pmuprof
