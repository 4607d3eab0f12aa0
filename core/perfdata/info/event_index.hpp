#pragma once

#include <optional>
#include <span>
#include <unordered_map>

#include "core/perfdata/info/recording_info.hpp"

namespace pmuprof {

/// Finds the event that an id belongs to.
class EventIndex {
 public:
  EventIndex() = default;
  explicit EventIndex(std::span<const RecordedEvent> events) {
    for (std::size_t i = 0; i < events.size(); ++i) {
      for (const EventId id : events[i].ids) events_.emplace(id, i);
    }
  }

  [[nodiscard]] std::optional<std::size_t> find(EventId id) const {
    const auto found = events_.find(id);
    if (found == events_.end()) return std::nullopt;
    return found->second;
  }

 private:
  std::unordered_map<EventId, std::size_t> events_;
};

}  // namespace pmuprof
