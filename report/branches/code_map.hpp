#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>

#include "core/hwtrace/branch_record.hpp"
#include "report/resolve/resolver.hpp"

namespace pmuprof {

/// A function, or all of a binary's code that is in no known function.
struct Routine {
  std::uint32_t index = 0;  ///< Dense, from 0.
  std::string symbol;       ///< Empty if it has no name.
  std::string signature;    ///< With its parameters.
  std::string dso;          ///< Empty if it is in no map.
  std::string path;         ///< Of its binary.
  std::string label;        ///< Escaped, and never empty.
  bool is_function = false;
  bool is_stub = false;       ///< An entry of a PLT.
  bool is_cold_part = false;  ///< Split off from a function, whose frame it runs in.

  /// musl's is the whole C library, and so is not meant.
  [[nodiscard]] bool is_in_loader() const { return dso.starts_with("ld-linux"); }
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
  [[nodiscard]] bool in_kernel() const { return kind_of_address(address) == AddressKind::kKernel; }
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
  explicit CodeMap(Resolver& resolver) : resolver_(&resolver) {}

  /// Under the maps that the process has now.
  const CodeSite& site(Pid pid, Address address);
  /// Throws Error unless some site is in this binary.
  void require_binary(const std::string& dso) const;

 private:
  void describe(CodeSite& site, Location location);
  const Routine& routine_of(FrameId id, ModuleId module);

  Resolver* resolver_;
  Interner<std::array<std::uint64_t, 3>, std::uint32_t> site_numbers_;
  std::deque<CodeSite> sites_;
  std::map<FrameId, Routine> routines_;
};

}  // namespace pmuprof
