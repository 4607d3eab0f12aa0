#include "core/process/address_space.hpp"

#include <algorithm>
#include <optional>

namespace pmuprof {

void AddressSpace::map(const Mapping& mapping) {
  if (mapping.end <= mapping.start) return;
  const auto first = std::ranges::upper_bound(maps_, mapping.start, {}, &Mapping::end);
  const auto last = std::ranges::lower_bound(maps_, mapping.end, {}, &Mapping::start);

  std::optional<Mapping> before;
  std::optional<Mapping> after;
  if (first != last && first->start < mapping.start) {
    before = *first;
    before->end = mapping.start;
  }
  if (first != last && std::prev(last)->end > mapping.end) {
    after = *std::prev(last);
    after->offset = after->locate(mapping.end).offset;
    after->start = mapping.end;
  }

  auto place = maps_.erase(first, last);
  if (after) place = maps_.insert(place, *after);
  place = maps_.insert(place, mapping);
  if (before) maps_.insert(place, *before);
}

const Mapping* AddressSpace::code_near(Address address) const {
  constexpr std::ptrdiff_t kMostMapsOfOneFile = 8;
  const auto above = std::ranges::upper_bound(maps_, address, {}, &Mapping::start);
  if (above == maps_.begin()) return nullptr;
  const Mapping& nearest = *std::prev(above);
  // Some linkers put constants ahead of the code.
  if (!nearest.is_file_code && above != maps_.end() && above->is_file_code &&
      above->module == nearest.module) {
    return &*above;
  }
  for (auto map = above; map != maps_.begin() && above - map < kMostMapsOfOneFile;) {
    if ((--map)->is_file_code) return &*map;
  }
  return nullptr;
}

const Mapping* AddressSpace::search(Address address) const {
  const auto found = std::ranges::upper_bound(maps_, address, {}, &Mapping::end);
  if (found == maps_.end() || !found->contains(address)) return nullptr;
  last_hit_ = static_cast<std::size_t>(found - maps_.begin());
  return &*found;
}

}  // namespace pmuprof
