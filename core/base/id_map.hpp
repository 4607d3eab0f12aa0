#pragma once

#include <array>
#include <cstddef>
#include <unordered_map>

#include "core/base/non_movable.hpp"

namespace pmuprof {

/// A map from process or thread ids. The few that run at any time are found without the division
/// and the pointer chase of a hash table. Values stay in place until they are erased.
template <typename Id, typename Value>
class IdMap : NonMovable {
 public:
  /// Null if there is none.
  [[gnu::always_inline]] Value* find(Id id) {
    const Recent& recent = recent_of(id);
    return recent.value != nullptr && recent.id == id ? recent.value : look_up(id);
  }

  /// Adds it if need be.
  Value& operator[](Id id) { return values_[id]; }

  void erase(Id id) {
    recent_of(id) = {};
    values_.erase(id);
  }

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  auto begin() { return values_.begin(); }
  auto end() { return values_.end(); }

 private:
  struct Recent {
    Id id{};
    Value* value = nullptr;
  };

  [[gnu::noinline]] Value* look_up(Id id) {
    const auto found = values_.find(id);
    return (recent_of(id) = {id, found != values_.end() ? &found->second : nullptr}).value;
  }

  Recent& recent_of(Id id) { return recent_[static_cast<std::size_t>(id) % recent_.size()]; }

  std::unordered_map<Id, Value> values_;
  std::array<Recent, 256> recent_;
};

}  // namespace pmuprof
