#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/base/ids.hpp"

namespace pmuprof {

struct CodeRange {
  ElfAddress start{};
  ElfAddress end{};

  [[nodiscard]] bool covers(ElfAddress address) const { return start <= address && address < end; }
  [[nodiscard]] std::uint64_t size() const { return end - start; }
  /// Linkers move what they drop to address 0 or 1, or to the very top. It keeps its size, and so
  /// may seem to lie over live code.
  [[nodiscard]] bool is_dropped() const { return raw(start) <= 1 || end < start; }
};

/// Ranges of code, which overlap where the linker folded several functions into one.
template <typename Owner>
class RangeIndex {
 public:
  struct Entry {
    CodeRange range;
    Owner owner{};
    ElfAddress reach{};  ///< The highest end up to here.
  };

  void add(CodeRange range, Owner owner) { entries_.push_back({range, owner}); }

  /// Comes after the last `add`.
  void sort() {
    std::ranges::reverse(entries_);
    std::ranges::stable_sort(entries_, {}, start_of);
    ElfAddress reach{};
    for (Entry& entry : entries_) entry.reach = reach = std::max(reach, entry.range.end);
  }

  /// The latest start first, and then in the order of adding.
  [[nodiscard]] std::vector<Entry> covering(ElfAddress address) const {
    std::vector<Entry> found;
    auto entry = std::ranges::upper_bound(entries_, address, {}, start_of);
    while (entry != entries_.begin() && address < std::prev(entry)->reach) {
      --entry;
      if (entry->range.covers(address)) found.push_back(*entry);
    }
    return found;
  }

 private:
  static ElfAddress start_of(const Entry& entry) { return entry.range.start; }

  std::vector<Entry> entries_;
};

}  // namespace pmuprof
