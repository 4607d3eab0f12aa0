// The events that a recording shows, which differ from those that are opened.
#pragma once

#include "core/plan/record_plan.hpp"

namespace pmuprof {

void add_file_events(const PlannedGroup& group, RecordingInfo& info);

/// A timer that reads a group ticks too seldom for brief threads, and stops with its counters. So
/// it stands for time only if there is no other.
std::vector<Metric> choose_metrics(const RecordingInfo& info);

}  // namespace pmuprof
