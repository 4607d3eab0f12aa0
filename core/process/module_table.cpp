#include "core/process/module_table.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>

namespace pmuprof {
namespace {

bool is_anonymous_memory(const MmapRecord& map) {
  constexpr std::array kNames{"//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "/memfd:"};
  // Older kernels mark what a loader has mapped in this way, and so does our recorder.
  const bool is_loaded = (map.flags & MAP_DENYWRITE) != 0 && map.inode.inode != 0;
  if (!map.build_id.empty() || is_loaded) return false;
  // A loader never shares its maps. A runtime does, to write code through a second one.
  if (!map.is_data && (map.flags & MAP_SHARED) != 0 && map.path.ends_with(" (deleted)"))
    return true;
  return !map.path.starts_with('/') || std::ranges::any_of(kNames, [&map](const char* name) {
    return map.path.starts_with(name);
  });
}

ModuleKind kind_of_map(const MmapRecord& map) {
  if (map.cpu_mode == PERF_RECORD_MISC_KERNEL) {
    const bool is_module =
        map.path.starts_with('[') || map.path.find(".ko") != std::string_view::npos;
    return is_module && !map.is_kernel_image() ? ModuleKind::kKernelModule : ModuleKind::kKernel;
  }
  if (map.path == "[vdso]") return ModuleKind::kVdso;
  return is_anonymous_memory(map) ? ModuleKind::kAnonymous : ModuleKind::kFile;
}

/// What tells two modules at one path apart.
std::string module_identity(const Module& module) {
  if (module.is_32_bit_vdso()) return "32-bit " + module.build_id.hex();
  switch (module.kind) {
    case ModuleKind::kAnonymous:
      return "pid " + std::to_string(raw(module.pid));
    case ModuleKind::kKernelModule:
      return "at " + std::to_string(raw(module.anchor));
    default:
      return module.build_id.empty() ? "inode " + std::to_string(module.inode)
                                     : module.build_id.hex();
  }
}

}  // namespace

ModuleTable::ModuleTable() { add({.path = "[unknown]"}); }

ModuleId ModuleTable::intern(const MmapRecord& map) {
  const ModuleKind kind = kind_of_map(map);
  if (kind == ModuleKind::kKernel) {
    Module& image = modules_[raw(kernel())];
    if (!map.build_id.empty()) image.build_id = map.build_id;
    if (map.is_kernel_image()) {
      image.anchor = Address{raw(map.offset)};
      image.anchor_symbol = map.path.substr(kKernelImageName.size());
    }
    return kernel_;
  }
  Module module{.kind = kind,
                .path = std::string(map.path),
                .build_id = map.build_id,
                .inode = map.inode.inode,
                .pid = map.pid};
  if (kind == ModuleKind::kKernelModule || kind == ModuleKind::kVdso) module.anchor = map.start;
  const auto [entry, is_new] = ids_.try_emplace(module.path + '\0' + module_identity(module));
  if (is_new) entry->second = add(std::move(module));
  keep(entry->second);
  return entry->second;
}

ModuleId ModuleTable::kernel() {
  if (kernel_ == kUnknownModule)
    kernel_ = add({.kind = ModuleKind::kKernel, .path = std::string(kKernelImageName)});
  return kernel_;
}

void ModuleTable::add_build_ids(std::span<const FileBuildId> files) {
  for (const FileBuildId& file : files) listed_build_ids_[file.path] = file.build_id;
  for (Module& module : modules_) fill_build_id(module);
}

std::vector<ModuleId> ModuleTable::sweep() {
  std::vector<ModuleId> forgotten;
  std::erase_if(ids_, [&](const auto& entry) {
    const ModuleKind kind = modules_[raw(entry.second)].kind;
    const bool goes = !is_kept_[raw(entry.second)] &&
                      (kind == ModuleKind::kFile || kind == ModuleKind::kAnonymous);
    if (goes) forgotten.push_back(entry.second);
    return goes;
  });
  free_ids_.insert(free_ids_.end(), forgotten.begin(), forgotten.end());
  is_kept_.assign(is_kept_.size(), false);
  added_since_sweep_ = 0;
  return forgotten;
}

ModuleId ModuleTable::add(Module module) {
  fill_build_id(module);
  ++added_since_sweep_;
  if (!free_ids_.empty()) {
    const ModuleId id = free_ids_.back();
    free_ids_.pop_back();
    modules_[raw(id)] = std::move(module);
    return id;
  }
  is_kept_.push_back(false);
  modules_.push_back(std::move(module));
  return ModuleId{static_cast<std::uint32_t>(modules_.size() - 1)};
}

void ModuleTable::fill_build_id(Module& module) const {
  const auto listed = listed_build_ids_.find(module.path);
  if (module.build_id.empty() && listed != listed_build_ids_.end())
    module.build_id = listed->second;
}

}  // namespace pmuprof
