#include "symbolize/kernel/live_kernel.hpp"

#include "core/sys/system_files.hpp"
#include "symbolize/kernel/running_kernel.hpp"

namespace pmuprof {

LiveKernel::LiveKernel(const SystemFiles& system)
    : system_(&system), boot_id_(current_boot_id(system)), cache_(KernelCache::open(boot_id_)) {}

std::optional<StoredFunction> LiveKernel::find(const Module& module, std::uint64_t address,
                                               bool may_be_slow) {
  if (module.anchor == Address{}) return std::nullopt;  // Addresses are hidden from this user.
  const bool is_cached = cache_ && module.kind == ModuleKind::kKernel;
  if (!is_cached && !kallsyms_ && !may_be_slow) return std::nullopt;
  const std::optional<Symbol> symbol =
      is_cached ? cache_->find(address) : functions_of(module).find(address);
  if (!symbol) return std::nullopt;
  return StoredFunction{symbol->start, symbol->start, symbol->size, 0, std::string(symbol->name)};
}

const SymbolTable& LiveKernel::functions_of(const Module& module) {
  if (!kallsyms_) {
    kallsyms_ = std::make_unique<Kallsyms>(system_->read_file("/proc/kallsyms").value_or(""));
  }
  const auto [known, is_new] = tables_.try_emplace(module.path);
  if (!is_new) return known->second;
  const bool is_module = module.kind == ModuleKind::kKernelModule;
  known->second = kallsyms_->functions_of(is_module ? kernel_module_name(module.path) : "");
  if (!is_module && !kallsyms_->hidden()) KernelCache::save(boot_id_, known->second);
  return known->second;
}

}  // namespace pmuprof
