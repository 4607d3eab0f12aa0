#pragma once

#include <optional>
#include <vector>

#include "core/perfdata/info/recording_info.hpp"
#include "core/perfdata/info/stored_names.hpp"
#include "core/process/module.hpp"
#include "symbolize/base/symbol_source.hpp"

namespace pmuprof {

/// What a module's names are stored under.
std::string stored_name_key(const Module& module);

/// Functions that need no file behind them.
class FunctionList : public SymbolSource {
 public:
  explicit FunctionList(std::vector<StoredFunction> functions, bool stripped = false);

  std::optional<Symbol> find(std::uint64_t position) override;
  [[nodiscard]] std::optional<Caveat> why_unnamed() const override;

 private:
  std::vector<StoredFunction> functions_;  ///< By position, and then the longest first.
  SymbolTable table_;                      ///< By position.
  bool stripped_;
};

/// All that a recording's notes say of one module; nothing if they do not mention it.
std::optional<StoredNames> gather_stored_names(const std::vector<StoredNames>& notes,
                                               const Module& module);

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
