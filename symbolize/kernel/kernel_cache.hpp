#pragma once

#include <optional>
#include <string>
#include <utility>

#include "core/base/bytes.hpp"
#include "symbolize/base/symbol_table.hpp"
#include "symbolize/base/user_cache.hpp"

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

  /// Its name lasts as long as this does.
  [[nodiscard]] std::optional<Symbol> find(std::uint64_t address) const;

 private:
  explicit KernelCache(CachedBytes image) : image_(std::move(image)) {}
  [[nodiscard]] Bytes bytes() const { return image_.bytes(); }

  CachedBytes image_;
};

}  // namespace pmuprof
