// A static flame graph of any tree.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pmuprof {

/// A box with less than this of the whole is under a pixel wide, and is never drawn.
inline constexpr double kInvisibleShare = 1.0 / 1200;

/// Labels are dark, so a box's colour should be light.
struct FlameColour {
  std::uint8_t red = 0xd8;
  std::uint8_t green = 0xdc;
  std::uint8_t blue = 0xe2;
};

struct FlameBox {
  std::uint32_t parent = 0;
  std::string name;
  double value = 0;  ///< Its width, which includes its children's.
  FlameColour colour;
  std::string tooltip;
};

/// Any text may hold any bytes.
struct FlameGraph {
  std::string title;
  std::vector<std::string> notes;  ///< Paragraphs under the title.
  /// Box 0 is the root, and a parent comes before its children. Siblings are drawn by name.
  std::vector<FlameBox> boxes;
};

/// A warm colour that depends only on the name.
FlameColour flame_colour_of(std::string_view name);

/// An SVG document with no script. Boxes too narrow to see are left out. So are the deepest levels
/// of a graph that is very tall or crowded, which it then says.
std::string render_flame_svg(const FlameGraph& graph);

}  // namespace pmuprof
