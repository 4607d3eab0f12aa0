#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "symbolize/base/symbol_source.hpp"
#include "symbolize/binary/function_index.hpp"
#include "symbolize/dwarf/debug_info.hpp"
#include "symbolize/elf/debug_file.hpp"
#include "symbolize/elf/elf_file.hpp"

namespace pmuprof {

struct IndexedFunctions {
  FunctionIndex index;
  SegmentMap segments;
  bool is_stripped = false;
};

/// The functions of a program or library: from its symbols, its PLT and its unwind table.
class ElfSymbols : public SymbolSource {
 public:
  /// `path` is where `file` belongs, below symfs.
  ElfSymbols(std::unique_ptr<ElfFile> file, const std::string& path, DebugFileFinder finder);

  /// Gives a nameless function the name of the one symbol that does nothing but jump to it.
  void name_jump_targets();

  /// All that `find` can give, with no further need of the file.
  IndexedFunctions take_functions() &&;

  bool read_ahead(bool with_source) override;
  std::optional<Symbol> find(std::uint64_t position) override;
  [[nodiscard]] std::optional<Code> code_at(FileOffset offset) const override;
  std::optional<Variable> variable_at(FileOffset code_map, std::uint64_t distance) override;
  SourceLine line_at(FileOffset offset) override;
  InlinedCalls inlined_at(FileOffset offset) override;
  SourceOrigin origin_of(std::string_view source_file) override;
  [[nodiscard]] std::optional<Caveat> why_calls_are_missing() const override;
  [[nodiscard]] std::optional<Caveat> why_unnamed() const override;

 private:
  std::optional<Symbol> find_loaded(std::uint64_t address);
  void read_symbols();
  FunctionIndex make_index();
  DebugInfo* debug_info();
  std::string_view symbol_at(ElfAddress address);
  const SymbolTable& frames();
  const SymbolTable& stubs();
  [[nodiscard]] std::string_view name_of(const ElfImport& import) const;
  const SymbolTable& unsized();
  void spell_ada_names(std::vector<Symbol>& symbols);

  DebugFileFinder finder_;
  std::unique_ptr<ElfFile> file_;
  std::unique_ptr<ElfFile> debug_file_;
  std::optional<FunctionIndex> index_;  ///< If there is one, the tables below are not needed.
  SymbolTable symbols_;
  std::vector<ElfSection> plt_sections_;
  // Most lookups need none of these, so they are read on demand.
  std::optional<std::unique_ptr<DebugInfo>> debug_info_;
  std::optional<SymbolTable> frames_;
  std::optional<SymbolTable> stubs_;
  std::optional<SymbolTable> unsized_;
  std::optional<SymbolTable> variables_;
  std::deque<std::string> ada_names_;
  std::deque<std::string> stub_names_;
};

}  // namespace pmuprof
