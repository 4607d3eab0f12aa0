#include "symbolize/base/symbol_table.hpp"

#include <algorithm>
#include <tuple>

namespace pmuprof {
namespace {

/// Lowest for the alias that a programmer would have written: `read`, not `__GI___libc_read`.
auto alias_rank(const Symbol& symbol) {
  return std::tuple(symbol.binding == SymbolBinding::kLocal, symbol.name.find_first_not_of('_'),
                    symbol.binding, symbol.name.size(), symbol.name);
}

bool precedes_at_one_start(const Symbol& a, const Symbol& b) {
  if (a.open_ended != b.open_ended) return b.open_ended;
  if (a.size != b.size) return a.size > b.size;
  return alias_rank(a) < alias_rank(b);
}

}  // namespace

SymbolTable::SymbolTable(const std::vector<Symbol>& symbols) {
  // Sorting their places moves a third of the bytes.
  std::vector<std::pair<std::uint64_t, const Symbol*>> order;
  order.reserve(symbols.size());
  for (const Symbol& symbol : symbols) {
    if (symbol.size != 0) order.emplace_back(symbol.start, &symbol);
  }
  std::ranges::stable_sort(order, [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first : precedes_at_one_start(*a.second, *b.second);
  });
  symbols_.reserve(order.size());
  starts_.reserve(order.size());
  enclosing_.reserve(order.size());
  for (const auto& [start, symbol] : order) add(*symbol);
}

void SymbolTable::add(const Symbol& symbol) {
  std::size_t enclosing = kNone;
  if (!symbols_.empty()) {
    Symbol& last = symbols_.back();
    if (last.start == symbol.start && (last.open_ended || last.size == symbol.size)) return;
    if (last.open_ended) last.size = std::min(last.size, symbol.start - last.start);
    enclosing = innermost(symbols_.size() - 1, symbol.start);
  }
  if (symbol.open_ended && enclosing != kNone) return;
  symbols_.push_back(symbol);
  starts_.push_back(symbol.start);
  enclosing_.push_back(enclosing);
}

std::size_t SymbolTable::count_up_to(std::uint64_t address) const {
  if (starts_.empty()) return 0;
  // Unlike upper_bound, it has no branch to mispredict at each step.
  std::size_t first = 0;
  for (std::size_t left = starts_.size(); left > 1; left -= left / 2) {
    first += starts_[first + (left / 2)] <= address ? left / 2 : 0;
  }
  return first + (starts_[first] <= address ? 1 : 0);
}

std::size_t SymbolTable::innermost(std::size_t last, std::uint64_t address) const {
  while (last != kNone && !symbols_[last].covers(address)) last = enclosing_[last];
  return last;
}

std::optional<Symbol> SymbolTable::find(std::uint64_t address) const {
  const std::size_t count = count_up_to(address);
  const std::size_t index = count == 0 ? kNone : innermost(count - 1, address);
  if (index == kNone) return std::nullopt;
  return symbols_[index];
}

std::optional<std::uint64_t> SymbolTable::next_start(std::uint64_t address) const {
  const std::size_t count = count_up_to(address);
  if (count == symbols_.size()) return std::nullopt;
  return symbols_[count].start;
}

}  // namespace pmuprof
