#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/perfdata/info/stored_names.hpp"
#include "core/process/module.hpp"
#include "symbolize/kernel/kallsyms.hpp"
#include "symbolize/kernel/kernel_cache.hpp"

namespace pmuprof {

class SystemFiles;

/// Names the addresses of the kernel that is being recorded.
class LiveKernel {
 public:
  explicit LiveKernel(const SystemFiles& system);

  /// Unless it `may_be_slow`, it answers only from what has been read or cached before.
  std::optional<StoredFunction> find(const Module& module, std::uint64_t address, bool may_be_slow);

 private:
  const SymbolTable& functions_of(const Module& module);

  const SystemFiles* system_;
  std::string boot_id_;
  std::optional<KernelCache> cache_;
  std::unique_ptr<Kallsyms> kallsyms_;
  std::map<std::string, SymbolTable> tables_;  ///< By module's path.
};

}  // namespace pmuprof
