#include "report/resolve/stack_locator.hpp"

#include <algorithm>
#include <utility>

namespace pmuprof {

StackLocator::RawFrame StackLocator::read_chain(const Sample& sample, std::size_t event,
                                                LocatedStack& stack, std::vector<SiteKey>& listed) {
  const Callchain chain = sample.callchain;
  const Address user_ip = user_frame_of(sample, event);
  RawFrame leaf{sample.ip, kind_of_mode(sample.cpu_mode())};
  // Leaves vary far more than their callers do, so they stay out of the cache where they can.
  const bool starts_with_leaf = chain.size() >= 2 && is_context_marker(chain[0]) &&
                                !is_context_marker(chain[1]) && sample.ip != Address{} &&
                                kind_after_marker(chain[0]) == leaf.kind &&
                                !(shape_.fold_kernel && sample.in_kernel());
  if (!starts_with_leaf) {
    list_frames(sample, user_ip);
    leaf = frames_.front();
  }
  if (!shape_.callers || (!starts_with_leaf && frames_.size() == 1)) return leaf;

  ProcessTable& processes = resolver_->replay().processes();
  const auto [number, is_new] =
      recall({processes.maps_version(sample.pid), processes.kernel_maps_version(),
              resolver_->latest_jit_generation(sample.time), raw(user_ip),
              (2 * sample.cpu_mode()) + (starts_with_leaf ? 1U : 0U)},
             chain.subspan(starts_with_leaf ? 2 : 0));
  stack.chain = number;
  if (!is_new) return leaf;
  if (starts_with_leaf) list_frames(sample, user_ip);
  stack.listed_callers = static_cast<std::uint16_t>(frames_.size() - 1);
  stack.is_new_chain = true;
  for (std::size_t i = frames_.size(); --i > 0;)
    set_key(listed.emplace_back(), sample.pid, frames_[i], sample.time);
  return leaf;
}

[[gnu::always_inline]] inline HashIndex::Found StackLocator::recall(const ChainHead& head,
                                                                    Callchain entries) {
  // New maps and stray addresses never end, so the cache starts afresh at this size.
  constexpr std::size_t kMostChainBytes = std::size_t{8} << 20U;
  if (std::span(chains_).size_bytes() + std::span(chain_entries_).size_bytes() > kMostChainBytes) {
    chain_index_ = {};
    chains_.clear();
    chain_entries_.clear();
  }
  std::uint64_t hash = mix_hash(0, head[0] + head[1] + head[2] + head[3]);
  for (const std::uint64_t entry : entries) hash = mix_hash(hash, entry);
  const auto is_same = [&](std::uint32_t candidate) {
    const KnownChain& known = chains_[candidate];
    if (known.length != entries.size()) return false;
    // Most chains are too short to be worth a call of memcmp.
    std::uint64_t differences = 0;
    for (std::size_t i = 0; i < head.size(); ++i) differences |= known.head[i] ^ head[i];
    for (std::size_t i = 0; i < entries.size(); ++i)
      differences |= chain_entries_[known.first_entry + i] ^ entries[i];
    return differences == 0;
  };
  const HashIndex::Found found = chain_index_.find_or_add(hash, is_same, chains_.size());
  if (!found.is_new) return found;
  reserve_amply(chains_, chains_.size() + 1);
  reserve_amply(chain_entries_, chain_entries_.size() + entries.size());
  chains_.push_back({head, static_cast<std::uint32_t>(chain_entries_.size()),
                     static_cast<std::uint32_t>(entries.size())});
  chain_entries_.insert(chain_entries_.end(), entries.begin(), entries.end());
  return found;
}

/// The user frame of a kernel sample, in case its chain has none; 0 if it is not wanted.
Address StackLocator::user_frame_of(const Sample& sample, std::size_t event) const {
  if (!sample.in_kernel() || (!shape_.fold_kernel && sample.callchain.empty())) return {};
  const RecordingInfo& info = resolver_->replay().info();
  return user_instruction_pointer(info.host.architecture, info.events[event].attr, sample)
      .value_or(Address{});
}

void StackLocator::list_frames(const Sample& sample, Address user_ip) {
  AddressKind kind = kind_of_mode(sample.cpu_mode());
  frames_.assign(1, {sample.ip, kind});
  bool interrupted_here = true;
  for (const std::uint64_t entry : sample.callchain) {
    if (is_context_marker(entry)) {
      kind = kind_after_marker(entry);
      interrupted_here = true;
    } else if (std::exchange(interrupted_here, false)) {
      // In the sample's own mode, its address says the same or, if it is precise, says it better.
      const bool is_leaf = frames_.size() == 1 && kind == frames_.front().kind;
      if (is_leaf && sample.ip == Address{}) frames_.front().address = Address{entry};
      if (!is_leaf)
        frames_.push_back(
            {Address{entry}, kind == AddressKind::kUser ? AddressKind::kUserEntry : kind});
    } else if (entry != 0) {
      // A return address may be the first byte after its function; the call is just before it.
      frames_.push_back({Address{entry - 1}, kind});
    }
  }
  const auto in_user = [](RawFrame frame) {
    return frame.kind == AddressKind::kUser || frame.kind == AddressKind::kUserEntry;
  };
  if (user_ip != Address{} && std::ranges::none_of(frames_, in_user)) {
    frames_.push_back({user_ip, AddressKind::kUserEntry});
  }
  if (is_marked_truncated(sample.callchain))
    frames_.push_back({Address{}, AddressKind::kTruncated});
  if (shape_.fold_kernel && std::ranges::any_of(frames_, in_user)) {
    std::erase_if(frames_, [](RawFrame frame) { return frame.kind == AddressKind::kKernel; });
  }
}

void StackLocator::complete_key(SiteKey& key, Nanos time) {
  if (key.module == kUnknownModule) {
    // Walking code without frame pointers yields endless stray addresses; one site stands for all.
    key.offset = {};
    return;
  }
  const Module& module = resolver_->module(key.module);
  if (module.kind == ModuleKind::kAnonymous) {
    const std::vector<Nanos>& times = resolver_->jit_generations({key.module, key.offset});
    key.generation =
        static_cast<std::uint32_t>(std::ranges::upper_bound(times, time) - times.begin());
    return;
  }
  is_plain_.resize(std::max<std::size_t>(is_plain_.size(), raw(key.module) + 1));
  is_plain_[raw(key.module)] = 1;
  if (shape_.preloads) resolver_->preloader().expect(key.module, module);
}

}  // namespace pmuprof
