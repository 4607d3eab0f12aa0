#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "symbolize/base/debug_places.hpp"
#include "symbolize/base/function_list.hpp"
#include "symbolize/kernel/running_kernel.hpp"
#include "symbolize/symbolizer_options.hpp"

namespace pmuprof {

/// What all the modules of one recording share.
struct NamingContext {
  NamingContext(const SystemFiles& system, SymbolizerOptions given)
      : options(std::move(given)),
        places(users_debug_places(options.symfs)),
        kernel(system, options.kernel_release),
        files(&system) {}

  SymbolizerOptions options;
  DebugPlaces places;
  RunningKernel kernel;
  const SystemFiles* files;
  CaveatLog caveats;
};

/// The names of one binary: those that the recording carries, and those of the binary itself if it
/// is on this machine. Each is read on first need.
class ModuleNames {
 public:
  ModuleNames(Module module, NamingContext& context)
      : module_(std::move(module)), context_(&context) {}

  [[nodiscard]] const Module& module() const { return module_; }
  std::optional<Symbol> find(std::uint64_t position);
  /// Null if the binary is not here, or is the kernel.
  SymbolSource* user_file();
  /// The same, but its absence is a caveat even where the recording has the names.
  SymbolSource* user_file_for_source();
  std::string copy_kernel_code(const Symbol& function) {
    return local() != nullptr ? local()->copy_kernel_code(function) : "";
  }

 private:
  SymbolSource* local();
  SymbolSource* stored();
  OpenedSymbols open_local();
  void explain(bool found_function);

  Module module_;
  NamingContext* context_;
  std::optional<OpenedSymbols> local_;
  bool looked_for_stored_ = false;
  std::optional<StoredNames> stored_facts_;  ///< Without its functions.
  std::unique_ptr<FunctionList> stored_;
  bool used_stored_ = false;
};

}  // namespace pmuprof
