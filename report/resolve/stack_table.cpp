#include "report/resolve/stack_table.hpp"

#include <algorithm>
#include <utility>

#include "core/perfdata/records/callchain.hpp"
#include "core/perfdata/records/sample.hpp"

namespace pmuprof {
namespace {

/// New maps and stray addresses never end, so the cache starts afresh at this size.
constexpr std::size_t kMostChainBytes = std::size_t{8} << 20U;
/// Fewer frames than this are as quickly looked up one by one.
constexpr std::size_t kShortestChainKept = 3;

}  // namespace

StackTable::Draft StackTable::draft(const Sample& sample, std::size_t event) {
  RawFrame leaf{sample.ip, kind_of_mode(sample.cpu_mode())};
  StackId callers = kNoStack;
  if (shape_.callers || shape_.fold_kernel || sample.ip == Address{}) {
    list_frames(sample, user_frame_of(sample, event));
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
  ProcessTable& processes = resolver_->replay().processes();
  const ChainHead head = {processes.maps_version(pid), processes.kernel_maps_version(),
                          resolver_->latest_jit_generation(time)};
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

/// The user frame of a kernel sample, in case its chain has none; 0 if it is not wanted.
Address StackTable::user_frame_of(const Sample& sample, std::size_t event) const {
  if (!sample.in_kernel() || (!shape_.fold_kernel && sample.callchain.empty())) return {};
  const RecordingInfo& info = resolver_->replay().info();
  return user_instruction_pointer(info.host.architecture, info.events[event].attr, sample)
      .value_or(Address{});
}

void StackTable::list_frames(const Sample& sample, Address user_ip) {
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

StackId StackTable::build_stack(std::span<const RawFrame> frames, Pid pid, Nanos time) {
  StackId stack = kNoStack;
  for (std::size_t i = frames.size(); i-- > 0;) {
    stack = intern(stack, site_of(key_of(pid, frames[i], time)));
  }
  return stack;
}

[[gnu::always_inline]] inline StackTable::SiteKey StackTable::key_of(Pid pid, RawFrame frame,
                                                                     Nanos time) {
  Location place = resolver_->locate(pid, frame.address, frame.kind);
  // Walking code without frame pointers yields endless stray addresses; one site stands for all.
  if (place.module == kUnknownModule) place.offset = {};
  // Only anonymous code has its address for an offset, which spares most frames the lookup.
  if (frame.kind == AddressKind::kKernel || raw(place.offset) != raw(frame.address) ||
      resolver_->module(place.module).kind != ModuleKind::kAnonymous)
    return {place.offset, place.module};
  const std::vector<Nanos>& times = resolver_->jit_generations(place);
  return {place.offset, place.module,
          static_cast<std::uint32_t>(std::ranges::upper_bound(times, time) - times.begin())};
}

SiteId StackTable::site_of(const SiteKey& key) {
  const auto [site, is_new] = sites_.intern(key);
  if (is_new && shape_.preloads)
    resolver_->preloader().expect(key.module, resolver_->module(key.module), key.offset);
  return site;
}

std::vector<StackId> StackTable::merge(const StackTable& other) {
  std::vector<StackId> ids;
  ids.reserve(other.stacks().size());
  for (const auto& [caller, site] : other.stacks())
    ids.push_back(
        intern(caller == kNoStack ? kNoStack : ids[raw(caller)], site_of(other.sites_[site])));
  return ids;
}

const std::vector<Site>& StackTable::name_sites(NamingOptions options) {
  if (named_sites_.empty()) named_sites_.reserve(sites_.keys().size());
  for (const auto& [offset, module, generation] :
       std::span(sites_.keys()).subspan(named_sites_.size())) {
    Site& site = named_sites_.emplace_back(Site{.location = {module, offset}});
    if (generation > 0) site.loaded = resolver_->jit_generations(site.location)[generation - 1];
    resolver_->name(site, options);
  }
  return named_sites_;
}

void StackTable::move_into(Profile& profile) && {
  profile.sites = std::move(named_sites_);
  profile.stacks = std::move(stacks_).take_keys();
}

}  // namespace pmuprof
