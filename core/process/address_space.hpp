#pragma once

#include <vector>

#include "core/base/ids.hpp"
#include "core/process/module.hpp"

namespace pmuprof {

struct Mapping {
  Address start{};
  Address end{};
  FileOffset offset{};  ///< Of `start`.
  ModuleId module = kUnknownModule;
  bool is_data = false;
  bool is_file_code = false;

  [[nodiscard]] bool contains(Address address) const { return address >= start && address < end; }
  [[nodiscard]] Location locate(Address address) const {
    return {.module = module, .offset = offset + (address - start)};
  }
};

/// The maps of one process, or of the kernel, at one time.
class AddressSpace {
 public:
  /// It replaces whatever it overlaps, which may split an older map in two.
  void map(const Mapping& mapping);

  /// Null if there is none. Valid until the next `map`.
  [[nodiscard]] const Mapping* find(Address address) const {
    if (last_hit_ < maps_.size() && maps_[last_hit_].contains(address)) return &maps_[last_hit_];
    return search(address);
  }

  /// The code of the program or library whose variables may lie at `address`: that of the file
  /// which is mapped there or, since .bss is anonymous memory, the nearest below.
  [[nodiscard]] const Mapping* code_near(Address address) const;

  [[nodiscard]] const std::vector<Mapping>& all() const { return maps_; }

 private:
  [[nodiscard]] const Mapping* search(Address address) const;

  std::vector<Mapping> maps_;  ///< Sorted and disjoint.
  mutable std::size_t last_hit_ = 0;
};

}  // namespace pmuprof
