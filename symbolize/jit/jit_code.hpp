#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/perfdata/info/stored_names.hpp"
#include "core/process/module.hpp"
#include "symbolize/base/symbol_source.hpp"

namespace pmuprof {

/// The functions that one process generated. Several may have held one address, at different times.
class JitCode {
 public:
  void add(std::vector<StoredFunction> functions);
  [[nodiscard]] bool empty() const { return functions_.empty(); }

  /// All that ever held `address`. They stay where they are.
  [[nodiscard]] std::vector<const StoredFunction*> functions_at(std::uint64_t address) const;
  /// The one that held it at `time`, or with a `time` of 0 the only one that ever did; else null.
  [[nodiscard]] const StoredFunction* at(std::uint64_t address, Nanos time) const;
  /// When each was loaded, in order. Empty if all have one name, or if the log has no times.
  [[nodiscard]] std::vector<Nanos> changes_at(std::uint64_t address) const;

 private:
  std::multimap<std::uint64_t, StoredFunction> functions_;  ///< By start.
  std::uint64_t longest_ = 0;
};

/// Whether a runtime may have generated code in this module.
bool may_hold_jit_code(const Module& module);

bool is_jvm(const Module& module);

/// How to make the runtime that has mapped `module` name its code; nothing if it is no runtime, or
/// is a JVM, whose cure depends on how it was started.
std::optional<Caveat> jit_hint_for(const Module& module);

inline constexpr Caveat kUnknownRuntime{
    WarningCode::kJitUnnamed, "no names for generated code in",
    "have its runtime write a perf map or a jitdump; see pmuprof-symbols(7)"};

}  // namespace pmuprof
