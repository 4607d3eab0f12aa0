#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/interner.hpp"
#include "core/hwtrace/branch_record.hpp"
#include "core/process/process_table.hpp"
#include "report/resolve/source_label.hpp"
#include "symbolize/symbolizer.hpp"

namespace pmuprof {

/// On 64-bit x86 and Arm the kernel has the upper half of the addresses.
constexpr bool is_kernel_half(Address address) { return raw(address) >> 63U != 0; }

/// A function, or all of a binary's code that is in no known function.
struct Routine {
  std::uint32_t index = 0;  ///< Dense, from 0.
  std::string symbol;       ///< Empty if it has no name.
  std::string dso;          ///< Empty if it is in no map.
  std::string label;        ///< Escaped, and never empty.
  bool is_function = false;
  bool is_stub = false;       ///< An entry of a PLT.
  bool is_cold_part = false;  ///< Split off from a function, whose frame it runs in.
};

/// An address that a trace touches.
struct CodeSite {
  std::uint32_t index = 0;  ///< Dense, from 0.
  Address address{};
  const Routine* routine = nullptr;
  std::uint64_t position = 0;           ///< In its binary, wherever that was loaded.
  std::optional<std::uint64_t> offset;  ///< From the start of its function.
  std::string label;                    ///< "walk+0x1a". Escaped, and never empty.
  SourceLabel source;
  /// Of the instruction here, if the binary is at hand and it is a branch.
  BranchType type = BranchType::kUnknown;
  std::uint8_t length = 0;

  [[nodiscard]] bool is_entry() const { return offset == 0; }
  [[nodiscard]] bool in_kernel() const { return is_kernel_half(address); }
  /// With the address, where the label alone would stand for many.
  [[nodiscard]] std::string full_label() const;
  /// The name of its function or, outside any, its own.
  [[nodiscard]] std::string function_label() const {
    return routine->is_function ? routine->label : full_label();
  }
};

/// The kind of a branch whose source did not say.
BranchType type_between(const CodeSite& from, const CodeSite& to);

/// Looks each distinct address up once. What it hands out lives as long as it does.
class CodeMap : NonMovable {
 public:
  CodeMap(ProcessTable& processes, Symbolizer& symbolizer)
      : processes_(&processes), symbolizer_(&symbolizer) {}

  /// Under the maps that the process has now.
  const CodeSite& site(Pid pid, Address address);

 private:
  void describe(CodeSite& site, Location location);
  const Routine& routine_of(ModuleId module, std::optional<FunctionId> function);

  ProcessTable* processes_;
  Symbolizer* symbolizer_;
  Interner<std::array<std::uint64_t, 3>, std::uint32_t> site_numbers_;
  std::deque<CodeSite> sites_;
  std::map<std::pair<ModuleId, std::optional<FunctionId>>, Routine> routines_;
};

}  // namespace pmuprof
