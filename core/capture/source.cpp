#include "core/capture/source.hpp"

#include <algorithm>

namespace pmuprof {

Event waking_after(Event event, std::size_t bytes) {
  event.attr.watermark = 1;
  event.attr.wakeup_watermark = static_cast<std::uint32_t>(std::min<std::size_t>(bytes, 1U << 24));
  return event;
}

void Source::add(Kernel& kernel, std::span<const Event> events, const EventScope& scope,
                 std::size_t planned) {
  std::optional<OpenGroup> group = OpenGroup::open(kernel, events, scope);
  if (!group) return;
  for (std::size_t member = 0; member < events.size(); ++member) {
    if (member > 0 && events[member].attr.sample_period == 0) continue;
    writers_.push_back(&group->event(member));
    if (planned == kTracker) continue;
    routes_.push_back({group->event(member).id(), group->leader().id(), planned, member});
  }
  members_.push_back({std::move(*group), planned});
}

bool Source::map(const Kernel& kernel, std::size_t pages) {
  EventHandle& owner = *writers_.front();
  const std::span<std::byte> memory = owner.map_ring(pages);
  if (memory.empty()) return false;
  ring_.emplace(memory, kernel.page_size());
  locked_pages_ = pages + 1;
  for (EventHandle* writer : std::span(writers_).subspan(1)) writer->redirect_to(owner);
  return true;
}

void Source::enable() const {
  for (const Member& member : members_) member.group.leader().enable();
}

void Source::disable() const {
  for (const Member& member : members_) member.group.leader().disable();
}

}  // namespace pmuprof
