#pragma once

#include <deque>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/perfdata/info/recording_info.hpp"
#include "core/perfdata/records/side_records.hpp"
#include "core/process/module.hpp"

namespace pmuprof {

/// Gives each distinct module one id. References to modules stay valid.
class ModuleTable {
 public:
  ModuleTable();

  ModuleId intern(const MmapRecord& map);
  /// The kernel, whether or not a record has described it.
  ModuleId kernel();
  /// Gives build ids to the modules, present and future, whose records have none.
  void add_build_ids(std::span<const FileBuildId> files);

  /// Spares a module from the next sweep, as interning it does.
  void keep(ModuleId id) { is_kept_[raw(id)] = true; }
  /// Forgets the files and anonymous memory that were not kept since the last sweep. Their ids will
  /// go to new modules.
  std::vector<ModuleId> sweep();
  [[nodiscard]] std::size_t added_since_sweep() const { return added_since_sweep_; }

  const Module& operator[](ModuleId id) const { return modules_[raw(id)]; }
  [[nodiscard]] std::size_t size() const { return modules_.size(); }

 private:
  ModuleId add(Module module);
  void fill_build_id(Module& module) const;

  std::deque<Module> modules_;
  std::unordered_map<std::string, ModuleId> ids_;
  std::unordered_map<std::string, BuildId> listed_build_ids_;
  std::vector<bool> is_kept_;
  std::vector<ModuleId> free_ids_;
  std::size_t added_since_sweep_ = 0;
  ModuleId kernel_ = kUnknownModule;
};

}  // namespace pmuprof
