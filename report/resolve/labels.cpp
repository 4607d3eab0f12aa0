#include "report/resolve/labels.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace pmuprof {

std::string short_module_name(const Module& module) {
  if (module.kind == ModuleKind::kUnknown) return {};
  if (module.kind == ModuleKind::kAnonymous) {
    return module.path.starts_with('[') ? module.path : "[anon]";
  }
  std::string name = module.path.substr(module.path.rfind('/') + 1);
  const std::size_t suffix = name.rfind(".ko");
  if (module.kind != ModuleKind::kKernelModule || suffix == std::string::npos) return name;
  std::ranges::replace(name, '-', '_');
  return "[" + name.substr(0, suffix) + "]";
}

std::string unnamed_label(const std::string& dso, std::optional<std::uint64_t> start) {
  if (dso.empty()) return "[unknown]";
  if (start) return fmt::format("{}+{:#x}", dso, *start);
  return dso.starts_with('[') ? dso : "[" + dso + "]";
}

}  // namespace pmuprof
