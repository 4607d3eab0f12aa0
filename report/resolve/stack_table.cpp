#include "report/resolve/stack_table.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace pmuprof {
namespace {

/// Their indices, with neighbours in the code together. In a large program that spares each lookup
/// of a name several cache misses.
std::vector<std::uint32_t> roughly_by_address(std::span<const SiteKey> keys) {
  constexpr unsigned kNeighbourBits = 9;
  const std::size_t buckets = std::bit_ceil(keys.size());
  const auto bucket_of = [&](const SiteKey& key) {
    return ((raw(key.offset) >> kNeighbourBits) + mix_hash(0, raw(key.module))) & (buckets - 1);
  };
  std::vector<std::uint32_t> next(buckets);
  for (const SiteKey& key : keys) ++next[bucket_of(key)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
  std::vector<std::uint32_t> order(keys.size());
  for (std::uint32_t i = 0; i < keys.size(); ++i) order[next[bucket_of(keys[i])]++] = i;
  return order;
}

}  // namespace

void StackTable::add_chain(const LocatedStack& stack, std::span<const SiteKey>& listed) {
  StackId callers = kNoStack;
  for (const SiteKey& key : listed.first(stack.listed_callers))
    callers = intern(callers, site_of(key));
  listed = listed.subspan(stack.listed_callers);
  // Numbers start again from 0 whenever the locator's cache does.
  chains_.resize(stack.chain);
  chains_.push_back(callers);
}

const std::vector<Site>& StackTable::name_sites(Resolver& resolver, NamingOptions options) {
  const std::size_t first = named_sites_.size();
  const std::span<const SiteKey> keys = std::span(sites_.keys()).subspan(first);
  if (keys.empty()) return named_sites_;
  if (first == 0) reserve_in_huge_pages(named_sites_, keys.size());
  for (const auto& [offset, module, generation] : keys) {
    Site& site = named_sites_.emplace_back(Site{.location = {module, offset}});
    if (generation > 0) site.loaded = resolver.jit_generations(site.location)[generation - 1];
  }
  const std::vector<std::uint32_t> order = roughly_by_address(keys);
  for (std::size_t i = 0; i < order.size(); ++i) {
    constexpr std::size_t kSitesAhead = 8;
    __builtin_prefetch(&named_sites_[first + order[std::min(i + kSitesAhead, order.size() - 1)]]);
    resolver.name(named_sites_[first + order[i]], options);
  }
  return named_sites_;
}

void StackTable::move_into(Profile& profile) && {
  profile.sites = std::move(named_sites_);
  profile.stacks = std::move(stacks_).take_keys();
  *this = {};
}

}  // namespace pmuprof
