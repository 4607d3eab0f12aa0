#pragma once

#include <cstdint>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/base/ids.hpp"

namespace pmuprof {

/// Says which planned event a kernel id stands for.
struct Route {
  EventId id{};
  EventId leader{};  ///< The kernel's id of its group's leader, which names this copy of the group.
  std::size_t group = 0;
  std::size_t member = 0;
};

/// What one pass over the rings hands from the draining thread to the writing one.
struct Batch {
  Nanos started_at = 0;
  std::vector<Route> opened;
  ByteBuffer records;
  std::vector<EventId> closed;  ///< No later batch has records of these.
};

}  // namespace pmuprof
