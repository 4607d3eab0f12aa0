#include "core/capture/event_ring.hpp"

#include <algorithm>

namespace pmuprof {
namespace {

/// 0 unless the stack is the last field of the event's samples, and the only one that can be large.
std::size_t trailing_stack_size(const perf_event_attr& attr) {
  constexpr std::uint64_t kAllowed = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                     PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                                     PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ |
                                     PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER;
  return (attr.sample_type & ~kAllowed) == PERF_SAMPLE_STACK_USER ? attr.sample_stack_user : 0;
}

}  // namespace

Event waking_after(Event event, std::size_t bytes) {
  event.attr.watermark = 1;
  event.attr.wakeup_watermark = static_cast<std::uint32_t>(std::min<std::size_t>(bytes, 1U << 24));
  return event;
}

void EventRing::add(Kernel& kernel, std::span<const Event> events, const EventScope& scope,
                    std::size_t planned) {
  if (auto group = OpenGroup::open(kernel, events, scope)) add(std::move(*group), events, planned);
}

void EventRing::add(OpenGroup group, std::span<const Event> events, std::size_t planned) {
  for (std::size_t member = 0; member < events.size(); ++member) {
    // From Linux 6.16 on, the kernel's leader reports throttling, even if it takes no samples.
    const bool samples = member == 0 || events[member].attr.sample_period != 0;
    if (!samples && &group.event(member) != &group.leader()) continue;
    writers_.push_back(&group.event(member));
    if (planned == kTracker) continue;
    const std::size_t size = trailing_stack_size(events[member].attr);
    // Samples with a smaller dump are copied whole.
    if (samples)
      stack_size_ =
          routes_.empty() || (size > 0 && stack_size_ > 0) ? std::max(size, stack_size_) : 0;
    routes_.push_back({group.event(member).id(), group.leader().id(), planned, member});
  }
  members_.push_back({std::move(group), planned});
}

bool EventRing::map(const Kernel& kernel, std::size_t pages) {
  EventHandle& owner = *writers_.front();
  ring_memory_ = owner.map_ring(pages);
  if (ring_memory_.empty()) return false;
  ring_ = std::make_unique<Ring>(ring_memory_, kernel.page_size(), stack_size_);
  locked_pages_ = pages + 1;
  for (EventHandle* writer : std::span(writers_).subspan(1)) writer->redirect_to(owner);
  return true;
}

bool EventRing::map_aux(std::size_t pages, std::size_t record_size) {
  const OpenGroup& owner = members_.front().group;
  const EventScope& scope = owner.scope();
  const AuxChunk label{.event = owner.leader().id(),
                       .tid = scope.cpu == kAnyCpu ? scope.tid : kNoTid,
                       .cpu = scope.cpu};
  for (; pages > 0; pages /= 2) {
    const Bytes area = owner.leader().map_aux(pages);
    if (area.empty()) continue;
    aux_.emplace(ring_memory_, area, record_size, label);
    locked_pages_ += pages;
    return true;
  }
  return false;
}

void EventRing::drain_aux(std::vector<AuxChunk>& out, bool is_paused) {
  if (!aux_) return;
  aux_->drain(out);
  // perf_aux_output_end() defers disabling a truncated event, so it may stop after the drain that
  // it woke. Enabling it only after a drain that found data is not enough.
  if (!aux_->has_started() || ended() || is_paused) return;
  for (const Member& member : members_) {
    if (member.planned == members_.front().planned) member.group.leader().enable();
  }
}

std::optional<TimeConversion> EventRing::time_conversion() const {
  // Nothing has been enabled, so the kernel is not writing to the page.
  const auto page = load<perf_event_mmap_page>(ring_memory_.data());
  if (!page.cap_user_time_zero) return std::nullopt;
  TimeConversion conversion{page.time_shift, page.time_mult, page.time_zero};
  if (page.cap_user_time_short) {
    conversion.base = page.time_cycles;
    conversion.mask = page.time_mask;
  }
  return conversion;
}

void EventRing::enable() const {
  for (const Member& member : members_) member.group.leader().enable();
}

void EventRing::set_enabled(std::size_t planned, bool enabled) const {
  for (const Member& member : members_) {
    if (member.planned != planned) continue;
    enabled ? member.group.leader().enable() : member.group.leader().disable();
  }
}

void EventRing::set_sampling(bool enabled) const {
  for (const Member& member : members_) {
    if (member.planned == kTracker) continue;
    enabled ? member.group.leader().enable() : member.group.leader().disable();
  }
}

void EventRing::disable() const {
  for (const Member& member : members_) member.group.leader().disable();
}

}  // namespace pmuprof
