#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "arch/base/architecture.hpp"
#include "symbolize/base/symbol_table.hpp"
#include "symbolize/unwind/code_reader.hpp"

namespace pmuprof {

/// Where one file's functions begin, and whom each calls. Each function is decoded once.
class CallSites {
 public:
  struct Call {
    FileOffset end{};                  ///< Where it returns to.
    std::optional<FileOffset> target;  ///< Nothing for a call through a pointer or a stub.
  };

  /// Both must outlive it.
  CallSites(const ElfFile& file, CodeReader& code, Architecture architecture);

  /// Nothing for code that .eh_frame does not cover.
  [[nodiscard]] std::optional<FileOffset> start_of_function(FileOffset offset) const;
  /// Those of the function that holds `offset`, in order.
  std::span<const Call> calls_around(FileOffset offset);
  /// On x86-64, how far that function's prologue takes the stack pointer below the frame pointer.
  std::uint64_t frame_size(FileOffset offset);

 private:
  [[nodiscard]] std::optional<Symbol> function_at(FileOffset offset) const;
  [[nodiscard]] std::optional<FileOffset> callee_at(std::optional<std::uint64_t> address) const;

  const ElfFile* file_;
  CodeReader* code_;
  Architecture architecture_;
  SymbolTable functions_;
  std::unordered_map<std::uint64_t, std::vector<Call>> calls_;
};

}  // namespace pmuprof
