#pragma once

#include <array>
#include <memory>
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

/// The maps of one process, or of the kernel, at one time. They are kept in blocks that copies
/// share, so neither a new map nor a fork costs time for every map that there is.
class AddressSpace {
 public:
  /// It replaces whatever it overlaps, which may split an older map in two.
  void map(const Mapping& mapping);

  /// Null if there is none. Valid until the next `map`.
  [[nodiscard, gnu::always_inline]] const Mapping* find(Address address) const {
    const Mapping* const last = last_hit_near(address);
    return last != nullptr && last->contains(address) ? last : search(address);
  }

  /// The code of the program or library whose variables may lie at `address`: that of the file
  /// which is mapped there or, since .bss is anonymous memory, the nearest below.
  [[nodiscard]] const Mapping* code_near(Address address) const;

  template <typename Visit>
  void for_each(Visit visit) const {
    for (const auto& block : blocks_) {
      for (const Mapping& mapping : *block) visit(mapping);
    }
  }

 private:
  using Block = std::vector<Mapping>;

  [[nodiscard]] const Mapping*& last_hit_near(Address address) const {
    constexpr unsigned kNearBits = 18;
    const std::uint64_t part = raw(address) >> kNearBits;
    return last_hits_[(part ^ (part >> 6U)) % last_hits_.size()];
  }
  /// The first that ends above `address`, or else the last. There must be one.
  [[nodiscard]] std::size_t block_for(Address address) const;
  [[nodiscard]] const Mapping* search(Address address) const;
  /// The last map that starts at or below `address`, and the first that starts above.
  [[nodiscard]] const Mapping* at_or_below(Address address) const;
  [[nodiscard]] const Mapping* above(Address address) const;

  std::vector<std::shared_ptr<Block>>
      blocks_;  ///< None is empty. The maps are sorted and disjoint.
  mutable std::array<const Mapping*, 64> last_hits_{};
};

}  // namespace pmuprof
