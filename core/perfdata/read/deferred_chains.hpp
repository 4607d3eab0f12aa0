#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "core/perfdata/read/reader.hpp"

namespace pmuprof {

/// Puts user call chains back into their samples. Newer kernels can leave a cookie in their place,
/// and send the frames when the thread next returns to user space.
///
/// All that follows such a sample waits with it, so the order of time is kept.
class DeferredChains {
 public:
  /// The events must outlive it.
  explicit DeferredChains(std::span<const RecordedEvent> events) : events_(events) {}

  /// Whether the item must go through `hold`, and cannot be passed on as it is.
  [[nodiscard]] bool wants(const DecodedRecord& item) const {
    return !held_.empty() ||
           (item.record.is_sample() ? awaits_frames(item.sample)
                                    : item.record.type() == kDeferredCallchainRecord);
  }
  void hold(const DecodedRecord& item);
  /// The oldest item if it is whole, or has to go without its frames. Valid until the next call.
  const DecodedRecord* release(bool no_more_will_come);

  [[nodiscard]] bool empty() const { return held_.empty(); }
  /// How many samples never got their frames.
  [[nodiscard]] std::uint64_t unmatched() const { return unmatched_; }

 private:
  static constexpr auto kUserDeferredMarker = static_cast<std::uint64_t>(-640);

  using Cookie = std::pair<Tid, std::uint64_t>;

  /// Shared by the samples of one stay in the kernel.
  struct UserFrames {
    Cookie cookie;
    bool arrived = false;
    std::vector<std::uint64_t> addresses;
  };

  struct Held {
    ByteBuffer record;
    ByteBuffer payload;
    std::size_t event = 0;
    Nanos time = 0;
    std::shared_ptr<UserFrames> frames;

    [[nodiscard]] std::size_t size() const { return sizeof(Held) + record.size() + payload.size(); }
  };

  static bool awaits_frames(const Sample& sample) {
    const std::size_t length = sample.callchain.size();
    return length >= 2 && sample.callchain[length - 2] == kUserDeferredMarker;
  }

  void take_frames(const DecodedRecord& item);
  void complete_chain(const UserFrames& frames);

  std::span<const RecordedEvent> events_;
  std::deque<Held> held_;
  std::size_t held_bytes_ = 0;
  std::map<Cookie, std::shared_ptr<UserFrames>> awaited_;
  std::uint64_t unmatched_ = 0;

  Held released_;
  std::vector<std::uint64_t> chain_;
  DecodedRecord item_;
};

}  // namespace pmuprof
