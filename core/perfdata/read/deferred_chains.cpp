#include "core/perfdata/read/deferred_chains.hpp"

#include "core/perfdata/records/cursor.hpp"
#include "core/perfdata/records/sample_id.hpp"

namespace pmuprof {
namespace {

/// A thread may sleep in the kernel for the rest of the recording.
constexpr std::size_t kMostBytesAwaitingFrames = std::size_t{128} << 20U;

}  // namespace

void DeferredChains::hold(const DecodedRecord& item) {
  if (item.record.type() == kDeferredCallchainRecord) {
    take_frames(item);
    return;
  }
  Held held{.record = {item.record.bytes().begin(), item.record.bytes().end()},
            .payload = {item.payload.begin(), item.payload.end()},
            .event = item.event,
            .time = item.time};
  if (item.record.is_sample() && awaits_frames(item.sample)) {
    const Cookie cookie{item.sample.tid, item.sample.callchain.back()};
    std::shared_ptr<UserFrames>& frames = awaited_[cookie];
    if (!frames) frames = std::make_shared<UserFrames>(UserFrames{.cookie = cookie});
    held.frames = frames;
  }
  held_bytes_ += held.size();
  held_.push_back(std::move(held));
}

void DeferredChains::take_frames(const DecodedRecord& item) {
  Cursor in(item.record.body());
  const std::uint64_t cookie = in.u64();
  const auto addresses = in.array<std::uint64_t>(in.u64());
  const std::optional<SampleId> id = parse_sample_id(events_[item.event].attr, item.record);
  if (!in.ok() || !id) return;
  const auto awaited = awaited_.extract({id->tid, cookie});
  if (!awaited) return;
  awaited.mapped()->arrived = true;
  awaited.mapped()->addresses.assign(addresses.begin(), addresses.end());
}

const DecodedRecord* DeferredChains::release(bool no_more_will_come) {
  if (held_.empty()) return nullptr;
  const UserFrames* const frames = held_.front().frames.get();
  if (frames != nullptr && !frames->arrived) {
    if (!no_more_will_come && held_bytes_ <= kMostBytesAwaitingFrames) return nullptr;
    ++unmatched_;
    if (held_.front().frames.use_count() == 2) awaited_.erase(frames->cookie);
  }
  released_ = std::move(held_.front());
  held_.pop_front();
  held_bytes_ -= released_.size();
  item_ = {.record = Record(released_.record),
           .event = released_.event,
           .time = released_.time,
           .payload = released_.payload};
  if (item_.record.is_sample() &&
      parse_sample(events_[item_.event].attr, item_.record, item_.sample) && frames != nullptr) {
    complete_chain(*frames);
  }
  released_.frames.reset();
  return &item_;
}

void DeferredChains::complete_chain(const UserFrames& frames) {
  chain_.assign(item_.sample.callchain.begin(), item_.sample.callchain.end() - 2);
  if (!frames.addresses.empty()) chain_.push_back(PERF_CONTEXT_USER);
  chain_.insert(chain_.end(), frames.addresses.begin(), frames.addresses.end());
  item_.sample.callchain = chain_;
}

}  // namespace pmuprof
