#include "report/profile/build/stack_table.hpp"

#include <algorithm>
#include <utility>

#include "core/perfdata/records/callchain.hpp"

namespace pmuprof {
namespace {

/// New maps and stray addresses never end, so the cache starts afresh at this size.
constexpr std::size_t kMostChainBytes = std::size_t{8} << 20U;
/// Fewer frames than this are as quickly looked up one by one.
constexpr std::size_t kShortestChainKept = 3;
/// Stands for the missing callers until the number of modules is known.
constexpr ModuleId kMissingCallers{~0U};

}  // namespace

StackTable::Draft StackTable::draft(const Sample& sample, Address user_ip) {
  RawFrame leaf{sample.ip, space_of_mode(sample.cpu_mode())};
  StackId callers = kNoStack;
  if (shape_.callers || shape_.fold_kernel || sample.ip == Address{}) {
    list_frames(sample, user_ip);
    leaf = frames_.front();
  }
  // Leaves vary far more than their callers do, so they stay out of the cache.
  if (shape_.callers)
    callers = recall_stack(std::span(frames_).subspan(1), sample.pid, sample.time);
  const SiteKey key = key_of(sample.pid, leaf, sample.time);
  sites_.prefetch(key);
  return {key, callers};
}

StackId StackTable::recall_stack(std::span<const RawFrame> frames, Pid pid, Nanos time) {
  if (frames.size() < kShortestChainKept) return build_stack(frames, pid, time);
  const ChainHead head = {processes_->maps_version(pid), processes_->kernel_maps_version(),
                          turns_.latest(time)};
  std::uint64_t hash = head[0] + head[1] + head[2];
  for (const RawFrame frame : frames) hash = mix_hash(hash, raw(frame.address));
  const auto [number, is_new] = chain_index_.find_or_add(
      hash,
      [&](std::uint32_t candidate) {
        const KnownChain& known = chains_[candidate];
        return known.head == head &&
               std::ranges::equal(
                   frames, std::span(chain_frames_).subspan(known.first_frame, known.length));
      },
      chains_.size());
  if (!is_new) return chains_[number].stack;

  const StackId stack = build_stack(frames, pid, time);
  chains_.push_back({head, chain_frames_.size(), static_cast<std::uint32_t>(frames.size()), stack});
  chain_frames_.insert(chain_frames_.end(), frames.begin(), frames.end());
  if (std::span(chains_).size_bytes() + std::span(chain_frames_).size_bytes() > kMostChainBytes) {
    chain_index_ = {};
    chains_.clear();
    chain_frames_.clear();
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

void StackTable::list_frames(const Sample& sample, Address user_ip) {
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
      if (!is_leaf)
        frames_.push_back({Address{entry}, space == Space::kUser ? Space::kUserEntry : space});
    } else if (entry != 0) {
      // A return address may be the first byte after its function; the call is just before it.
      frames_.push_back({Address{entry - 1}, space});
    }
  }
  const auto in_user = [](RawFrame frame) {
    return frame.space == Space::kUser || frame.space == Space::kUserEntry;
  };
  if (user_ip != Address{} && std::none_of(frames_.begin(), frames_.end(), in_user)) {
    frames_.push_back({user_ip, Space::kUserEntry});
  }
  if (is_marked_truncated(sample.callchain)) frames_.push_back({Address{}, Space::kTruncated});
  if (shape_.fold_kernel && std::any_of(frames_.begin(), frames_.end(), in_user)) {
    std::erase_if(frames_, [](RawFrame frame) { return frame.space == Space::kKernel; });
  }
}

StackId StackTable::build_stack(std::span<const RawFrame> frames, Pid pid, Nanos time) {
  StackId stack = kNoStack;
  for (std::size_t i = frames.size(); i-- > 0;) {
    stack = intern(stack, site_of(key_of(pid, frames[i], time)));
  }
  return stack;
}

[[gnu::always_inline]] inline StackTable::SiteKey StackTable::key_of(Pid pid, RawFrame frame,
                                                                     Nanos time) {
  Location location;
  if (frame.space == Space::kUser) location = processes_->resolve(pid, frame.address);
  if (frame.space == Space::kUserEntry) location = processes_->resolve_entry(pid, frame.address);
  if (frame.space == Space::kKernel) location = processes_->resolve_kernel(frame.address);
  if (frame.space == Space::kGuestUser) location = processes_->resolve_outside("[guest.user]");
  if (frame.space == Space::kGuestKernel) location = processes_->resolve_outside("[guest.kernel]");
  if (frame.space == Space::kHypervisor) location = processes_->resolve_outside("[hypervisor]");
  if (frame.space == Space::kTruncated) location.module = kMissingCallers;
  // Walking code without frame pointers yields endless stray addresses; one site stands for all.
  if (location.module == kUnknownModule) location.offset = {};
  return {location.offset, location.module, turns_.turn_at(location, time)};
}

SiteId StackTable::site_of(const SiteKey& key) {
  const auto [site, is_new] = sites_.intern(key);
  if (is_new && on_new_site_ && key.module != kMissingCallers)
    on_new_site_({key.module, key.offset});
  return site;
}

void StackTable::move_into(Profile& profile) && {
  profile.sites.reserve(sites_.keys().size());
  for (const auto& [offset, module, turn] : sites_.keys()) {
    ModuleId id = module;
    if (id == kMissingCallers) {
      id = static_cast<ModuleId>(profile.modules.size());
      profile.modules.push_back({.kind = ModuleKind::kAnonymous, .path = "[truncated]"});
    }
    profile.sites.push_back(
        {.location = {id, offset}, .loaded = turns_.start_of({module, offset}, turn)});
  }
  profile.stacks = std::move(stacks_).take_keys();
}

}  // namespace pmuprof
