#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/capture/aux_ring.hpp"
#include "core/capture/batch.hpp"
#include "core/perfdata/records/time_conversion.hpp"
#include "core/probe/open_group.hpp"
#include "core/sys/ring.hpp"

namespace pmuprof {

/// `event`, made to end a wait once its ring holds that many bytes.
Event waking_after(Event event, std::size_t bytes);

/// One ring and the open groups that write to it: all those of a CPU, or of a followed thread.
class EventRing {
 public:
  /// Stands in place of a planned group's index for a group whose records are not samples.
  static constexpr std::size_t kTracker = -1;

  struct Member {
    OpenGroup group;
    std::size_t planned = kTracker;
  };

  /// Opens `events` in `scope`, unless its thread has exited. The first group owns the ring.
  void add(Kernel& kernel, std::span<const Event> events, const EventScope& scope,
           std::size_t planned);
  /// The same, for a group of `events` that is open already.
  void add(OpenGroup group, std::span<const Event> events, std::size_t planned);
  [[nodiscard]] bool empty() const { return members_.empty(); }
  [[nodiscard]] std::span<const Member> members() const { return members_; }

  /// Maps the ring and sends every group's records to it. False if the memory is refused.
  [[nodiscard]] bool map(const Kernel& kernel, std::size_t pages);
  /// After map(), gives the first group an AUX area of `pages`, or of as many as can be locked.
  /// False if none can.
  [[nodiscard]] bool map_aux(std::size_t pages, std::size_t record_size);

  /// With the control page and the AUX area.
  [[nodiscard]] std::size_t locked_pages() const { return locked_pages_; }

  void enable() const;
  void disable() const;
  /// Starts or stops all but the trackers.
  void set_sampling(bool enabled) const;
  /// Starts or stops the copies of one planned group.
  void set_enabled(std::size_t planned, bool enabled) const;

  /// Which event to wait on. One whose thread has exited would end every wait at once, so after
  /// hang_up() it is the next.
  [[nodiscard]] Waitable& waitable() const { return members_[waited_].group.event(0); }
  void hang_up() { ++waited_; }
  /// No thread is left that could write to the ring.
  [[nodiscard]] bool ended() const { return waited_ == members_.size(); }

  void drain(ByteBuffer& out) { ring_->drain(out); }
  /// It stays in place when this is moved.
  [[nodiscard]] Ring& ring() const { return *ring_; }
  /// Unless paused, it restarts the events that the kernel has stopped because the area was full.
  void drain_aux(std::vector<AuxChunk>& out, bool is_paused);
  /// What the ring's control page says of the hardware's clock, if anything.
  [[nodiscard]] std::optional<TimeConversion> time_conversion() const;
  [[nodiscard]] bool was_full() const { return ring_->was_full(); }
  [[nodiscard]] bool never_filled() const { return ring_->never_filled(); }
  [[nodiscard]] std::span<const Route> routes() const { return routes_; }

 private:
  std::vector<Member> members_;
  std::vector<EventHandle*> writers_;
  std::vector<Route> routes_;
  std::span<std::byte> ring_memory_;
  std::unique_ptr<Ring> ring_;
  std::optional<AuxRing> aux_;
  std::size_t locked_pages_ = 0;
  std::size_t waited_ = 0;
  std::size_t stack_size_ = 0;  ///< As Ring takes it.
};

}  // namespace pmuprof
