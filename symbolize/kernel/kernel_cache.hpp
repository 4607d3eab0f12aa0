#pragma once

#include <optional>
#include <string>
#include <utility>

#include "core/perfdata/stored_names.hpp"
#include "symbolize/regular_file.hpp"
#include "symbolize/symbol_table.hpp"

namespace pmuprof {

class SystemFiles;

/// Empty if unknown.
std::string current_boot_id(const SystemFiles& system);

/// The functions of the kernel proper, kept on disk for one boot, since the kernel takes over
/// 100 ms to list them. It is searched in place.
class KernelCache {
 public:
  /// Nothing unless this user saved it during the boot `boot_id`.
  static std::optional<KernelCache> open(const std::string& boot_id);
  /// Does nothing if the user has no cache folder to write to.
  static void save(const std::string& boot_id, const SymbolTable& functions);

  [[nodiscard]] std::optional<StoredFunction> find(std::uint64_t address) const;

 private:
  KernelCache(RegularFile file, std::uint64_t count) : file_(std::move(file)), count_(count) {}

  RegularFile file_;
  std::uint64_t count_;
};

}  // namespace pmuprof
