// From places in recorded code to functions. A name may be unknown; it is never a guess.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/ids.hpp"
#include "core/base/non_movable.hpp"
#include "core/base/warnings.hpp"
#include "core/process/module.hpp"
#include "symbolize/base/code.hpp"
#include "symbolize/base/source_place.hpp"
#include "symbolize/base/source_text.hpp"
#include "symbolize/symbolizer_options.hpp"

namespace pmuprof {

class SystemFiles;

/// Counts up from 0, so it can index a vector.
enum class FunctionId : std::uint32_t {};

struct Function {
  ModuleId module{};
  std::uint64_t start = 0;  ///< An ElfAddress in a user file, a recorded Address in the kernel.
  std::uint64_t size = 0;
};

/// Reads a module's symbols when it is first asked about. Not thread-safe.
class Symbolizer : NonMovable {
 public:
  /// `system` tells of the running kernel, and must outlive this.
  Symbolizer(const SystemFiles& system, SymbolizerOptions options);
  ~Symbolizer();

  /// Equal modules get the same id, which is not the one in their ModuleTable. Reads nothing.
  /// Add those without samples too: they tell of runtimes and their jitdump files.
  ModuleId add_module(const Module& module);
  [[nodiscard]] const Module& module(ModuleId id) const;

  /// The function at `offset` in a user file or in generated code. One function always gets the
  /// same id. Where several generated functions held the place in turn, it takes a `time`.
  std::optional<FunctionId> function_at(ModuleId module, FileOffset offset, Nanos time = 0);
  /// When each of those was put there, in order; empty if time makes no difference.
  std::vector<Nanos> code_changes_at(ModuleId module, FileOffset offset);
  /// The function at a recorded `address` in the kernel or one of its modules.
  std::optional<FunctionId> function_at(ModuleId module, Address address);

  /// The code at `offset` in a user file, if the file here can be trusted as for its names.
  std::optional<Code> code_at(ModuleId module, FileOffset offset);

  /// The bytes of a function of the kernel's, or of one that a runtime had generated at `time`.
  /// Empty if they cannot be had.
  std::string copy_code(FunctionId id, Nanos time);

  /// The variable that lies `distance` bytes, modulo 2^64, from the start of a map of a user
  /// file's code. `code_map` is that map's offset. Counting from there also reaches .bss.
  std::optional<Variable> variable_at(ModuleId module, FileOffset code_map, std::uint64_t distance);

  /// The line of the instruction at `offset` in a user file: in the innermost inlined function,
  /// if it is in any. These two remember no answers, so ask once for each address.
  SourceLine line_at(ModuleId module, FileOffset offset);
  InlinedCalls inlined_at(ModuleId module, FileOffset offset);
  /// The text of a file that those two have named, unless it may have been edited since the
  /// build.
  SourceText source_text(ModuleId module, std::string_view file);

  [[nodiscard]] Function function(FunctionId id) const;

  /// Demangled, without parameters, so overloads share a name though not an id. Empty for a
  /// function that only the unwind table knows. Lives as long as the symbolizer.
  std::string_view name(FunctionId id);
  /// With the parameters, which tell overloads apart.
  [[nodiscard]] std::string signature(FunctionId id) const;

  /// Why names are missing or in doubt, for the modules asked about so far.
  [[nodiscard]] const Warnings& warnings() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pmuprof
