#pragma once

#include <span>
#include <vector>

#include "report/resolve/stack_interner.hpp"
#include "report/resolve/stack_locator.hpp"

namespace pmuprof {

/// Numbers the sites and stacks that a StackLocator finds. It may run on another thread, since only
/// name_sites() uses the resolver.
class StackTable {
 public:
  /// Takes the stack's listed callers, if it has any, off the front of `listed`.
  [[gnu::always_inline]] StackId callers_of(const LocatedStack& stack,
                                            std::span<const SiteKey>& listed) {
    if (stack.is_new_chain) add_chain(stack, listed);
    return stack.chain == LocatedStack::kNoChain ? kNoStack : chains_[stack.chain];
  }
  [[gnu::always_inline]] SiteId site_of(const SiteKey& key) { return sites_.intern(key).id; }
  [[gnu::always_inline]] StackId intern(StackId callers, SiteId site) {
    return stacks_.intern({callers, site});
  }
  [[gnu::always_inline]] void prefetch(StackId callers, SiteId site) const {
    stacks_.prefetch({callers, site});
  }
  /// All three steps.
  StackId intern(const LocatedStack& stack, std::span<const SiteKey> listed) {
    const StackId callers = callers_of(stack, listed);
    return intern(callers, site_of(stack.leaf));
  }

  /// Names those that are new since the last call, and returns all.
  const std::vector<Site>& name_sites(Resolver& resolver, NamingOptions options);
  [[nodiscard]] const Interner<SiteKey, SiteId>& sites() const { return sites_; }
  [[nodiscard]] const std::vector<StackNode>& stacks() const { return stacks_.keys(); }
  void move_into(Profile& profile) &&;

 private:
  void add_chain(const LocatedStack& stack, std::span<const SiteKey>& listed);

  std::vector<StackId> chains_;
  Interner<SiteKey, SiteId> sites_;
  std::vector<Site> named_sites_;
  StackInterner stacks_;
};

}  // namespace pmuprof
