// Flat hash tables that number distinct keys 0, 1, 2, ... with no allocation for each key.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/base/huge_pages.hpp"
#include "core/base/ids.hpp"

namespace pmuprof {

constexpr std::uint64_t mix_hash(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 32U);
}

/// Room that is not yet used costs nothing, whereas each move of a table faults in new pages.
template <typename T>
void reserve_amply(std::vector<T>& table, std::size_t size) {
  if (size > table.capacity()) reserve_in_huge_pages(table, 4 * size);
}

/// Finds numbers by hash, with open addressing. The caller keeps the keys.
class HashIndex {
 public:
  struct Found {
    std::uint32_t number;
    bool is_new;
  };

  /// The number for which `holds_key` is true, or else `unused`, which it then keeps.
  template <typename Predicate>
  [[gnu::always_inline]] Found find_or_add(std::uint64_t hash, Predicate holds_key,
                                           std::size_t unused) {
    if (std::size_t{count_} * 2 >= slots_.size()) grow();
    const auto tag = static_cast<std::uint32_t>(hash);
    for (std::size_t i = tag;; ++i) {
      Slot& slot = slots_[i & (slots_.size() - 1)];
      if (slot.number == kFree) {
        ++count_;
        slot = {tag, static_cast<std::uint32_t>(unused)};
        return {slot.number, true};
      }
      if (slot.tag == tag && holds_key(slot.number)) return {slot.number, false};
    }
  }

  /// Starts to fetch what `find_or_add` will read first.
  [[gnu::always_inline]] void prefetch(std::uint64_t hash) const {
    __builtin_prefetch(&slots_[hash & (slots_.size() - 1)]);
  }

  /// A guess that is good enough to prefetch by; 0 if there is none.
  [[nodiscard]] std::uint32_t likely_number(std::uint64_t hash) const {
    for (std::size_t i = static_cast<std::uint32_t>(hash);; ++i) {
      const Slot& slot = slots_[i & (slots_.size() - 1)];
      if (slot.number == kFree) return 0;
      if (slot.tag == static_cast<std::uint32_t>(hash)) return slot.number;
    }
  }

 private:
  static constexpr std::uint32_t kFree = ~0U;

  struct Slot {
    std::uint32_t tag = 0;
    std::uint32_t number = kFree;
  };

  [[gnu::noinline]] void grow() {
    const std::vector<Slot> old = std::exchange(slots_, {});
    reserve_in_huge_pages(slots_, old.size() * 2);
    slots_.resize(old.size() * 2);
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

/// The key must have no padding.
template <typename Key>
  requires std::has_unique_object_representations_v<Key> && (sizeof(Key) % 4 == 0)
[[gnu::always_inline]] inline std::uint64_t hash_of_bytes(const Key& key) {
  const Bytes bytes = bytes_of(key);
  std::uint64_t hash = 0;
#pragma GCC unroll 4
  for (std::size_t at = 0; at + 8 <= sizeof key; at += 8) {
    hash = mix_hash(hash, load<std::uint64_t>(&bytes[at]));
  }
  return mix_hash(hash, sizeof key % 8 == 0 ? 0 : load<std::uint32_t>(bytes.last(4).data()));
}

/// Gives each distinct `Key` an `Id`.
template <typename Key, typename Id>
class Interner {
 public:
  struct Found {
    Id id;
    bool is_new;
  };

  [[gnu::always_inline]] Found intern(const Key& key) {
    const auto [number, is_new] = index_.find_or_add(
        hash_of_bytes(key),
        [&](std::uint32_t at) { return std::memcmp(&keys_[at], &key, sizeof key) == 0; },
        keys_.size());
    if (is_new) {
      reserve_amply(keys_, keys_.size() + 1);
      keys_.push_back(key);
    }
    return {Id{number}, is_new};
  }

  [[gnu::always_inline]] void prefetch(const Key& key) const {
    index_.prefetch(hash_of_bytes(key));
  }

  /// The step after prefetch().
  [[gnu::always_inline]] void prefetch_key(const Key& key) const {
    __builtin_prefetch(keys_.data() + index_.likely_number(hash_of_bytes(key)));
  }

  const Key& operator[](Id id) const { return keys_[static_cast<std::size_t>(id)]; }
  [[nodiscard]] const std::vector<Key>& keys() const { return keys_; }
  /// The keys in the order of their ids.
  std::vector<Key> take_keys() && { return std::move(keys_); }

 private:
  HashIndex index_;
  std::vector<Key> keys_;
};

/// An Interner for keys with a member that is a dense id, and that nearly decides the rest. The
/// first key with each value of it is found without a hash table, until the values that are met
/// turn out to be far apart.
template <typename Key, typename Id, auto kMember>
class DenseInterner {
 public:
  [[gnu::always_inline]] Id intern(Key key) {
    const std::size_t member = static_cast<std::size_t>(key.*kMember);
    if (member < first_.size() && first_[member].id != kNone && first_[member].key == key)
      return first_[member].id;
    return intern_another(key);
  }

  [[gnu::always_inline]] void prefetch(Key key) const {
    const std::size_t member = static_cast<std::size_t>(key.*kMember);
    if (member < first_.size()) __builtin_prefetch(&first_[member]);
  }

  /// The keys in the order of their ids.
  [[nodiscard]] const std::vector<Key>& keys() const { return keys_; }
  std::vector<Key> take_keys() && { return std::move(keys_); }

 private:
  static constexpr Id kNone{~0U};

  struct First {
    Key key;
    Id id = kNone;
  };

  Id intern_another(Key key) {
    const std::size_t member = static_cast<std::size_t>(key.*kMember);
    constexpr std::size_t kWidestGap = 32;
    constexpr std::size_t kSmallTable = 65'536;
    is_sparse_ = is_sparse_ || member > kSmallTable + (kWidestGap * keys_.size());
    if (member >= first_.size() && !is_sparse_) {
      reserve_amply(first_, member + 1);
      first_.resize(member + 1);
    }
    if (member < first_.size() && first_[member].id == kNone)
      return (first_[member] = {key, add(key)}).id;
    const auto [number, is_new] = others_.find_or_add(
        hash_of_bytes(key), [&](std::uint32_t at) { return keys_[at] == key; }, keys_.size());
    return is_new ? add(key) : Id{number};
  }

  Id add(Key key) {
    reserve_amply(keys_, keys_.size() + 1);
    keys_.push_back(key);
    return static_cast<Id>(keys_.size() - 1);
  }

  std::vector<First> first_;
  bool is_sparse_ = false;
  HashIndex others_;
  std::vector<Key> keys_;
};

}  // namespace pmuprof
