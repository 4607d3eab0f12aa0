// Text for a terminal: how wide it is, how to shorten it, and colour.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace pmuprof {

enum class Tone : std::uint8_t { kPlain, kStrong, kFaint, kHot, kWarm, kGood, kAccent };

/// What the destination of some text can show. The default suits a file or a pipe.
struct TextStyle {
  std::size_t width = 0;  ///< In columns; 0 for no limit.
  bool colour = false;

  [[nodiscard]] std::string paint(Tone tone, std::string_view text) const;
};

/// `text` with control characters, and bytes that are not UTF-8, written as \xNN or \uNNNN. Names
/// come from the profiled program, and must not be able to drive the terminal or break a line.
std::string escape_controls(std::string_view text);

/// `text` as it was before TextStyle::paint.
std::string without_paint(std::string text);

/// The columns that escaped text takes.
std::size_t display_width(std::string_view text);

/// As much of escaped text as fits in `width` columns.
std::string_view start_of_width(std::string_view text, std::size_t width);

/// Escaped text cut to `width` columns by replacing its middle with an ellipsis.
std::string elide_middle(std::string_view text, std::size_t width);

/// "std::vector<…>::at". Unbalanced brackets, as of `operator<`, leave the name as it is.
std::string with_templates_elided(const std::string& name);
/// That on a terminal, and the whole name elsewhere.
std::string name_for(const TextStyle& style, const std::string& name);

/// Escaped text broken at spaces into lines of `width` columns, each ending in a newline. Those
/// after the first start with `indent` spaces. A width of 0 means one line.
std::string wrap(std::string_view text, std::size_t width, std::size_t indent);

}  // namespace pmuprof
