// Flat hash tables that number distinct keys 0, 1, 2, ... with no allocation for each key.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/base/ids.hpp"

namespace pmuprof {

constexpr std::uint64_t mix_hash(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 32U);
}

/// Finds numbers by hash, with open addressing. The caller keeps the keys.
class HashIndex {
 public:
  struct Found {
    std::uint32_t number;
    bool is_new;
  };

  /// The number for which `holds_key` is true, or else the next unused one.
  template <typename Predicate>
  Found find_or_add(std::uint64_t hash, Predicate holds_key) {
    if (std::size_t{count_} * 2 >= slots_.size()) grow();
    const auto tag = static_cast<std::uint32_t>(hash);
    for (std::size_t i = tag;; ++i) {
      Slot& slot = slots_[i & (slots_.size() - 1)];
      if (slot.number == kFree) {
        slot = {tag, count_++};
        return {slot.number, true};
      }
      if (slot.tag == tag && holds_key(slot.number)) return {slot.number, false};
    }
  }

 private:
  static constexpr std::uint32_t kFree = ~0U;

  struct Slot {
    std::uint32_t tag = 0;
    std::uint32_t number = kFree;
  };

  void grow() {
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(slots_.size() * 2));
    for (const Slot& slot : old) {
      if (slot.number == kFree) continue;
      std::size_t i = slot.tag;
      while (slots_[i & (slots_.size() - 1)].number != kFree) ++i;
      slots_[i & (slots_.size() - 1)] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(64);
  std::uint32_t count_ = 0;
};

/// Gives each distinct `Key` an `Id`. Keys are hashed as bytes, so they must have no padding.
template <typename Key, typename Id>
  requires std::has_unique_object_representations_v<Key> && (sizeof(Key) % 4 == 0)
class Interner {
 public:
  struct Found {
    Id id;
    bool is_new;
  };

  Found intern(const Key& key) {
    const auto [number, is_new] =
        index_.find_or_add(hash_of(key), [&](std::uint32_t at) { return keys_[at] == key; });
    if (is_new) keys_.push_back(key);
    return {Id{number}, is_new};
  }

  const Key& operator[](Id id) const { return keys_[static_cast<std::size_t>(id)]; }
  [[nodiscard]] const std::vector<Key>& keys() const { return keys_; }
  /// The keys in the order of their ids.
  std::vector<Key> take_keys() && { return std::move(keys_); }

 private:
  static std::uint64_t hash_of(const Key& key) {
    const Bytes bytes = bytes_of(key);
    std::uint64_t hash = 0;
    for (std::size_t at = 0; at < sizeof key; at += 4) {
      hash = mix_hash(hash, load<std::uint32_t>(&bytes[at]));
    }
    return hash;
  }

  HashIndex index_;
  std::vector<Key> keys_;
};

}  // namespace pmuprof
