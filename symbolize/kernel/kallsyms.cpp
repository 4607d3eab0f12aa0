#include "symbolize/kernel/kallsyms.hpp"

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"

namespace pmuprof {
namespace {

constexpr std::uint64_t kSmallestPage = 4096;

std::optional<SymbolBinding> binding_of_code(char type) {
  switch (type) {
    case 'T':
      return SymbolBinding::kGlobal;
    case 'W':
    case 'w':
      return SymbolBinding::kWeak;
    case 't':
      return SymbolBinding::kLocal;
    default:
      return std::nullopt;
  }
}

/// The linker script marks where each stretch of code begins and ends with a symbol of code's type.
bool is_section_marker(std::string_view name) {
  constexpr std::string_view kMarkers[] = {"_text", "_stext", "_etext", "_sinittext", "_einittext"};
  return std::ranges::count(kMarkers, name) != 0 ||
         (name.starts_with("__") && (name.ends_with("text_start") || name.ends_with("text_end")));
}

}  // namespace

Kallsyms::Kallsyms(std::string text) : text_(std::move(text)) {
  for (const std::string_view text_line : split(text_, '\n')) {
    const std::optional<Line> line = parse(text_line);
    if (line && line->address != 0) lines_.push_back(*line);
  }
  if (!std::ranges::is_sorted(lines_, {}, &Line::address)) {
    std::ranges::sort(lines_, {}, &Line::address);
  }
}

/// "ffffffffc0a01000 t name\t[module]"
std::optional<Kallsyms::Line> Kallsyms::parse(std::string_view text) {
  const std::size_t space = text.find(' ');
  if (space == std::string_view::npos || text.size() <= space + 3) return std::nullopt;
  const std::optional<std::uint64_t> address = parse_unsigned(text.substr(0, space), 16);
  if (!address) return std::nullopt;

  Line line{.address = *address, .type = text[space + 1], .name = text.substr(space + 3)};
  if (const std::size_t tab = line.name.find("\t["); tab != std::string_view::npos) {
    line.module = line.name.substr(tab + 2, line.name.size() - tab - 3);
    line.name = line.name.substr(0, tab);
  }
  return line;
}

std::optional<Address> Kallsyms::address_of(std::string_view name) const {
  const auto found = std::ranges::find_if(
      lines_, [&](const Line& line) { return line.module.empty() && line.name == name; });
  if (found == lines_.end()) return std::nullopt;
  return Address{found->address};
}

/// The list has no sizes. A function runs up to the next symbol of its module; the last one is
/// trusted only to the end of its page, since anything may lie beyond.
std::uint64_t Kallsyms::end_of(std::size_t index) const {
  const Line& line = lines_[index];
  while (index < lines_.size() && lines_[index].address == line.address) ++index;
  const std::uint64_t page_end = (line.address / kSmallestPage + 1) * kSmallestPage;
  if (index == lines_.size()) return page_end;
  const Line& next = lines_[index];
  return next.module == line.module ? next.address : std::min(next.address, page_end);
}

SymbolTable Kallsyms::functions_of(std::string_view module) const {
  std::vector<Symbol> symbols;
  for (std::size_t index = 0; index < lines_.size(); ++index) {
    const Line& line = lines_[index];
    const std::optional<SymbolBinding> binding = binding_of_code(line.type);
    if (line.module != module || !binding || is_section_marker(line.name)) continue;
    symbols.push_back({line.address, end_of(index) - line.address, line.name, *binding});
  }
  return SymbolTable(symbols);
}

}  // namespace pmuprof
