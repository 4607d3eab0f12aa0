// The demands that Intel's load-latency events make on their groups and on each other.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "core/event/catalog.hpp"
#include "core/plan/record_groups.hpp"

namespace pmuprof {

/// The bits of config1 that hold the threshold, in cycles.
inline constexpr std::uint64_t kLoadThresholdMask = 0xffff;

/// Whether it is its PMU's `mem-loads`, under whatever name.
bool is_load_latency(const EventCatalog& catalog, const Event& event);

/// Some cores tell where a load was served only if `mem-loads-aux` is ahead of it in its group.
/// Adds that event as a leader that never samples, where it is needed and missing.
void add_auxiliary_leader(const EventCatalog& catalog, SampledGroup& group);

/// A core has one register for the threshold, so events that differ in it can never run together.
class SharedThresholds {
 public:
  /// Gives each PMU's load-latency events that will sample the lowest of their thresholds.
  SharedThresholds(const EventCatalog& catalog, std::span<EventGroup> typed, Warnings& warnings);

  /// Has each of those in `group` drop, in software, what is under the threshold that it asked for.
  void add_filters(SampledGroup& group) const;

 private:
  /// By PMU and Event::typed_index; only those that were lowered.
  std::map<std::pair<std::string, std::size_t>, std::uint64_t> wanted_;
};

}  // namespace pmuprof
