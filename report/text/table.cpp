#include "report/text/table.hpp"

#include <algorithm>
#include <optional>
#include <span>

namespace pmuprof {
namespace {

constexpr std::size_t kColumnGap = 2;

/// Where a column after these would start.
std::size_t next_column_start(std::span<const std::size_t> widths) {
  std::size_t start = 0;
  for (const std::size_t width : widths) start += width > 0 ? width + kColumnGap : 0;
  return start;
}

bool columns_fit(std::span<const std::size_t> widths, std::size_t limit) {
  return next_column_start(widths) <= limit + kColumnGap;
}

std::size_t cell_width(const Table::Cell& cell) {
  return display_width(cell.lead) + display_width(cell.text);
}

/// The lead is only cut once the text is down to half of the room.
Table::Cell shortened_cell(Table::Cell cell, std::size_t width) {
  if (cell_width(cell) > width && !cell.brief.empty()) cell.text = escape_controls(cell.brief);
  const std::size_t kept = std::min(display_width(cell.text), (width + 1) / 2);
  cell.lead = elide_middle(cell.lead, width - kept);
  cell.text = elide_middle(cell.text, width - display_width(cell.lead));
  return cell;
}

std::string paint_cell(const Table::Cell& cell, const TextStyle& style) {
  return style.paint(Tone::kFaint, cell.lead) + style.paint(cell.tone, cell.text);
}

}  // namespace

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)) {
  for (Column& column : columns_) {
    column.title = escape_controls(column.title);
    natural_widths_.push_back(display_width(column.title));
  }
}

void Table::add_row(std::vector<Cell> cells) {
  cells.resize(columns_.size());
  for (std::size_t i = 0; i < cells.size(); ++i) {
    cells[i].text = escape_controls(cells[i].text);
    natural_widths_[i] = std::max(natural_widths_[i], cell_width(cells[i]));
  }
  lines_.push_back({.cells = std::move(cells)});
}

void Table::add_detail(std::size_t column, Cell cell) {
  if (lines_.empty()) add_row({});
  cell.text = escape_controls(cell.text);
  lines_.back().details.push_back({std::min(column, columns_.size()), std::move(cell)});
}

void Table::drop_columns(Widths& widths, std::size_t limit) const {
  while (!columns_fit(widths, limit)) {
    std::optional<std::size_t> victim;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const int rank_to_beat = victim ? columns_[*victim].drop_rank : 1;
      if (widths[i] > 0 && columns_[i].drop_rank >= rank_to_beat) victim = i;
    }
    if (!victim) return;
    widths[*victim] = 0;
  }
}

/// Starts from the least that each column needs, and shares out the spare room evenly.
Table::Widths Table::fit(std::size_t limit) const {
  Widths widths = natural_widths_;
  if (limit == 0) return widths;
  for (std::size_t i = 0; i < widths.size(); ++i) {
    if (columns_[i].least_width > 0) widths[i] = std::min(widths[i], columns_[i].least_width);
  }
  drop_columns(widths, limit);
  for (bool grew = true; grew;) {
    grew = false;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (widths[i] == 0 || widths[i] == natural_widths_[i]) continue;
      if (!columns_fit(widths, limit - 1)) return widths;
      ++widths[i];
      grew = true;
    }
  }
  return widths;
}

std::vector<std::string> Table::left_out(const TextStyle& style) const {
  const Widths widths = fit(style.width);
  std::vector<std::string> titles;
  for (std::size_t i = 0; i < widths.size(); ++i) {
    if (widths[i] == 0 && natural_widths_[i] > 0) titles.push_back(columns_[i].title);
  }
  return titles;
}

std::string Table::render_cells(const std::vector<Cell>& cells, const Widths& widths,
                                const TextStyle& style) const {
  std::string line;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (widths[i] == 0) continue;
    const Cell cell = shortened_cell(cells[i], widths[i]);
    const std::size_t padding = widths[i] - cell_width(cell);
    const bool right = columns_[i].align == Align::kRight;
    line.append(right ? padding : 0, ' ');
    line += paint_cell(cell, style);
    line.append((right ? 0 : padding) + kColumnGap, ' ');
  }
  line.erase(line.find_last_not_of(' ') + 1);
  return line + '\n';
}

std::string Table::render_detail(const Detail& detail, const Widths& widths,
                                 const TextStyle& style) {
  const std::size_t start = next_column_start(std::span(widths).first(detail.column));
  const std::size_t room = style.width > start ? style.width - start : cell_width(detail.cell);
  return std::string(start, ' ') + paint_cell(shortened_cell(detail.cell, room), style) + '\n';
}

std::string markdown_text(std::string_view text) {
  std::string out;
  for (const char letter : escape_controls(text)) {
    if (std::string_view("\\`*_[]<>|~&$").find(letter) != std::string_view::npos) out += '\\';
    out += letter;
    // An escape does not keep these from linking to a user or an issue.
    if (letter == '@' || letter == '#') out += "&#8203;";
  }
  return out;
}

std::string Table::render_markdown() const {
  std::string text = "|";
  for (const Column& column : columns_) text += ' ' + markdown_text(column.title) + " |";
  text += "\n|";
  for (const Column& column : columns_) text += column.align == Align::kRight ? "--:|" : "---|";
  for (const Line& line : lines_) {
    text += "\n|";
    for (const Cell& cell : line.cells) text += ' ' + markdown_text(cell.text) + " |";
  }
  return text + '\n';
}

std::string Table::render(const TextStyle& style) const {
  const Widths widths = fit(style.width);
  std::vector<Cell> titles;
  bool titled = false;
  for (const Column& column : columns_) {
    titles.push_back({column.title, Tone::kStrong});
    titled = titled || !column.title.empty();
  }
  std::string text = titled ? render_cells(titles, widths, style) : "";
  for (const Line& line : lines_) {
    text += render_cells(line.cells, widths, style);
    for (const Detail& detail : line.details) text += render_detail(detail, widths, style);
  }
  return text;
}

}  // namespace pmuprof
