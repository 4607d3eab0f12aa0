#pragma once

#include <vector>

#include "core/perfdata/info/recording_info.hpp"
#include "symbolize/base/symbol_source.hpp"

namespace pmuprof {

/// The names that a recording brought with it.
class ListedSource final : public SymbolSource {
 public:
  /// `listed` must outlive it.
  explicit ListedSource(const ListedSymbols& listed) : table_(table_of(listed)) {}

  std::optional<Symbol> find(std::uint64_t position) override { return table_.find(position); }

 private:
  static SymbolTable table_of(const ListedSymbols& listed) {
    std::vector<Symbol> symbols;
    symbols.reserve(listed.symbols.size());
    for (const auto& [start, size, name] : listed.symbols)
      symbols.push_back({.start = start, .size = size, .name = name});
    return SymbolTable(symbols);
  }

  SymbolTable table_;
};

}  // namespace pmuprof
