#pragma once

#include <unordered_map>

#include "core/hwtrace/memory_access.hpp"
#include "core/plan/record_plan.hpp"

namespace pmuprof {

/// Does in software what the hardware's filters cannot: for the events that the plan marks, it
/// drops samples that are of no load or store, or of one that is too fast.
class AccessFilter {
 public:
  explicit AccessFilter(const RecordPlan& plan);

  [[nodiscard]] bool keeps(const perf_event_attr& attr, const Sample& sample) const;

 private:
  struct Rule {
    MemorySource source = MemorySource::kNone;
    std::uint64_t min_latency = 0;
  };

  std::unordered_map<EventId, Rule> rules_;  ///< By the file's ids.
};

}  // namespace pmuprof
