#pragma once

#include <deque>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/perfdata/recording_info.hpp"
#include "core/perfdata/side_records.hpp"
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

  const Module& operator[](ModuleId id) const { return modules_[raw(id)]; }
  [[nodiscard]] std::size_t size() const { return modules_.size(); }

 private:
  ModuleId add(Module module);
  void fill_build_id(Module& module) const;

  std::deque<Module> modules_;
  std::unordered_map<std::string, ModuleId> ids_;
  std::unordered_map<std::string, BuildId> listed_build_ids_;
  ModuleId kernel_ = kUnknownModule;
};

}  // namespace pmuprof
