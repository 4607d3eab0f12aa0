#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "report/text/terminal_text.hpp"

namespace pmuprof {

/// Aligned columns that fit a terminal. Any text may go in: its control characters are escaped.
class Table {
 public:
  enum class Align : std::uint8_t { kLeft, kRight };

  struct Column {
    std::string title;  ///< If no column has one, there is no title line.
    Align align = Align::kLeft;
    /// On a narrow terminal its cells may be elided down to this width; 0 means never.
    std::size_t least_width = 0;
    /// If that is not enough, columns with a rank above 0 are left out, the highest first.
    int drop_rank = 0;
  };

  struct Cell {
    std::string text;
    Tone tone = Tone::kPlain;
    std::string lead;   ///< Drawn faint before the text, such as the lines of a tree.
    std::string brief;  ///< If given, it stands in for a text that does not fit.
  };

  explicit Table(std::vector<Column> columns);

  /// Missing cells are blank.
  void add_row(std::vector<Cell> cells);
  /// A line under the last row that starts at `column` and runs over those after it.
  void add_detail(std::size_t column, Cell cell);

  /// The titles of the columns that `render` leaves out for want of room.
  [[nodiscard]] std::vector<std::string> left_out(const TextStyle& style) const;
  [[nodiscard]] std::string render(const TextStyle& style) const;
  /// As GitHub and GitLab draw it, without the details.
  [[nodiscard]] std::string render_markdown() const;

 private:
  struct Detail {
    std::size_t column = 0;
    Cell cell;
  };

  struct Line {
    std::vector<Cell> cells;
    std::vector<Detail> details;
  };

  /// The width of each column; 0 for one that is left out.
  using Widths = std::vector<std::size_t>;

  void drop_columns(Widths& widths, std::size_t limit) const;
  [[nodiscard]] Widths fit(std::size_t limit) const;
  [[nodiscard]] std::string render_cells(const std::vector<Cell>& cells, const Widths& widths,
                                         const TextStyle& style) const;
  static std::string render_detail(const Detail& detail, const Widths& widths,
                                   const TextStyle& style);

  std::vector<Column> columns_;
  Widths natural_widths_;
  std::vector<Line> lines_;
};

/// Markdown that shows `text` as it is, and mentions nobody.
std::string markdown_text(std::string_view text);

/// A function's name, which gives up its template arguments first.
inline Table::Cell name_cell(const std::string& name, Tone tone = Tone::kPlain) {
  return {.text = name, .tone = tone, .brief = with_templates_elided(name)};
}

}  // namespace pmuprof
