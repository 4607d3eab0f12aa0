#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/ids.hpp"
#include "core/base/non_movable.hpp"
#include "symbolize/base/symbol_table.hpp"

namespace pmuprof {

/// The text of /proc/kallsyms, parsed. What it hands out points into it.
class Kallsyms : NonMovable {
 public:
  explicit Kallsyms(std::string text);

  /// True when it shows no address, as it does to a reader without the privilege.
  [[nodiscard]] bool hidden() const { return lines_.empty(); }
  /// Where a symbol of the kernel proper is.
  [[nodiscard]] std::optional<Address> address_of(std::string_view name) const;
  /// The functions of a module, or of the kernel proper if `module` is empty.
  [[nodiscard]] SymbolTable functions_of(std::string_view module) const;

 private:
  struct Line {
    std::uint64_t address = 0;
    char type = 0;
    std::string_view name;
    std::string_view module;
  };

  static std::optional<Line> parse(std::string_view text);
  [[nodiscard]] std::uint64_t end_of(std::size_t index) const;

  std::string text_;
  std::vector<Line> lines_;  ///< In address order.
};

}  // namespace pmuprof
