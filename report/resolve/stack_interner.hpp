#pragma once

#include <vector>

#include "core/base/interner.hpp"
#include "report/profile/model/profile.hpp"

namespace pmuprof {

/// Numbers distinct stacks. Most are found without hashing: a site's first stack by its site, and a
/// stack that was made right after its caller by that. So a deep new stack costs only its nodes.
class StackInterner {
 public:
  [[gnu::always_inline]] StackId intern(StackNode node) {
    if (raw(node.site) < first_.size() && first_[raw(node.site)].caller == node.caller &&
        first_[raw(node.site)].id != kNoStack)
      return first_[raw(node.site)].id;
    return intern_another(node);
  }

  [[gnu::always_inline]] void prefetch(StackNode node) const {
    if (raw(node.site) < first_.size()) __builtin_prefetch(&first_[raw(node.site)]);
    if (node.caller != kNoStack) others_.prefetch(hash_of_bytes(node));
  }

  [[nodiscard]] const std::vector<StackNode>& keys() const { return nodes_; }
  std::vector<StackNode> take_keys() && { return std::move(nodes_); }

 private:
  struct First {
    StackId caller = kNoStack;
    StackId id = kNoStack;
  };

  StackId intern_another(StackNode node) {
    if (raw(node.site) >= first_.size()) {
      reserve_amply(first_, std::size_t{raw(node.site)} + 1);
      first_.resize(std::size_t{raw(node.site)} + 1);
    }
    if (First& first = first_[raw(node.site)]; first.id == kNoStack)
      return (first = {node.caller, add(node)}).id;
    const std::size_t next = node.caller == kNoStack ? 0 : std::size_t{raw(node.caller)} + 1;
    if (next == nodes_.size()) return add(node);
    if (nodes_[next] == node) return static_cast<StackId>(next);
    const auto [number, is_new] = others_.find_or_add(
        hash_of_bytes(node), [&](std::uint32_t at) { return nodes_[at] == node; }, nodes_.size());
    return is_new ? add(node) : StackId{number};
  }

  StackId add(StackNode node) {
    reserve_amply(nodes_, nodes_.size() + 1);
    nodes_.push_back(node);
    return static_cast<StackId>(nodes_.size() - 1);
  }

  std::vector<First> first_;  ///< By site.
  HashIndex others_;
  std::vector<StackNode> nodes_;
};

}  // namespace pmuprof
