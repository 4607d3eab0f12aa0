#include "report/text/terminal_text.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

namespace pmuprof {
namespace {

/// One UTF-8 character, or one stray byte.
struct Glyph {
  utf8proc_int32_t code = 0;
  std::size_t bytes = 1;
  bool valid = true;
};

Glyph first_glyph(std::string_view text) {
  const auto* const bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t size = utf8proc_iterate(bytes, std::ssize(text), &code);
  if (size < 0) return {.code = *bytes, .valid = false};
  return {.code = code, .bytes = static_cast<std::size_t>(size)};
}

/// C0 and C1 controls, line separators, and the marks that reverse the direction of text.
bool is_control(utf8proc_int32_t code) {
  return utf8proc_category(code) == UTF8PROC_CATEGORY_CC || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

/// wcwidth would need a UTF-8 locale, which servers and containers often lack.
std::size_t columns_of(const Glyph& glyph) {
  return glyph.bytes == 1 ? 1 : static_cast<std::size_t>(utf8proc_charwidth(glyph.code));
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
  // With no early exit, the compiler checks many letters at once.
  std::uint8_t highest = 0;
  for (const char letter : text)
    highest = std::max(highest, static_cast<std::uint8_t>(letter - ' '));
  if (highest <= '~' - ' ') return std::string(text);
  std::string safe;
  safe.reserve(text.size());
  while (!text.empty()) {
    const Glyph glyph = first_glyph(text);
    if (glyph.valid && !is_control(glyph.code)) {
      safe += text.substr(0, glyph.bytes);
    } else {
      safe += glyph.bytes == 1 ? fmt::format("\\x{:02x}", glyph.code)
                               : fmt::format("\\u{:04x}", glyph.code);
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

std::string without_paint(std::string text) {
  for (std::size_t at = 0; (at = text.find('\x1b', at)) != std::string::npos;)
    text.erase(at, text.find('m', at) - at + 1);
  return text;
}

std::string_view start_of_width(std::string_view text, std::size_t width) {
  std::size_t end = 0;
  while (end < text.size()) {
    const Glyph glyph = first_glyph(text.substr(end));
    if (columns_of(glyph) > width) break;
    width -= columns_of(glyph);
    end += glyph.bytes;
  }
  return text.substr(0, end);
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
