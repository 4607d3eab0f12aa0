#include "report/profile/stack_table.hpp"

#include <algorithm>
#include <utility>

#include "core/perfdata/callchain.hpp"

namespace pmuprof {
namespace {

/// Short-lived processes bring new maps without end, so the cache starts afresh at this size.
constexpr std::size_t kMostChainBytes = std::size_t{48} << 20U;
/// Stands for the missing callers until the number of modules is known.
constexpr ModuleId kMissingCallers{~0U};

}  // namespace

StackId StackTable::intern(const Sample& sample, std::optional<Address> user_ip) {
  const ChainHead head = {processes_->maps_version(sample.pid),
                          processes_->kernel_maps_version(),
                          sample.cpu_mode(),
                          raw(sample.ip),
                          raw(user_ip.value_or(Address{})),
                          turns_.latest(sample.time)};
  const std::span<const std::uint64_t> chain = sample.callchain;
  std::uint64_t hash = 0;
  for (const std::uint64_t word : head) hash = mix_hash(hash, word);
  for (const std::uint64_t word : chain) hash = mix_hash(hash, word);
  const auto [number, is_new] = chain_index_.find_or_add(hash, [&](std::uint32_t candidate) {
    const KnownChain& known = chains_[candidate];
    return known.head == head && known.length == chain.size() &&
           std::equal(chain.begin(), chain.end(), chain_words_.data() + known.first_word);
  });
  if (!is_new) return chains_[number].stack;

  list_frames(sample, user_ip);
  const StackId stack = build_stack(sample.pid, sample.time);
  chains_.push_back({head, chain_words_.size(), static_cast<std::uint32_t>(chain.size()), stack});
  chain_words_.insert(chain_words_.end(), chain.begin(), chain.end());
  if (std::span(chains_).size_bytes() + std::span(chain_words_).size_bytes() > kMostChainBytes) {
    chain_index_ = {};
    chains_.clear();
    chain_words_.clear();
  }
  return stack;
}

StackTable::Space StackTable::space_of_mode(unsigned cpu_mode) {
  if (cpu_mode == PERF_RECORD_MISC_KERNEL) return Space::kKernel;
  if (cpu_mode == PERF_RECORD_MISC_GUEST_USER) return Space::kGuestUser;
  if (cpu_mode == PERF_RECORD_MISC_GUEST_KERNEL) return Space::kGuestKernel;
  if (cpu_mode == PERF_RECORD_MISC_HYPERVISOR) return Space::kHypervisor;
  const bool user =
      cpu_mode == PERF_RECORD_MISC_USER || cpu_mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN;
  return user ? Space::kUser : Space::kForeign;
}

StackTable::Space StackTable::space_of_marker(std::uint64_t marker) {
  if (marker == PERF_CONTEXT_KERNEL) return Space::kKernel;
  if (marker == PERF_CONTEXT_GUEST_USER) return Space::kGuestUser;
  if (marker == PERF_CONTEXT_GUEST_KERNEL) return Space::kGuestKernel;
  if (marker == PERF_CONTEXT_HV) return Space::kHypervisor;
  return marker == PERF_CONTEXT_USER ? Space::kUser : Space::kForeign;
}

void StackTable::list_frames(const Sample& sample, std::optional<Address> user_ip) {
  Space space = space_of_mode(sample.cpu_mode());
  frames_.assign(1, {sample.ip, space});
  bool interrupted_here = true;
  for (const std::uint64_t entry : sample.callchain) {
    if (is_context_marker(entry)) {
      space = space_of_marker(entry);
      interrupted_here = true;
    } else if (std::exchange(interrupted_here, false)) {
      // In the sample's own mode, its address says the same or, if it is precise, says it better.
      const bool is_leaf = frames_.size() == 1 && space == frames_.front().space;
      if (is_leaf && sample.ip == Address{}) frames_.front().address = Address{entry};
      if (!is_leaf) frames_.push_back({Address{entry}, space});
    } else if (entry != 0) {
      // A return address may be the first byte after its function; the call is just before it.
      frames_.push_back({Address{entry - 1}, space});
    }
  }
  const auto in_user = [](RawFrame frame) { return frame.space == Space::kUser; };
  if (user_ip && std::none_of(frames_.begin(), frames_.end(), in_user)) {
    frames_.push_back({*user_ip, Space::kUser});
  }
  if (is_marked_truncated(sample.callchain)) frames_.push_back({Address{}, Space::kTruncated});
  if (fold_kernel_ && std::any_of(frames_.begin(), frames_.end(), in_user)) {
    std::erase_if(frames_, [](RawFrame frame) { return frame.space == Space::kKernel; });
  }
}

StackId StackTable::build_stack(Pid pid, Nanos time) {
  StackId stack = kNoStack;
  for (std::size_t i = frames_.size(); i-- > 0;) {
    stack = stacks_.intern({stack, site_of(pid, frames_[i], time)}).id;
  }
  return stack;
}

SiteId StackTable::site_of(Pid pid, RawFrame frame, Nanos time) {
  Location location;
  if (frame.space == Space::kUser) location = processes_->resolve(pid, frame.address);
  if (frame.space == Space::kKernel) location = processes_->resolve_kernel(frame.address);
  if (frame.space == Space::kGuestUser) location = processes_->resolve_outside("[guest.user]");
  if (frame.space == Space::kGuestKernel) location = processes_->resolve_outside("[guest.kernel]");
  if (frame.space == Space::kHypervisor) location = processes_->resolve_outside("[hypervisor]");
  if (frame.space == Space::kTruncated) location.module = kMissingCallers;
  // Walking code without frame pointers yields endless stray addresses; one site stands for all.
  if (location.module == kUnknownModule) location.offset = {};
  return sites_.intern({raw(location.module), raw(location.offset), turns_.latest(location, time)})
      .id;
}

void StackTable::move_into(Profile& profile) && {
  for (const auto& [module, offset, loaded] : sites_.keys()) {
    auto id = static_cast<ModuleId>(module);
    if (id == kMissingCallers) {
      id = static_cast<ModuleId>(profile.modules.size());
      profile.modules.push_back({.kind = ModuleKind::kAnonymous, .path = "[truncated]"});
    }
    profile.sites.push_back({.location = {id, FileOffset{offset}}, .loaded = loaded});
  }
  profile.stacks = std::move(stacks_).take_keys();
}

}  // namespace pmuprof
