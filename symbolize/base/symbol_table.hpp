#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace pmuprof {

/// How widely a symbol is known. Among aliases, the wider name is the more familiar one.
enum class SymbolBinding : std::uint8_t { kGlobal, kWeak, kLocal };

struct Symbol {
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  std::string_view name;  ///< As the linker spells it. Whoever made the table owns the text.
  SymbolBinding binding = SymbolBinding::kLocal;
  /// Nothing stated its size, so `size` is only the most that it can be.
  bool open_ended = false;
  bool is_resolver = false;  ///< An IFUNC: this code only chooses the function.

  [[nodiscard]] std::uint64_t end() const { return start + size; }
  [[nodiscard]] bool covers(std::uint64_t address) const { return address - start < size; }
};

/// Symbols in address order, with one name for each range.
class SymbolTable {
 public:
  SymbolTable() = default;
  /// An open-ended symbol stops at the next one; inside a sized one it is a label, and is dropped.
  explicit SymbolTable(const std::vector<Symbol>& symbols);

  /// The innermost symbol that covers `address`.
  [[nodiscard]] std::optional<Symbol> find(std::uint64_t address) const;
  /// Where the first symbol after `address` starts.
  [[nodiscard]] std::optional<std::uint64_t> next_start(std::uint64_t address) const;

  [[nodiscard]] const std::vector<Symbol>& symbols() const { return symbols_; }

 private:
  static constexpr std::size_t kNone = SIZE_MAX;

  void add(const Symbol& symbol);
  [[nodiscard]] std::size_t count_up_to(std::uint64_t address) const;
  [[nodiscard]] std::size_t innermost(std::size_t last, std::uint64_t address) const;

  std::vector<Symbol> symbols_;
  std::vector<std::uint64_t> starts_;   ///< Theirs, close together for searching.
  std::vector<std::size_t> enclosing_;  ///< For each symbol, the one that it starts in, or kNone.
};

}  // namespace pmuprof
