#include "report/text/terminal_text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <vector>

#include <fmt/core.h>

namespace pmuprof {
namespace {

/// One UTF-8 character, or one stray byte.
struct Glyph {
  char32_t code = 0;
  std::size_t bytes = 1;
  bool valid = true;
};

struct CodeRange {
  char32_t first;
  char32_t last;
};

// wcwidth would need a UTF-8 locale, which servers and containers often lack.
constexpr std::array<CodeRange, 12> kDoubleWidth = {{{0x1100, 0x115f},
                                                     {0x2e80, 0x303e},
                                                     {0x3041, 0xa4cf},
                                                     {0xac00, 0xd7a3},
                                                     {0xf900, 0xfaff},
                                                     {0xfe30, 0xfe6f},
                                                     {0xff01, 0xff60},
                                                     {0xffe0, 0xffe6},
                                                     {0x1f300, 0x1f64f},
                                                     {0x1f680, 0x1f6ff},
                                                     {0x1f900, 0x1faff},
                                                     {0x20000, 0x3fffd}}};
constexpr std::array<CodeRange, 4> kZeroWidth = {
    {{0x300, 0x36f}, {0x200b, 0x200d}, {0x20d0, 0x20ff}, {0xfe00, 0xfe0f}}};
/// C0 and C1 controls, line separators, and the marks that reverse the direction of text.
constexpr std::array<CodeRange, 4> kControls = {
    {{0, 0x1f}, {0x7f, 0x9f}, {0x2028, 0x202e}, {0x2066, 0x2069}}};

bool in_ranges(char32_t code, std::span<const CodeRange> ranges) {
  return std::any_of(ranges.begin(), ranges.end(),
                     [code](CodeRange range) { return range.first <= code && code <= range.last; });
}

Glyph first_glyph(std::string_view text) {
  static constexpr std::array<char32_t, 5> kLeastCode = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {.code = lead};
  const Glyph stray{.code = lead, .valid = false};
  const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
  if (bytes < 2 || bytes > 4 || bytes > text.size()) return stray;
  char32_t code = lead & (0x7fU >> bytes);
  for (const char letter : text.substr(1, bytes - 1)) {
    const auto next = static_cast<unsigned char>(letter);
    if (std::countl_one(next) != 1) return stray;
    code = code << 6U | (next & 0x3fU);
  }
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  if (code < kLeastCode.at(bytes) || code > 0x10ffff || surrogate) return stray;
  return {.code = code, .bytes = bytes};
}

std::size_t columns_of(const Glyph& glyph) {
  if (glyph.code < kZeroWidth.front().first) return 1;
  if (in_ranges(glyph.code, kZeroWidth)) return 0;
  return in_ranges(glyph.code, kDoubleWidth) ? 2 : 1;
}

std::string_view escape_code(Tone tone) {
  static constexpr std::array<std::string_view, 7> kCodes = {"", "1", "2", "31", "33", "32", "36"};
  return kCodes.at(static_cast<std::size_t>(tone));
}

}  // namespace

std::string TextStyle::paint(Tone tone, std::string_view text) const {
  if (!colour || tone == Tone::kPlain || text.empty()) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", escape_code(tone), text);
}

std::string escape_controls(std::string_view text) {
  if (std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; }))
    return std::string(text);
  std::string safe;
  safe.reserve(text.size());
  while (!text.empty()) {
    const Glyph glyph = first_glyph(text);
    const auto code = static_cast<std::uint32_t>(glyph.code);
    if (glyph.valid && !in_ranges(glyph.code, kControls)) {
      safe += text.substr(0, glyph.bytes);
    } else {
      safe += glyph.bytes == 1 ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
    }
    text.remove_prefix(glyph.bytes);
  }
  return safe;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const Glyph glyph = first_glyph(text);
    width += columns_of(glyph);
    text.remove_prefix(glyph.bytes);
  }
  return width;
}

std::string elide_middle(std::string_view text, std::size_t width) {
  const std::size_t whole = display_width(text);
  if (whole <= width) return std::string(text);
  if (width == 0) return {};
  const std::size_t head = width / 2;
  const std::size_t tail_start = whole - (width - 1 - head);
  std::string before;
  std::string after;
  for (std::size_t column = 0; !text.empty();) {
    const Glyph glyph = first_glyph(text);
    if (column >= tail_start) after += text.substr(0, glyph.bytes);
    column += columns_of(glyph);
    if (column <= head) before += text.substr(0, glyph.bytes);
    text.remove_prefix(glyph.bytes);
  }
  return before + "…" + after;
}

std::string with_templates_elided(const std::string& name) {
  std::string brief;
  int depth = 0;
  for (const char letter : name) {
    // A bracket at the start opens a Rust type, which is what tells its methods apart.
    if (letter == '<' && !brief.empty()) {
      if (depth++ == 0) brief += "<…>";
    } else if (depth == 0) {
      brief += letter;
    } else if (letter == '>') {
      --depth;
    }
  }
  return depth == 0 ? brief : name;
}

std::string name_for(const TextStyle& style, const std::string& name) {
  return style.width == 0 ? name : with_templates_elided(name);
}

std::string wrap(std::string_view text, std::size_t width, std::size_t indent) {
  std::string lines;
  std::size_t column = 0;
  for (std::size_t start = 0; start < text.size();) {
    // A word is taken with the spaces before it, so that runs of spaces survive.
    const std::size_t letters = std::min(text.find_first_not_of(' ', start), text.size());
    const std::size_t end = std::min(text.find(' ', letters), text.size());
    if (width > 0 && column > indent &&
        column + display_width(text.substr(start, end - start)) > width) {
      lines += '\n' + std::string(indent, ' ');
      column = indent;
      start = letters;
    }
    lines += text.substr(start, end - start);
    column += display_width(text.substr(start, end - start));
    start = end;
  }
  return lines + '\n';
}

}  // namespace pmuprof
