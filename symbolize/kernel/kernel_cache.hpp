#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "core/base/bytes.hpp"
#include "symbolize/base/symbol_table.hpp"
#include "symbolize/base/user_cache.hpp"

namespace pmuprof {

class SystemFiles;

/// Empty if unknown.
std::string current_boot_id(const SystemFiles& system);

/// The functions of the kernel proper, kept on disk for one boot, since the kernel takes over
/// 100 ms to list them. Its addresses are searched in place, and only the names that are
/// asked for are read.
class KernelCache {
 public:
  /// Nothing unless this user saved it during the boot `boot_id`.
  static std::optional<KernelCache> open(const std::string& boot_id);
  /// Does nothing if the user has no cache folder to write to.
  static void save(const std::string& boot_id, const SymbolTable& functions);

  /// Its name lasts as long as this does.
  [[nodiscard]] std::optional<Symbol> find(std::uint64_t address);

 private:
  struct Function {
    std::uint64_t size = 0;
    std::string name;
  };

  KernelCache(RegularFile file, CachedBytes starts)
      : file_(std::move(file)), starts_(std::move(starts)) {}
  [[nodiscard]] Function read_function(std::size_t count, std::size_t index) const;

  RegularFile file_;
  CachedBytes starts_;  ///< With the header.
  std::unordered_map<std::size_t, Function> functions_;
};

}  // namespace pmuprof
