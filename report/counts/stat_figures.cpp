#include "report/counts/stat_figures.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"

namespace pmuprof {
namespace {

std::string margin_percent_text(double percent) {
  if (percent < 0.005) return percent > 0 ? "0.01%" : "0%";
  int decimals = percent < 9.95 ? 1 : 0;
  if (percent < 0.995) decimals = 2;
  return fmt::format("{:.{}f}%", percent, decimals);
}

std::string estimate_text(const StatEvent& event, const Count& count, double value) {
  // However narrow its interval, an estimate keeps few digits; without one, two.
  constexpr double kLeastMargin = 1e-4;
  double margin = count.low && count.high ? (*count.high - *count.low) / 2 : value / 10;
  margin = std::max({margin, value * kLeastMargin, event.scale});
  const double divisor = event.unit == "ns" ? kMillisecond : 1;
  return "~" + rounded_to_margin(value / divisor, margin / divisor);
}

/// A refusal starts "cannot count cycles: ", which would set it apart from those of other events.
std::string_view bare_reason(const StatEvent& event) {
  const std::string_view reason = event.reason;
  const std::size_t end = reason.find(": ");
  const bool names_event = reason.starts_with("cannot count ") && end != std::string_view::npos &&
                           reason.substr(0, end).ends_with(event.name);
  return names_event ? reason.substr(end + 2) : reason;
}

bool share_a_reason(const StatEvent& a, const StatEvent& b) {
  return a.total.status == b.total.status && bare_reason(a) == bare_reason(b) && a.cure == b.cure;
}

/// "cycles, instructions:u (12 times)".
std::string names_sharing_reason(const std::vector<StatEvent>& events, const StatEvent& first) {
  std::vector<std::string> names;
  for (const StatEvent& event : events) {
    if (!share_a_reason(event, first)) continue;
    const auto times = std::ranges::count_if(events, [&](const StatEvent& other) {
      return other.name == event.name && share_a_reason(other, first);
    });
    std::string name = times > 1 ? fmt::format("{} ({} times)", event.name, times) : event.name;
    if (!contains(names, name)) names.push_back(std::move(name));
  }
  return join(names, ", ");
}

std::string labelled_note(std::string_view label, std::string_view text, const TextStyle& style) {
  std::string lines = wrap(std::string(label) + escape_controls(text), style.width, 2);
  if (!lines.starts_with(label)) return lines;
  return style.paint(Tone::kWarm, label) + lines.substr(label.size());
}

}  // namespace

std::string grouped_decimal(double value, int decimals) {
  std::string text = fmt::format("{:.{}f}", value, decimals);
  const std::size_t first_digit = text.starts_with('-') ? 1 : 0;
  for (std::size_t at = std::min(text.find('.'), text.size()); at > first_digit + 3; at -= 3)
    text.insert(at - 3, 1, ',');
  return text;
}

std::string with_grouping(std::string figure, bool grouped) {
  if (!grouped) std::erase(figure, ',');
  return figure;
}

std::string rounded_to_margin(double value, double margin) {
  if (margin <= 0 || !std::isfinite(margin)) return grouped_decimal(value, 0);
  // A margin as large as the value must not round it away.
  if (value != 0) margin = std::min(margin, std::abs(value));
  const double place = std::floor(std::log10(margin));
  const double step = std::pow(10, place);
  return grouped_decimal(std::round(value / step) * step, static_cast<int>(std::max(0.0, -place)));
}

std::string count_text(const StatEvent& event, const Count& count) {
  if (!count.value)
    return count.status == CountStatus::kNotSupported ? "not supported" : "not counted";
  const double value = *count.value;
  if (count.status == CountStatus::kScaled) return estimate_text(event, count, value);
  if (event.unit == "ns") return grouped_decimal(value / kMillisecond, 6);
  if (value == static_cast<double>(count.raw)) return with_commas(count.raw);
  return grouped_decimal(value, event.unit.empty() && value >= 100 ? 0 : 2);
}

std::string shown_unit(const StatEvent& event) { return event.unit == "ns" ? "ms" : event.unit; }

std::string margin_text(const Count& count) {
  const bool scaled = count.status == CountStatus::kScaled;
  if (!count.value || !count.low || !count.high) return scaled ? "±?" : "";
  if (*count.low == *count.high && !scaled) return {};
  if (*count.value <= 0) return "up to " + grouped_decimal(std::ceil(*count.high), 0);
  const double below = 100 * (*count.value - *count.low) / *count.value;
  const double above = 100 * (*count.high - *count.value) / *count.value;
  constexpr double kNearlyEven = 0.8;
  if (std::min(below, above) >= kNearlyEven * std::max(below, above))
    return "±" + margin_percent_text(std::max(below, above));
  return fmt::format("-{} +{}", margin_percent_text(below), margin_percent_text(above));
}

std::string running_share_text(const Count& count) {
  const double percent = 100 * count.ratio();
  return percent < 0.05 ? "<0.1%" : fmt::format("{:.1f}%", std::min(percent, 99.9));
}

std::string stat_paragraph(std::string_view text, Tone tone, const TextStyle& style) {
  std::string lines = wrap(escape_controls(text), style.width, 2);
  if (lines.ends_with('\n')) lines.pop_back();
  return style.paint(tone, lines) + '\n';
}

std::string stat_notes(const StatResult& result, const Warnings& warnings, const TextStyle& style) {
  std::string text;
  std::vector<const StatEvent*> explained;
  for (const StatEvent& event : result.events) {
    const auto alike = [&](const StatEvent* other) { return share_a_reason(event, *other); };
    if (event.total.value || event.reason.empty() || std::ranges::any_of(explained, alike))
      continue;
    // A cure may be one that has just been given, after some advice of its own.
    std::string_view cure = event.cure;
    for (const StatEvent* other : explained) {
      if (cure.ends_with('\n' + other->cure)) cure.remove_suffix(other->cure.size() + 1);
    }
    explained.push_back(&event);
    const bool supported = event.total.status != CountStatus::kNotSupported;
    text += labelled_note(
        supported ? "Not counted:" : "Not supported:",
        fmt::format(" {}: {}", names_sharing_reason(result.events, event), bare_reason(event)),
        style);
    for (const std::string_view line : split(cure, '\n'))
      text += wrap("  " + escape_controls(line), style.width, 2);
  }
  for (const Warning& warning : warnings) {
    const auto repeats = [&](const StatEvent* event) {
      return warning.message.find(bare_reason(*event)) != std::string::npos;
    };
    if (std::ranges::none_of(explained, repeats))
      text += labelled_note("Note:", " " + warning.message, style);
  }
  return text;
}

}  // namespace pmuprof
