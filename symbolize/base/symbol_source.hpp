#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/non_movable.hpp"
#include "core/base/warnings.hpp"
#include "symbolize/base/code.hpp"
#include "symbolize/base/source_place.hpp"
#include "symbolize/base/source_text.hpp"
#include "symbolize/base/symbol_table.hpp"

namespace pmuprof {

/// Why some names are missing or may be wrong. It is shown as "`effect` MODULES: `reason`".
struct Caveat {
  WarningCode code;
  std::string_view effect;
  std::string_view reason;
};

inline constexpr Caveat kStrippedFile{WarningCode::kStrippedFile, "some names are missing in",
                                      "stripped; install the debug symbols"};

/// Gathers caveats into one warning for each kind, however many modules share it.
class CaveatLog {
 public:
  void add(const Caveat& caveat, const std::string& module);
  [[nodiscard]] const Warnings& warnings() const { return warnings_; }

 private:
  struct Kind {
    std::string_view reason;
    std::vector<std::string> modules;
  };

  Warnings warnings_;
  std::vector<Kind> kinds_;  ///< For each warning.
};

/// The functions of one module.
class SymbolSource : NonMovable {
 public:
  virtual ~SymbolSource() = default;

  /// Does now the slow work of the first lookups: of names, or of lines and inlined calls too.
  /// Returns whether those were asked for and exist.
  virtual bool read_ahead(bool /*with_source*/) { return false; }
  /// `position` is a FileOffset in a user file and a recorded Address in the kernel.
  virtual std::optional<Symbol> find(std::uint64_t position) = 0;
  [[nodiscard]] virtual std::optional<Code> code_at(FileOffset /*offset*/) const {
    return std::nullopt;
  }
  [[nodiscard]] virtual std::string copy_kernel_code(const Symbol& /*function*/) const {
    return {};
  }
  /// As Symbolizer::variable_at.
  virtual std::optional<Variable> variable_at(FileOffset /*code_map*/, std::uint64_t /*distance*/) {
    return std::nullopt;
  }
  virtual SourceLine line_at(FileOffset /*offset*/) { return {}; }
  virtual InlinedCalls inlined_at(FileOffset /*offset*/) { return {}; }
  virtual SourceOrigin origin_of(std::string_view /*source_file*/) { return {}; }
  /// What to tell the user when `inlined_at` has left calls out.
  [[nodiscard]] virtual std::optional<Caveat> why_calls_are_missing() const { return std::nullopt; }
  /// What to tell the user when `find` has no name to give.
  [[nodiscard]] virtual std::optional<Caveat> why_unnamed() const { return std::nullopt; }
};

struct OpenedSymbols {
  std::unique_ptr<SymbolSource> source;  ///< Null when there are none that can be trusted.
  std::optional<Caveat> caveat;
};

}  // namespace pmuprof
