#include "core/wall/wait_sites.hpp"

#include <algorithm>

#include "core/perfdata/records/callchain.hpp"

namespace pmuprof {
namespace {

std::optional<std::uint64_t> word_at(const PollRecord& poll, Address address) {
  const std::uint64_t offset = address - poll.stack_start;
  if (poll.stack.size() < sizeof(std::uint64_t) ||
      offset > poll.stack.size() - sizeof(std::uint64_t))
    return std::nullopt;
  return load<std::uint64_t>(&poll.stack[offset]);
}

}  // namespace

std::optional<Address> WaitSites::add(const PollRecord& poll, const StackRef& stack) {
  constexpr std::size_t kMostSites = 256;
  const Callchain user = Callchain(stack->chain).subspan(kernel_part(stack->chain).size());
  if (user.size() < 3 || is_marked_truncated(user)) return std::nullopt;
  Site site{stack};
  Address at = poll.stack_start;
  for (const std::uint64_t caller : user.subspan(2)) {
    while (word_at(poll, at).value_or(caller) != caller) at = at + sizeof caller;
    if (!word_at(poll, at)) return std::nullopt;
    site.returns.emplace_back(raw(at), caller);
    at = at + sizeof caller;
  }
  const std::uint64_t base = site.returns.back().first;
  for (auto& [place, caller] : site.returns) place = base - place;
  std::erase_if(sites_, [&](const Site& other) { return other.returns == site.returns; });
  if (sites_.size() == kMostSites) sites_.pop_back();
  sites_.push_front(std::move(site));
  return Address{base};
}

StackRef WaitSites::find(const PollRecord& poll, Address base) const {
  const auto stands = [&](const auto& slot) {
    return word_at(poll, base - slot.first) == slot.second;
  };
  const auto found = std::ranges::find_if(
      sites_, [&](const Site& site) { return std::ranges::all_of(site.returns, stands); });
  return found != sites_.end() ? found->stack : nullptr;
}

}  // namespace pmuprof
