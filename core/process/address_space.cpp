#include "core/process/address_space.hpp"

#include <algorithm>
#include <optional>

namespace pmuprof {
namespace {

void insert_map(std::vector<Mapping>& maps, const Mapping& mapping) {
  const auto first = std::ranges::upper_bound(maps, mapping.start, {}, &Mapping::end);
  const auto last = std::ranges::lower_bound(maps, mapping.end, {}, &Mapping::start);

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

  auto place = maps.erase(first, last);
  if (after) place = maps.insert(place, *after);
  place = maps.insert(place, mapping);
  if (before) maps.insert(place, *before);
}

}  // namespace

std::size_t AddressSpace::block_for(Address address) const {
  const auto end_of = [](const std::shared_ptr<Block>& block) { return block->back().end; };
  return static_cast<std::size_t>(
      std::ranges::upper_bound(blocks_.begin(), blocks_.end() - 1, address, {}, end_of) -
      blocks_.begin());
}

void AddressSpace::map(const Mapping& mapping) {
  constexpr std::ptrdiff_t kMostInBlock = 256;
  if (mapping.end <= mapping.start) return;
  last_hits_ = {};
  if (blocks_.empty()) {
    blocks_.push_back(std::make_shared<Block>(1, mapping));
    return;
  }
  const auto first = blocks_.begin() + static_cast<std::ptrdiff_t>(block_for(mapping.start));
  const auto last = blocks_.begin() + static_cast<std::ptrdiff_t>(block_for(mapping.end - 1));
  if (first->use_count() > 1) *first = std::make_shared<Block>(**first);
  Block& block = **first;
  // It covers all the blocks in between.
  if (last != first) block.insert(block.end(), (*last)->begin(), (*last)->end());
  const auto next = blocks_.erase(first + 1, last + 1);
  insert_map(block, mapping);
  if (std::ssize(block) <= kMostInBlock) return;
  const auto middle = block.begin() + (std::ssize(block) / 2);
  blocks_.insert(next, std::make_shared<Block>(middle, block.end()));
  block.erase(middle, block.end());
}

const Mapping* AddressSpace::at_or_below(Address address) const {
  if (blocks_.empty()) return nullptr;
  const std::size_t index = block_for(address);
  const auto later = std::ranges::upper_bound(*blocks_[index], address, {}, &Mapping::start);
  if (later != blocks_[index]->begin()) return &*std::prev(later);
  return index > 0 ? &blocks_[index - 1]->back() : nullptr;
}

const Mapping* AddressSpace::above(Address address) const {
  if (blocks_.empty()) return nullptr;
  const std::size_t index = block_for(address);
  const auto later = std::ranges::upper_bound(*blocks_[index], address, {}, &Mapping::start);
  if (later != blocks_[index]->end()) return &*later;
  return index + 1 < blocks_.size() ? &blocks_[index + 1]->front() : nullptr;
}

const Mapping* AddressSpace::code_near(Address address) const {
  constexpr int kMostMapsOfOneFile = 8;
  const Mapping* map = at_or_below(address);
  const Mapping* const next = above(address);
  // Some linkers put constants ahead of the code.
  if (map != nullptr && !map->is_file_code && next != nullptr && next->is_file_code &&
      next->module == map->module)
    return next;
  for (int tried = 0; map != nullptr && tried < kMostMapsOfOneFile; ++tried) {
    if (map->is_file_code) return map;
    map = map->start == Address{} ? nullptr : at_or_below(map->start - 1);
  }
  return nullptr;
}

const Mapping* AddressSpace::search(Address address) const {
  const Mapping* const found = at_or_below(address);
  if (found == nullptr || !found->contains(address)) return nullptr;
  return last_hit_near(address) = found;
}

}  // namespace pmuprof
