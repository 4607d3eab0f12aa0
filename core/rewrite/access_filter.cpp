#include "core/rewrite/access_filter.hpp"

namespace pmuprof {

AccessFilter::AccessFilter(const RecordPlan& plan) {
  for (const PlannedGroup& group : plan.groups) {
    for (const auto& [member, min_latency] : group.access_filters) {
      rules_[file_event_id(group.file_event(member))] = {
          memory_source_of(group.events[member].attr, plan.info.host), min_latency};
    }
  }
}

bool AccessFilter::keeps(const perf_event_attr& attr, const Sample& sample) const {
  const auto rule = rules_.find(sample.id);
  if (rule == rules_.end()) return true;
  const std::optional<MemoryAccess> access = access_in(rule->second.source, attr, sample);
  return access && access->latency >= rule->second.min_latency;
}

}  // namespace pmuprof
