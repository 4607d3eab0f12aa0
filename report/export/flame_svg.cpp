#include "report/export/flame_svg.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {
namespace {

constexpr double kSvgWidth = 1200;
constexpr double kSvgMargin = 12;
constexpr double kSvgRow = 18;
constexpr double kSvgLetter = 6.7;  ///< The width of a column at the labels' size.
constexpr double kSvgNarrowest = 1;
constexpr std::size_t kSvgMostLevels = 80;
constexpr std::size_t kSvgMostBoxes = 10'000;

std::string xml_text(std::string_view text) {
  std::string safe = escape_controls(text);
  // Good UTF-8, but no XML document may hold them.
  for (const auto& [bytes, name] :
       {std::pair("\xef\xbf\xbe", "\\ufffe"), std::pair("\xef\xbf\xbf", "\\uffff")}) {
    for (auto at = safe.find(bytes); at != std::string::npos; at = safe.find(bytes, at)) {
      safe.replace(at, 3, name);
    }
  }
  std::string escaped;
  for (const char letter : safe) {
    if (letter == '&') {
      escaped += "&amp;";
    } else if (letter == '<' || letter == '>') {
      escaped += letter == '<' ? "&lt;" : "&gt;";
    } else {
      escaped += letter;
    }
  }
  return escaped;
}

struct BoxPlace {
  double left = 0;  ///< In the units of the values.
  std::uint32_t depth = 0;
};

std::vector<BoxPlace> place_boxes(const std::vector<FlameBox>& boxes) {
  std::vector<BoxPlace> places(boxes.size());
  if (boxes.empty()) return places;
  std::vector<std::uint32_t> order(boxes.size() - 1);
  std::iota(order.begin(), order.end(), 1);
  std::ranges::sort(order, [&](std::uint32_t a, std::uint32_t b) {
    return std::tie(boxes[a].parent, boxes[a].name, a) <
           std::tie(boxes[b].parent, boxes[b].name, b);
  });
  std::vector<double> taken(boxes.size());
  for (const std::uint32_t box : order) {
    const std::uint32_t parent = boxes[box].parent;
    places[box] = {places[parent].left + taken[parent], places[parent].depth + 1};
    taken[parent] += boxes[box].value;
  }
  return places;
}

/// For each level, how many of its boxes are wide enough to see.
std::vector<std::size_t> visible_by_level(const std::vector<FlameBox>& boxes,
                                          const std::vector<BoxPlace>& places, double scale) {
  std::vector<std::size_t> counts;
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    if (boxes[i].value * scale < kSvgNarrowest) continue;
    if (counts.size() <= places[i].depth) counts.resize(places[i].depth + 1);
    ++counts[places[i].depth];
  }
  return counts;
}

std::size_t levels_that_fit(const std::vector<std::size_t>& counts) {
  std::size_t levels = 0;
  for (std::size_t boxes = 0; levels < std::min(counts.size(), kSvgMostLevels); ++levels) {
    boxes += counts[levels];
    if (boxes > kSvgMostBoxes) break;
  }
  return levels;
}

/// "std::map<int, ns::Key>::at<long>" becomes "at".
std::string unqualified_name(std::string_view name) {
  std::string own;
  int depth = 0;
  for (const char letter : name) {
    const bool is_operator = own.ends_with("operator") || own.ends_with("operator<");
    if (letter == '<' && (depth > 0 || !is_operator)) {
      ++depth;
    } else if (depth > 0) {
      depth -= letter == '>' ? 1 : 0;
    } else if (letter == ':' && own.ends_with(':')) {
      own.clear();
    } else if (letter == '(' && !own.empty() && !is_operator) {
      break;
    } else {
      own += letter;
    }
  }
  return own.empty() ? std::string(name) : own;
}

std::string box_label(std::string_view name, std::size_t columns) {
  const std::string whole = escape_controls(name);
  return elide_middle(display_width(whole) <= columns ? whole : unqualified_name(whole), columns);
}

std::string box_element(const FlameBox& box, double x, double y, double width) {
  constexpr double kPadding = 3;
  constexpr double kFewestLetters = 4;
  std::string text = fmt::format(
      R"(<g><title>{}</title><rect x="{:.2f}" y="{:.0f}" width="{:.2f}" height="{:.0f}" rx="2" )"
      R"(fill="#{:02x}{:02x}{:02x}"/>)",
      xml_text(box.tooltip.empty() ? box.name : box.tooltip), x, y, width > 2 ? width - 0.6 : width,
      kSvgRow - 1, box.colour.red, box.colour.green, box.colour.blue);
  if (const double letters = (width - (2 * kPadding)) / kSvgLetter; letters >= kFewestLetters) {
    text += fmt::format(R"(<text x="{:.2f}" y="{:.1f}">{}</text>)", x + kPadding, y + 12.5,
                        xml_text(box_label(box.name, static_cast<std::size_t>(letters))));
  }
  return text + "</g>\n";
}

/// Moves `y` past what it writes.
std::string heading_elements(std::string_view title, const std::vector<std::string>& notes,
                             double& y) {
  constexpr auto kColumns = static_cast<std::size_t>((kSvgWidth - (2 * kSvgMargin)) / kSvgLetter);
  y += kSvgRow;
  std::string text = fmt::format(
      "<text x=\"{}\" y=\"{}\" font-size=\"15\" font-weight=\"bold\">{}</text>\n", kSvgMargin, y,
      xml_text(elide_middle(escape_controls(title), kColumns * 11 / 15)));
  y += 4;
  for (const std::string& note : notes) {
    const std::string lines = wrap(escape_controls(note), kColumns, 0);
    for (const std::string_view line : split(lines, '\n')) {
      y += kSvgRow - 3;
      text += fmt::format("<text x=\"{}\" y=\"{}\" fill=\"#59636e\">{}</text>\n", kSvgMargin, y,
                          xml_text(line));
    }
  }
  y += kSvgMargin;
  return text;
}

}  // namespace

FlameColour flame_colour_of(std::string_view name) {
  std::uint32_t hash = 2166136261;  // FNV-1a
  for (const char letter : name) hash = (hash ^ static_cast<std::uint8_t>(letter)) * 16777619;
  return {.red = static_cast<std::uint8_t>(244 + (hash % 12)),
          .green = static_cast<std::uint8_t>(155 + ((hash >> 8U) % 65)),
          .blue = static_cast<std::uint8_t>(105 + ((hash >> 16U) % 30))};
}

std::string render_flame_svg(const FlameGraph& graph) {
  const std::vector<FlameBox>& boxes = graph.boxes;
  const std::vector<BoxPlace> places = place_boxes(boxes);
  const double whole = boxes.empty() ? 0 : boxes.front().value;
  const double scale = whole > 0 ? (kSvgWidth - (2 * kSvgMargin)) / whole : 0;

  const std::vector<std::size_t> counts = visible_by_level(boxes, places, scale);
  const std::size_t levels = levels_that_fit(counts);
  std::vector<std::string> notes = graph.notes;
  if (levels < counts.size()) {
    notes.push_back(fmt::format("Only the top {} of {} levels are drawn.", levels, counts.size()));
  }

  double top = kSvgMargin / 2;
  std::string body = heading_elements(graph.title, notes, top);
  double bottom = top;
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    const double width = boxes[i].value * scale;
    if (width < kSvgNarrowest || places[i].depth >= levels) continue;
    const double y = top + (places[i].depth * kSvgRow);
    body += box_element(boxes[i], kSvgMargin + (places[i].left * scale), y, width);
    bottom = std::max(bottom, y + kSvgRow);
  }
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
                     R"(font-family="monospace" font-size="11" fill="#1f2328">
<rect width="100%" height="100%" fill="#fff"/>
{2}</svg>
)",
                     kSvgWidth, bottom + kSvgMargin, body);
}

}  // namespace pmuprof
